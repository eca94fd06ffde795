package kube

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubehop/kubehop/internal/addon"
	"github.com/kubehop/kubehop/internal/cluster"
)

// statusOf returns the API server's answer in err, or the zero Status if there was none.
func statusOf(err error) metav1.Status {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return answer.ErrStatus
	}
	return metav1.Status{}
}

func isFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// isWebhookDown reports a failed call to an admission webhook, as happens when an add-on has just restarted its own.
func isWebhookDown(err error) bool {
	return strings.Contains(statusOf(err).Message, "failed calling webhook")
}

// isRejection tells the server's refusal of an object from the errors of a restarting control plane. They share codes:
// admission refuses with 403, and a field that the schema lacks gets a 500.
func isRejection(err error) bool {
	status := statusOf(err)
	says := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(status.Message) }
	switch {
	case errors.Is(err, errUnserved), says(`denied the request|failed to create typed (patch|live) object|failed to convert new object`):
		return true
	case errors.Is(err, cluster.ErrLost):
		return false
	case status.Code == http.StatusForbidden:
		return !says(`User ".*" cannot |not yet ready to handle request`)
	}
	return !errors.Is(markTransient(err), cluster.ErrLost)
}

// rejection names the object and the server's reason for refusing it.
func rejection(object *unstructured.Unstructured, err error) string {
	return addon.Name(object) + ": " + serverMessage(object, err)
}

// transientFailure names the object in an error that is no rejection, and marks it as worth another try.
func transientFailure(object *unstructured.Unstructured, err error) error {
	if statusOf(err).Code == 0 {
		return markTransient(err)
	}
	return cluster.Lost(errors.New(rejection(object, err)))
}

// serverMessage returns the error on one line. For a Secret it gives only the reason and fields, as the text may quote values.
func serverMessage(object *unstructured.Unstructured, err error) string {
	status := statusOf(err)
	if object.GetKind() != "Secret" || status.Code == 0 || apierrors.IsNotFound(err) {
		return ansi.Truncate(strings.Join(strings.Fields(cluster.Printable(err.Error())), " "), 500, "...")
	}
	text := cmp.Or(string(status.Reason), "refused")
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" && cause.Field != "patch" {
				text += fmt.Sprintf(", %s (%s)", cause.Field, cause.Type)
			}
		}
	}
	return cluster.Printable(text) + "; `kubectl apply --server-side --dry-run=server` gives the whole message, which may quote the Secret"
}
