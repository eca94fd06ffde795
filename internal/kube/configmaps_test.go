package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubehop/kubehop/internal/cluster"
)

// configMapAPI stores ConfigMaps, and answers for other objects from a table by name.
type configMapAPI struct {
	mu     sync.Mutex
	stored map[string]corev1.ConfigMap
	others map[string]string
	// failAt is the number of the write that fails, from 1.
	failAt, writes int
}

func (a *configMapAPI) serve(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name := path.Base(r.URL.Path)
	configMap, exists := a.stored[name]
	if r.Method != http.MethodGet {
		a.writes++
	}
	switch {
	case r.Method != http.MethodGet && a.writes == a.failAt:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Method == http.MethodDelete:
		delete(a.stored, name)
	case r.Method != http.MethodGet:
		body, _ := io.ReadAll(r.Body)
		configMap = corev1.ConfigMap{}
		_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, &configMap)
		configMap.TypeMeta, configMap.ResourceVersion = metav1.TypeMeta{}, "1"
		a.stored[configMap.Name] = configMap
		_ = json.NewEncoder(w).Encode(configMap)
	case a.others[name] != "":
		fmt.Fprint(w, a.others[name])
	case exists && strings.Contains(r.URL.Path, "/configmaps/"):
		_ = json.NewEncoder(w).Encode(configMap)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func leftBehind(name string) corev1.ConfigMap {
	return corev1.ConfigMap{Data: map[string]string{"Corefile": ".:53 {}"}, ObjectMeta: metav1.ObjectMeta{
		Name: name, ResourceVersion: "1", Labels: map[string]string{"addonmanager.kubernetes.io/mode": "Reconcile"},
		Annotations: map[string]string{"a": "b"}, OwnerReferences: []metav1.OwnerReference{{Name: "owner"}},
	}}
}

func TestAHiddenConfigMapComesBackWholeWhicheverWriteFails(t *testing.T) {
	for failAt := range 5 {
		api := &configMapAPI{failAt: failAt, stored: map[string]corev1.ConfigMap{"coredns": leftBehind("coredns")},
			others: map[string]string{"deployments": "{}"}}
		client, _ := controlPlanes(t, api.serve)
		for _, hide := range []bool{true, false} {
			_ = client.Hide(t.Context(), "coredns", hide)
			err := client.Hide(t.Context(), "coredns", hide)
			addons, _ := client.Addons(t.Context())
			if err != nil || len(api.stored) != 1 || api.stored["kubehop-hidden-coredns"].Labels != nil ||
				!slices.Equal(addons.LeftoverConfigMaps, []string{"coredns"}) || slices.Equal(addons.Hidden, addons.LeftoverConfigMaps) != hide {
				t.Errorf("write %d fails, hide %v: %+v, %v, %v", failAt, hide, addons, api.stored, err)
			}
		}
		if !reflect.DeepEqual(api.stored["coredns"], leftBehind("coredns")) {
			t.Errorf("write %d fails: %v", failAt, api.stored)
		}
	}
}

func TestDNSThatAnotherToolKeepsIsNotKubeadms(t *testing.T) {
	for _, c := range []struct{ labels, service, own string }{
		{"", "{}", ""},
		{"", "", "no Service kube-dns"},
		{`"addonmanager.kubernetes.io/mode":"Reconcile"`, "{}", "add-on manager"},
		{`"app.kubernetes.io/managed-by":"Helm"`, "{}", "kept by Helm"},
	} {
		api := &configMapAPI{stored: map[string]corev1.ConfigMap{"coredns": leftBehind("coredns"), "kube-proxy": leftBehind("kube-proxy")},
			others: map[string]string{
				"kube-dns":    c.service,
				"deployments": `{"items":[{"metadata":{"name":"coredns","labels":{` + c.labels + `}},"spec":{"template":{"spec":{"containers":[{}]}}}}]}`,
			}}
		client, _ := controlPlanes(t, api.serve)
		got, err := client.Addons(t.Context())
		kubeadms := c.own == ""
		if err != nil || (got.CoreDNS != nil) != kubeadms || (got.Corefile != "") != kubeadms || !strings.Contains(got.OwnDNS, c.own) ||
			slices.Contains(got.LeftoverConfigMaps, "coredns") == kubeadms || !slices.Contains(got.LeftoverConfigMaps, "kube-proxy") {
			t.Errorf("%v: %+v, %v", c, got, err)
		}
	}
}

func TestRecordsLeaveNothingBehindAndSpareANewerFormat(t *testing.T) {
	api := &configMapAPI{stored: map[string]corev1.ConfigMap{}}
	client, _ := controlPlanes(t, api.serve)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, partial := t.Context(), &cluster.PartialRun{Version: cluster.VersionOf("1.33.4"), Left: 3}
	must(client.RecordPartial(ctx, partial))
	must(client.RecordPartial(ctx, nil))
	if len(api.stored) > 0 {
		t.Error("left behind:", api.stored)
	}
	must(client.RecordDistribution(ctx, cluster.DistributionRecord{Name: "KFD", Version: "v1.31.1"}))
	must(client.RecordPartial(ctx, partial))
	records, read, err := client.records(ctx)
	want := cluster.DistributionRecord{Name: "KFD", Version: "v1.31.1", Source: recordsSource, Ours: true}
	if !slices.Equal(records, []cluster.DistributionRecord{want}) || !reflect.DeepEqual(read, partial) {
		t.Error(records, read, err)
	}
	api.stored[recordsName].Data[formatKey] = "2"
	if err := client.RecordPartial(ctx, nil); !strings.Contains(fmt.Sprint(err), "newer kubehop") || len(api.stored[recordsName].Data) != 3 {
		t.Error(api.stored, err)
	}
}
