package kube

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// addonAPI serves discovery, and leaves the objects to a handler.
func addonAPI(t *testing.T, text string, objects http.HandlerFunc) (*Client, cluster.AddonSource) {
	manifests := cluster.AddonSource{Name: "logging", Path: filepath.Join(t.TempDir(), "addon.yaml")}
	if err := os.WriteFile(manifests.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	client, _ := controlPlanes(t, func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) != "v1" {
			objects(w, r)
			return
		}
		fmt.Fprint(w, `{"resources":[{"name":"clusterroles","kind":"ClusterRole"},{"name":"secrets","kind":"Secret","namespaced":true},
			{"name":"jobs","kind":"Job","namespaced":true},{"name":"deployments","kind":"Deployment","namespaced":true}]}`)
	})
	return client, manifests
}

func refuse(w http.ResponseWriter, code int, message, causes string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":%q,"details":{"causes":[%s]}}`, code, message, causes)
}

const secretManifest = "{apiVersion: v1, kind: Secret, metadata: {name: key}}"

func TestAConflictIsNamedAndNothingIsWrittenUntilForced(t *testing.T) {
	var writes atomic.Int32
	client, manifests := addonAPI(t, secretManifest+"\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: fluentd}}",
		func(w http.ResponseWriter, r *http.Request) {
			query := r.URL.Query()
			if r.Method == http.MethodPatch && path.Base(r.URL.Path) == "fluentd" && query.Get("force") != "true" {
				refuse(w, http.StatusConflict, "", `{"reason":"FieldManagerConflict","message":"conflict with \"Go-http-client\" using v1","field":".rules"}`)
				return
			}
			if query.Get("fieldManager") == "kubehop" && !query.Has("dryRun") {
				writes.Add(1)
			}
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"Any","metadata":{"managedFields":[
				{"manager":"helm","time":"2025-01-01T00:00:00Z"},{"manager":"Go-http-client","time":"2023-04-05T06:07:00Z"}]}}`)
		})
	const want = `ClusterRole fluentd: .rules: owned by "Go-http-client", which last wrote on 2023-04-05 at 06:07 UTC`
	elsewhere := manifests
	elsewhere.Kubernetes = "1.40"
	route := []cluster.Hop{{Release: cluster.Release{Kubernetes: cluster.VersionOf("1.33.4")}}}
	var survey cluster.Survey
	err := client.surveyAddons(t.Context(), &survey, route, []cluster.AddonSource{elsewhere, manifests})
	if err != nil || len(survey.DryRuns) != 1 || !strings.Contains(fmt.Sprint(survey.DryRuns[0].Conflicts), want) {
		t.Errorf("dry runs %v: %v", survey.DryRuns, err)
	}
	if err := client.Apply(t.Context(), manifests, false); !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, cluster.ErrLost) || writes.Load() > 0 {
		t.Errorf("%d writes: %v", writes.Load(), err)
	}
	if err := client.Apply(t.Context(), manifests, true); err != nil || writes.Load() != 2 {
		t.Errorf("%d writes: %v", writes.Load(), err)
	}
}

func TestARejectionIsNoLostConnectionAndQuotesNoSecret(t *testing.T) {
	for _, answer := range []struct {
		code    int
		message string
		lost    bool
	}{
		{403, `secrets "key" is forbidden: exceeded quota`, false},
		{403, `secrets "key" is forbidden: User "kubernetes-admin" cannot patch resource`, true},
		{500, `failed to create typed patch object: expected string`, false},
		{500, `admission webhook "policy" denied the request`, false},
		{500, `failed calling webhook "policy"`, true},
		{500, `etcdserver: leader changed`, true},
		{422, `Secret "key" is invalid`, false},
	} {
		client, manifests := addonAPI(t, secretManifest, func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, answer.code, answer.message+": s3cret", "")
		})
		err := client.Apply(t.Context(), manifests, false)
		if text := fmt.Sprint(err); errors.Is(err, cluster.ErrLost) != answer.lost ||
			!strings.Contains(text, "Secret key") || strings.Contains(text, "s3cret") {
			t.Errorf("%v: %v", answer, err)
		}
	}
}

func TestRolloutsAndJobsAreAwaited(t *testing.T) {
	const job, deployment = `"apiVersion":"batch/v1","kind":"Job"`, `"apiVersion":"apps/v1","kind":"Deployment"`
	for _, c := range []struct{ kind, status, want string }{
		{job, `"startTime":"2025-01-01T00:00:00Z","active":1`, "Job a: it has not completed <nil>"},
		{job, `"conditions":[{"type":"Complete","status":"True"}]`, " <nil>"},
		{job, `"conditions":[{"type":"Failed","status":"True","reason":"BackoffLimitExceeded"}]`, " Job a: it failed: BackoffLimitExceeded"},
		{deployment, `"replicas":1,"updatedReplicas":1`, "Deployment a: Available: 0/1"},
	} {
		object := `{` + c.kind + `,"metadata":{"name":"a"},"status":{` + c.status + `}}`
		client, manifests := addonAPI(t, object, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, object) })
		if got := fmt.Sprintln(client.Pending(t.Context(), manifests)); !strings.HasPrefix(got, c.want) {
			t.Errorf("want %q, got %q", c.want, got)
		}
	}
}
