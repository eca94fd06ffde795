package preflight

import (
	"strconv"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func TestAVolumeThatOnlyAnOlderKubeadmMountedIsDrift(t *testing.T) {
	in := onPath("1.31.4 1.32.3")
	addMount(t, in, cluster.APIServer, "etc-pki", "/etc/pki")
	fires(t, in, "manifest-drift", cluster.Blocker, "kube-apiserver/etc-pki")

	in = onPath("1.36.8 1.37.3")
	addMount(t, in, cluster.ControllerManager, "flexvolume-dir", "/usr/libexec/kubernetes/kubelet-plugins/volume/exec")
	fires(t, in, "manifest-drift", cluster.Blocker, "kube-controller-manager/flexvolume-dir")
	repaired(t, in, "manifest-drift")
}

func TestAStockVolumeWithAnotherPathIsDrift(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	for range 2 { // the mount and the volume
		editManifests(t, in, cluster.APIServer, "ath: /etc/ssl/certs\n", "ath: /opt/trusted\n")
	}
	fires(t, in, "manifest-drift", cluster.Blocker, "/opt/trusted")
}

func TestTheNewestKubeadmWhoseImagesAreKnownHasBeenRecorded(t *testing.T) {
	newest := recordedKubeadms()[len(recordedKubeadms())-1]
	next := cluster.VersionOf("1." + strconv.Itoa(newest.Minor()+1) + ".0")
	if _, known := route.Defaults(next); known {
		t.Errorf("testdata lacks what kubeadm %s writes; see CONTRIBUTING.md", next.Series())
	}
}

func TestDefaultValuesThatAKubeadmHasSpelledOutAreNoDrift(t *testing.T) {
	in := onPath("1.28.1 1.29.4")
	editManifests(t, in, cluster.EtcdPod, "  hostNetwork: true\n", "  hostNetwork: true\n  dnsPolicy: ClusterFirst\n  enableServiceLinks: true\n"+
		"  restartPolicy: Always\n  schedulerName: default-scheduler\n  terminationGracePeriodSeconds: 30\n")
	editManifests(t, in, cluster.EtcdPod, "    livenessProbe:\n",
		"    terminationMessagePath: /dev/termination-log\n    terminationMessagePolicy: File\n    livenessProbe:\n      successThreshold: 1\n")
	silent(t, in, "manifest-drift")
	editManifests(t, in, cluster.EtcdPod, "terminationGracePeriodSeconds: 30", "terminationGracePeriodSeconds: 300")
	fires(t, in, "manifest-drift", cluster.Blocker, "terminationGracePeriodSeconds")
}
