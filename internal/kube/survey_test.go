package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/kubehop/kubehop/internal/cluster"
)

// cannedAPI answers from a table of bodies by path, and with an empty list for the usual resources.
type cannedAPI struct {
	bodies map[string]string
	mu     sync.Mutex
	asked  []string
}

func (a *cannedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	a.asked = append(a.asked, r.Method+" "+r.URL.Path)
	a.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	body, known := a.bodies[r.URL.Path+r.URL.Query().Get("continue")]
	switch {
	case body == "fail":
		w.WriteHeader(http.StatusBadRequest)
	case strings.HasPrefix(body, `{"kind":"Status"`):
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, body)
	case known:
		fmt.Fprint(w, body)
	case r.URL.Query().Has("limit") && !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"):
		fmt.Fprint(w, `{"items":[]}`)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// surveyOf surveys a server of one minor for a route to another.
func surveyOf(t *testing.T, from, to int, bodies map[string]string) (*cluster.Survey, []string) {
	t.Helper()
	api := &cannedAPI{bodies: bodies}
	bodies["/version"] = fmt.Sprintf(`{"gitVersion":"v1.%d.3"}`, from)
	if _, given := bodies["/metrics"]; !given {
		bodies["/metrics"] = ""
	}
	listener := httptest.NewTLSServer(api)
	t.Cleanup(listener.Close)
	transport := listener.Client().Transport.(*http.Transport).Clone()
	transport.TLSClientConfig.ServerName = "example.com"
	transport.DialContext = dialOnly(listener)
	client := &Client{servers: &servers{list: []*server{{host: "cp1", transport: transport}}}}
	client.config = restConfig(client.servers)
	client.clientset = kubernetes.NewForConfigOrDie(client.config)
	var route []cluster.Hop
	release := func(minor int) cluster.Release {
		return cluster.Release{Kubernetes: cluster.VersionOf(fmt.Sprintf("1.%d.3", minor))}
	}
	for minor := from; minor < to; minor++ {
		route = append(route, cluster.Hop{From: release(minor), Release: release(minor + 1)})
	}
	survey, err := client.Survey(t.Context(), route, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return survey, api.asked
}

func dialOnly(listener *httptest.Server) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Listener.Addr().String())
	}
}

func TestSurveyOnlyReadsAndNeverCallsADeprecatedAPI(t *testing.T) {
	for minor := 19; minor <= 37; minor++ {
		survey, asked := surveyOf(t, minor, 38, map[string]string{})
		if len(survey.Faults) > 0 || survey.CoreDNS != nil || survey.KubeProxy != nil {
			t.Errorf("1.%d: a bare cluster gave %+v", minor, survey)
		}
		for _, request := range asked {
			if !strings.HasPrefix(request, "GET ") {
				t.Errorf("1.%d: %s", minor, request)
			}
		}
		for _, api := range cluster.RemovedAPIs() {
			if minor >= api.Deprecated && slices.Contains(asked, "GET /apis/"+api.GroupVersion+"/"+api.Resource()) {
				t.Errorf("1.%d: listed %s through %s", minor, api.Resource(), api.GroupVersion)
			}
		}
	}
}

func TestSurveyReadsEveryPageAndKeepsNoPassword(t *testing.T) {
	survey, _ := surveyOf(t, 31, 31, map[string]string{
		"/api/v1/pods": `{"metadata":{"continue":"2"},
			"items":[{"metadata":{"name":"a","annotations":{"kubectl.kubernetes.io/last-applied-configuration":"hunter2"}},
			"spec":{"containers":[{"image":"web:1","args":["hunter2"],"env":[{"name":"P","value":"hunter2"}]}]}}]}`,
		"/api/v1/pods2": `{"items":[{"metadata":{"name":"b"}}]}`,
	})
	text, _ := json.Marshal(survey)
	if len(survey.Pods) != 2 || survey.Pods[0].Spec.Containers[0].Image != "web:1" || bytes.Contains(text, []byte("hunter2")) {
		t.Errorf("got %s", text)
	}
}

func TestSurveyRecordsAPartThatFailsAndKeepsTheRest(t *testing.T) {
	survey, _ := surveyOf(t, 31, 32, map[string]string{
		"/api/v1/pods": "fail", "/metrics": "fail", "/api/v1/nodes": `{"items":[{"metadata":{"name":"cp1"}}]}`,
	})
	if len(survey.Faults) != 2 || survey.Faults[cluster.PartPods] == "" ||
		!strings.HasPrefix(survey.Faults[cluster.PartAPICalls], "cp1: ") || len(survey.Nodes) != 1 {
		t.Errorf("got %+v", survey)
	}
}

