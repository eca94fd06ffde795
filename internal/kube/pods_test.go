package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubehop/kubehop/internal/cluster"
)

func clientOfHandler(t *testing.T, handler http.Handler) *Client {
	t.Helper()
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	config := &rest.Config{Host: listener.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	return &Client{clientset: kubernetes.NewForConfigOrDie(config), dynamic: dynamic.NewForConfigOrDie(config)}
}

// evicting evicts shop/db-0 on a server that has this version of the eviction API, and gives this answer.
func evicting(t *testing.T, version string, code int, answer string) (asked []policyv1.Eviction, err error) {
	t.Helper()
	client := clientOfHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.Method + " " + r.URL.Path {
		case "GET /api/v1":
			fmt.Fprintf(w, `{"resources":[{"name":"pods/eviction","kind":"Eviction","group":"policy","version":%q}]}`, version)
		case "POST /api/v1/namespaces/shop/pods/db-0/eviction":
			var eviction policyv1.Eviction
			if err := json.NewDecoder(r.Body).Decode(&eviction); err != nil {
				t.Error(err)
			}
			asked = append(asked, eviction)
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(code)
			fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","code":%d,%s}`, code, answer)
		default:
			t.Errorf("unexpected: %s %s", r.Method, r.URL)
		}
	}))
	err = client.Evict(t.Context(), cluster.Pod{Namespace: "shop", Name: "db-0", UID: "uid-1"})
	return asked, err
}

func TestAnEvictionNamesThePodsUID(t *testing.T) {
	for _, version := range []string{"v1", "v1beta1"} {
		asked, err := evicting(t, version, http.StatusCreated, `"status":"Success"`)
		if err != nil || len(asked) != 1 || asked[0].APIVersion != "policy/"+version || asked[0].Name != "db-0" {
			t.Fatalf("%+v, %v", asked, err)
		}
		if options := asked[0].DeleteOptions; options == nil || options.Preconditions == nil || *options.Preconditions.UID != "uid-1" {
			t.Errorf("%s: the options are %+v", version, options)
		}
	}
}

func TestAnswersToAnEviction(t *testing.T) {
	for _, c := range []struct {
		code         int
		answer, want string
	}{
		{409, `"reason":"Conflict","message":"the UID differs"`, "gone"},
		{404, `"reason":"NotFound"`, "gone"},
		{403, `"reason":"Forbidden","details":{"causes":[{"reason":"NamespaceTerminating"}]}`, "gone"},
		{429, `"reason":"TooManyRequests","details":{"causes":[{"reason":"DisruptionBudget","message":"db is low"}]}`, "budget: db is low"},
		{500, `"message":"This pod has more than one PodDisruptionBudget"`, "budget: This pod has more"},
		{503, `"message":"restarting"`, "lost"},
		{400, `"message":"denied by a webhook"`, "failed: denied by a webhook"},
	} {
		asked, err := evicting(t, "v1", c.code, `"status":"Failure",`+c.answer)
		got := fmt.Sprint("failed: ", err)
		switch _, budget := errors.AsType[*cluster.BudgetError](err); {
		case err == nil:
			got = "gone"
		case budget:
			got = fmt.Sprint("budget: ", err)
		case errors.Is(err, cluster.ErrLost):
			got = "lost"
		}
		if !strings.HasPrefix(got, c.want) || len(asked) != 1 {
			t.Errorf("%d: %q after %d requests, want %q", c.code, got, len(asked), c.want)
		}
	}
}
