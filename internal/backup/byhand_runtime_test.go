package backup

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestThePageNamesEachRuntimeAndTakesANodeBackToDocker(t *testing.T) {
	node := func(name string, kind cluster.RuntimeKind) cluster.SavedNode {
		host := &cluster.Host{Name: name, NodeName: name, Runtime: cluster.ContainerRuntime{Endpoint: string(kind) + "shim"}}
		host.RuntimeInstall.Version = cluster.VersionOf("1.6.20")
		return describe(&cluster.Node{Name: name, Host: host, Kubelet: cluster.VersionOf("1.23.17")}, cluster.SavedFile{}, nil)
	}
	texts := byHandTexts(t, []cluster.SavedNode{node("w1", cluster.Docker), node("w2", cluster.Containerd), node("w3", cluster.Containerd)})
	if !strings.Contains(texts[byHandName], "- w1 had Docker.\n- w2, w3 had containerd v1.6.20.\n") {
		t.Error(texts[byHandName])
	}
	if script := texts["restore-3-kubelet.2.sh"]; !strings.Contains(script, "for w2, w3.") || strings.Contains(script, "docker") {
		t.Error(script)
	}
	const standIns = `systemctl() { echo "$*"; [[ $2 != cri-* ]]; }; ctr() { [ "$4" = ls ] && echo etcd || echo "$*"; }; readlink() { false; }`
	output, err := exec.Command("bash", "-c", "PATH="+t.TempDir()+"\n"+standIns+"\n"+texts["restore-3-kubelet.1.sh"]).CombinedOutput()
	const want = "stop kubelet\n-n k8s.io tasks delete --force etcd\nenable --now docker.socket\nenable --now docker.service\n"
	if err != nil || string(output) != want {
		t.Errorf("%v:\n%s", err, output)
	}
}