func TestSurveyOfAnOldServer(t *testing.T) {
	survey, _ := surveyOf(t, 20, 21, map[string]string{
		"/api/v1/namespaces/kube-system/configmaps/kubelet-config-1.20": `{"data":{"kubelet":"maxPods: 110"}}`,
		"/apis/policy/v1beta1/poddisruptionbudgets": `{"items":[{"spec":{"selector":{}}},
			{"spec":{"minAvailable":1,"selector":{"matchLabels":{"app":"web"}}},"status":{"expectedPods":3}}]}`,
	})
	if survey.KubeletConfigMap != "kubelet-config-1.20" || survey.KubeletConfig != "maxPods: 110" {
		t.Errorf("got %q from %q", survey.KubeletConfig, survey.KubeletConfigMap)
	}
	if b := survey.Budgets; len(b) != 2 || b[0].Spec.Selector != nil || b[1].Spec.Selector == nil || b[1].Status.ExpectedPods != 3 {
		t.Errorf("got %+v", b)
	}
}

func TestSurveyKeepsOnlyWebhooksThatCanStopADrain(t *testing.T) {
	config := func(name, policy, resource string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"webhooks":[{"failurePolicy":%q,"clientConfig":{"service":{"namespace":"ns","name":%[1]q}},
			"rules":[{"apiGroups":[""],"operations":["CREATE"],"resources":[%[3]q]}]}]}`, name, policy, resource)
	}
	survey, _ := surveyOf(t, 31, 32, map[string]string{
		"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations": `{"items":[` + config("live", "Fail", "pods") + "," +
			config("open", "Ignore", "pods") + `]}`,
		"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations": `{"items":[` + config("gone", "Fail", "*") + "," +
			config("other", "Fail", "secrets") + `]}`,
		"/api/v1/namespaces/ns/services/live": `{"spec":{"selector":{"app":"hook"}}}`,
	})
	want := []cluster.Webhook{
		{Configuration: "mutatingwebhookconfiguration/live", Namespace: "ns", Service: "live", Selector: map[string]string{"app": "hook"}},
		{Configuration: "validatingwebhookconfiguration/gone", Namespace: "ns", Service: "gone", ServiceMissing: true},
	}
	if !reflect.DeepEqual(survey.Webhooks, want) {
		t.Errorf("got %+v", survey.Webhooks)
	}
}

func helmSecret(name, manifest string) string {
	var stored bytes.Buffer
	encoder := base64.NewEncoder(base64.StdEncoding, &stored)
	packer := gzip.NewWriter(encoder)
	_ = json.NewEncoder(packer).Encode(map[string]string{"manifest": manifest})
	for _, closer := range []io.Closer{packer, encoder} {
		_ = closer.Close()
	}
	return fmt.Sprintf(`{"metadata":{"namespace":"shop","labels":{"name":%q}},"data":{"release":%q}}`, name, base64.StdEncoding.EncodeToString(stored.Bytes()))
}

func TestSurveyFindsEveryTraceOfARemovedAPI(t *testing.T) {
	survey, _ := surveyOf(t, 24, 25, map[string]string{
		"/metrics": `# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="componentstatuses",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="batch",removed_release="1.25",resource="cronjobs",subresource="",version="v1beta1"} 1
`,
		"/apis/batch/v1/cronjobs": `{"kind":"PartialObjectMetadataList","apiVersion":"meta.k8s.io/v1","items":[
			{"metadata":{"name":"applied","annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"apiVersion\":\"batch/v1beta1\"}"},
				"managedFields":[{"manager":"kubectl-client-side-apply","apiVersion":"batch/v1beta1"}]}},
			{"metadata":{"name":"written","managedFields":[{"manager":"operator","apiVersion":"batch/v1beta1"}]}},
			{"metadata":{"name":"migrated","managedFields":[{"manager":"operator","apiVersion":"batch/v1beta1","time":"2021-01-01T00:00:00Z"},
				{"manager":"operator","apiVersion":"batch/v1","time":"2022-01-01T00:00:00Z"}]}}]}`,
		"/api/v1/secrets": `{"items":[` +
			helmSecret("web", "---\napiVersion: v1\nkind: Secret\ndata: {p: hunter2}\n"+
				"---\n# Source: pdb.yaml\napiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata:\n  name: web\n") + "," +
			helmSecret("torn", "apiVersion: batch/v1beta1\nhunter2: [") + `]}`,
	})
	if want := []cluster.APICall{{GroupVersion: "batch/v1beta1", Resource: "cronjobs", RemovedIn: 25}}; !slices.Equal(survey.APICalls, want) {
		t.Errorf("calls: %+v", survey.APICalls)
	}
	if want := []cluster.APIUse{
		{GroupVersion: "batch/v1beta1", Kind: "CronJob", Name: "applied", By: cluster.LastApplied},
		{GroupVersion: "batch/v1beta1", Kind: "CronJob", Name: "written", By: "operator"},
	}; !slices.Equal(survey.APIWrites, want) {
		t.Errorf("writes: %+v", survey.APIWrites)
	}
	wantHelm := []cluster.APIUse{{GroupVersion: "policy/v1beta1", Kind: "PodDisruptionBudget", Name: "web", By: "shop/web"}}
	if !slices.Equal(survey.HelmObjects, wantHelm) {
		t.Errorf("Helm: %+v", survey.HelmObjects)
	}
	if len(survey.Faults) != 1 || survey.Faults[cluster.PartHelm] != "not in Helm's format: shop/torn" {
		t.Errorf("faults: %v", survey.Faults)
	}
}
