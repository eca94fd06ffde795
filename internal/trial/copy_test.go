package trial

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAnAPIServerOnTheCopyCallsNothingAndKeepsItsOtherFlags(t *testing.T) {
	live := Program{Command: strings.Fields(`kube-apiserver --secure-port 6443 --client-ca-file=/ca --watch-cache --feature-gates=A=true
		--enable-admission-plugins=NodeRestriction,ImagePolicyWebhook --enable-admission-plugins=AlwaysPullImages --disable-admission-plugins=X
		--egress-selector-config-file=/e --audit-webhook-config-file=/a --etcd-servers=https://e:2379 --etcd-cafile=/e --encryption-provider-config=/k`)}
	before := slices.Clone(live.Command)
	stacked, external := live.APIServerOnCopy(CopyOptions{}).Command, live.APIServerOnCopy(CopyOptions{OwnEtcd: true, OwnEncryption: true}).Command
	for name, want := range map[string][2]string{
		"secure-port": {"26443", "26443"}, "client-ca-file": {"/kubehop-own/identity.pem", "/kubehop-own/identity.pem"},
		"watch-cache": {"false", "false"}, "feature-gates": {"A=true", "A=true"}, "egress-selector-config-file": {}, "audit-webhook-config-file": {},
		"enable-admission-plugins": {"NodeRestriction,AlwaysPullImages", "NodeRestriction,AlwaysPullImages"},
		"etcd-servers":             {"https://e:2379", "http://" + CopyEtcdAddress}, "etcd-cafile": {"/e", ""},
		"encryption-provider-config": {"/k", "/kubehop-own/encryption.yaml"},
	} {
		if got := [2]string{cluster.Flag(stacked, name), cluster.Flag(external, name)}; got != want {
			t.Errorf("--%s: got %q, want %q", name, got, want)
		}
	}
	if disabled := cluster.Flag(stacked, "disable-admission-plugins"); !strings.HasPrefix(disabled, "X,MutatingAdmissionWebhook,") ||
		slices.Contains(stacked, "6443") || !slices.Equal(live.Command, before) {
		t.Errorf("%q from %q", stacked, live.Command)
	}
}

func TestOnlyAPIVersionsThatAreTurnedOnByNameMustBeServed(t *testing.T) {
	server := Program{Command: []string{"--runtime-config=api/all=true,a/v1=true,b/v1=false,c/v1/things=true", "--runtime-config=d/v1"}}
	if got := server.APIVersions(); !slices.Equal(got, []string{"a/v1", "d/v1"}) {
		t.Error(got)
	}
}

func TestTheLiveDataAreNotAmongTheFilesOfACopy(t *testing.T) {
	manifest := `spec:
  volumes: [{name: data, hostPath: {path: /mnt/etcd}}, {name: certs, hostPath: {path: /pki}}]
  containers: [{command: [etcd, --data-dir=/var/lib/etcd/], volumeMounts: [{name: data, mountPath: /var/lib/etcd}, {name: certs, mountPath: /c}]}]`
	if got := Sources(cluster.Manifests{cluster.EtcdPod: manifest}, cluster.Manifests{cluster.EtcdPod: manifest}); !slices.Equal(got, []string{"/pki"}) {
		t.Error(got)
	}
}
