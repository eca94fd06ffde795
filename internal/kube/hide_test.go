package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheSavedCopyIsKeptIfTheConfigMapCameBackWithOtherData(t *testing.T) {
	api := &configMapAPI{stored: map[string]corev1.ConfigMap{"coredns": leftBehind("coredns")}}
	client, _ := controlPlanes(t, api.serve)
	if err := client.Hide(t.Context(), "coredns", true); err != nil {
		t.Fatal(err)
	}
	recreated := leftBehind("coredns")
	recreated.Data = map[string]string{"Corefile": "kubeadm's own"}
	api.stored["coredns"] = recreated

	err := client.Hide(t.Context(), "coredns", false)
	if _, kept := api.stored["kubehop-hidden-coredns"]; !kept || err == nil || !strings.Contains(err.Error(), "kubehop-hidden-coredns") {
		t.Errorf("the copy is kept: %t; %v", kept, err)
	}
}
