package kube

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestSavedEditsStayUntilTheLastKubeadmHasRunAndTheyAreBack(t *testing.T) {
	api := &configMapAPI{stored: map[string]corev1.ConfigMap{"kube-proxy": {ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}}}}
	var patched []string
	refused := false
	client, _ := controlPlanes(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodPatch:
			api.serve(w, r)
		case refused:
			w.WriteHeader(http.StatusUnprocessableEntity)
		default:
			body, _ := io.ReadAll(r.Body)
			patched = append(patched, path.Base(path.Dir(r.URL.Path))+" "+string(body))
			fmt.Fprint(w, `{"kind": "Any"}`)
		}
	})
	var text string
	for _, edit := range []cluster.AddonEdit{
		{Object: "daemonset/kube-proxy", Patch: "spec: {minReadySeconds: 5}"}, {Object: "configmap/kube-proxy", Patch: "data: {a: b}"},
	} {
		text, _ = edit.SaveIn(text)
	}
	if err := client.EditConfigMap(t.Context(), cluster.Repair{Path: cluster.AddonEditsKey, After: text}); err != nil {
		t.Fatal(err)
	}
	restore := func(last, wantSaved bool) {
		t.Helper()
		err := client.RestoreAddonEdits(t.Context(), last)
		saved, _ := client.configText(t.Context(), "kubehop-addon-edits", "edits")
		if (err != nil) != refused || (saved == text) != wantSaved {
			t.Fatalf("got %v, with %q saved", err, saved)
		}
	}
	restore(false, true)
	if want := []string{
		`configmaps {"data":{"a":"b"}}`, `daemonsets {"spec":{"minReadySeconds":5}}`,
		`daemonsets {"spec":{"template":{"metadata":{"annotations":{"kubehop.io/configmap-version":"7"}}}}}`,
	}; !slices.Equal(patched, want) {
		t.Errorf("got %q", patched)
	}
	refused = true
	restore(true, true)
	refused = false
	restore(true, false)
	restore(true, false)
}

func TestSurveyFindsCSIDriversInEitherObject(t *testing.T) {
	survey, _ := surveyOf(t, 22, 23, map[string]string{
		"/apis/storage.k8s.io/v1/csidrivers": `{"items":[{"metadata":{"name":"a"}}]}`,
		"/apis/storage.k8s.io/v1/csinodes":   `{"items":[{"spec":{"drivers":[{"name":"b"},{"name":"a"}]}}]}`,
	})
	if !slices.Equal(survey.CSIDrivers, []string{"a", "b"}) {
		t.Errorf("got %q", survey.CSIDrivers)
	}
}

func TestAnAddonsImagesAndDriversAreNoted(t *testing.T) {
	var daemons appsv1.DaemonSet
	daemons.Spec.Template.Spec.Containers = []corev1.Container{{Image: "calico/node:v3.31.0"}}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&daemons)
	driver := &unstructured.Unstructured{}
	driver.SetKind("CSIDriver")
	driver.SetName("a")
	content := contentOf(cluster.AddonSource{}, []*unstructured.Unstructured{{Object: fields}, driver})
	if err != nil || !slices.Equal(content.Images, []string{"calico/node:v3.31.0"}) || !slices.Equal(content.CSIDrivers, []string{"a"}) {
		t.Errorf("got %+v, %v", content, err)
	}
}

func TestOnlyAToolThatActsByItselfRecreatesAConfigMap(t *testing.T) {
	client, _ := controlPlanes(t, (&configMapAPI{others: map[string]string{"pods": "{}"}}).serve)
	for label, want := range map[string]string{
		"kustomize.toolkit.fluxcd.io/name": "Flux", "argocd.argoproj.io/instance": "Argo CD",
		"meta.helm.sh/release-name": "", "addonmanager.kubernetes.io/mode": "", "app.kubernetes.io/instance": "",
	} {
		if got, err := client.reconcilerOf(t.Context(), metav1.ObjectMeta{Labels: map[string]string{label: "x"}}); got != want || err != nil {
			t.Errorf("%s: got %q, %v", label, got, err)
		}
	}
}
