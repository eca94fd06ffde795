package node

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAHostInMidInstall(t *testing.T) {
	host := readHost("w1", records{
		"arch": "aarch64\n", "method": "apt\n", "kubelet-path": "/usr/bin/kubelet\n", "kubelet-args": "\n", "managed": "\x00\x00",
		"packages":                          "kubeadm 1.26.8-1.1 held\nkubelet 1.25.3-2.1 \nkubelet 1.26.8-1.1 \n",
		"job/v1.26.8_vmware.1/jobs/kubelet": "interrupted\n",
	})
	if want := (cluster.Install{Method: cluster.Apt, Arch: "arm64", Packages: []string{"kubeadm", "kubelet"}, Holds: []string{"kubeadm"},
		Versions: map[string]string{"kubeadm": "1.26.8-1.1", "kubelet": "1.25.3-2.1"}}); !reflect.DeepEqual(host.Install, want) {
		t.Errorf("%+v", host.Install)
	}
	if host.Job(cluster.VersionOf("1.26.8+vmware.1"), cluster.StepKubelet) != cluster.JobInterrupted || host.KubeletWorks() || !host.Managed.IsZero() {
		t.Errorf("%+v", host)
	}
}

func TestOutputArrivesInWholeSafeLines(t *testing.T) {
	const output = "Get:1 https://me:s3cret@mirror.example.com/deb\n\x1b[31mred\nhalf a li"
	running := readProgress(cluster.JobRunning, output, 10)
	if want := []string{"Get:1 https://***@mirror.example.com/deb", "red"}; !slices.Equal(running.Lines, want) ||
		running.Offset != int64(10+len(output)-len("half a li")) {
		t.Errorf("%+v", running)
	}
	if ended := readProgress(cluster.JobFailed, output, 0); len(ended.Lines) != 3 || ended.State != cluster.JobFailed {
		t.Errorf("%+v", ended)
	}
	if more := readProgress(cluster.JobSucceeded, strings.Repeat("x", followLimit), 0); more.State != cluster.JobRunning || more.Offset != followLimit {
		t.Errorf("after a full piece: %s at %d", more.State, more.Offset)
	}
}

func TestABackupHoldsTheFilesThatManifestsName(t *testing.T) {
	got := namedFiles(&cluster.Host{KubeletArgs: []string{"--config", "/opt/kubelet.yaml"}, Manifests: map[cluster.Component]string{cluster.APIServer: `
spec:
  containers:
    - command: [kube-apiserver, --encryption-provider-config=/enc/keys.yaml, --audit-log-path=/enc/audit.log, --token-auth-file=/encore/x]
      volumeMounts: [{name: enc, mountPath: /enc/}]
  volumes: [{name: enc, hostPath: {path: /srv/enc}}]`}})
	if want := []string{"/opt/kubelet.yaml", "/srv/enc/keys.yaml"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestOffersKeepTheReasonOfAFault(t *testing.T) {
	got := readOffers("offer 1.33.10\noffer 1.33.4\noffer 1.33.4\noffer <html>\nfault 34   EXPKEYSIG 2346\n")
	if !slices.Equal(got.Versions, []cluster.Version{cluster.VersionOf("1.33.4"), cluster.VersionOf("1.33.10")}) || got.Faults[34] != "EXPKEYSIG 2346" {
		t.Errorf("%+v", got)
	}
}
