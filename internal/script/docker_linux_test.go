package script

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/containerd"
	"github.com/kubehop/kubehop/internal/script/scripttest"
)

const containerdFile = "/etc/containerd/config.toml"

func TestARepairOfContainerdsFileKeepsItsLogins(t *testing.T) {
	t.Parallel()
	const text = "# by hand\n[a]\n  password = 'one\\&'\n[b]\n  password = \"two\" # the robot's\nlast = 1"
	n := newBareNode(t, cluster.Apt)
	n.Write(containerdFile, text)
	step := n.step(cluster.StepRepair)
	step.Repair = &cluster.Repair{Kind: cluster.EditContainerd, Path: containerdFile, Before: containerd.Blank(text)}
	step.Repair.After = "version = 2\n" + step.Repair.Before + "\n"
	n.prints(n.job(step), "wrote "+containerdFile+"\n")
	n.Has(containerdFile, "version = 2\n"+text)
	n.prints(n.job(step), "")
	n.prints("stat -c %a "+containerdFile, "700\n")

	n.Write(containerdFile, text+"0")
	n.Fails(n.job(step), "has changed since")
	n.Write(containerdFile, text)
	step.Repair.After = "password = \"\"\n"
	n.Fails(n.job(step), "could not be written whole")
	n.Has(containerdFile, text)
}

// Docker runs one pod, with a network of its own, while /docker-pods exists.
const dockerTool = `echo "$*" >>/docker.log
case $* in
'ps -q') ;;
ps*--format*) [ ! -e /docker-pods ] || echo 1234/ingress ;;
ps*) [ ! -e /docker-pods ] || echo c0ffee ;;
*'{{.Size}}'*) echo "${SIZE:-1000}" ;;
*RepoTags*) echo ingress:1 ;;
inspect*) echo value ;;
save*) echo "$2" ;;
rm*) rm /docker-pods ;;
esac`

const dockerCtr = `case $* in
*--help) ;;
*'images ls -q') cat /imported ;;
*'images import -') sed 's|^|docker.io/library/|' >>/imported ;;
*'plugins ls') [ -e /no-cri ] || echo 'io.containerd.grpc.v1 cri linux/amd64 ok' ;;
*'containers ls -q labels'*1234*) [ -e /no-pods ] || echo 5678 ;;
esac`

// dockerNode returns a worker whose kubelet runs its pods on Docker.
func dockerNode(t *testing.T) fakeNode {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, false)
	n.endpoint = "unix:///var/run/dockershim.sock"
	n.Write("/kubelet-systemctl", n.Read(scripttest.ToolDir+"/systemctl"))
	n.Tool("systemctl", `case $* in
is-*' docker.service') ;;
is-*) exit 1 ;;
'show -p MainPID docker') echo MainPID=9 ;;
'show -p MainPID containerd') echo MainPID=8 ;;
'show -p SubState containerd') echo SubState=failed ;;
*) exec /kubelet-systemctl "$@" ;;
esac`)
	n.Tool("docker", dockerTool)
	n.Tool("ctr", dockerCtr)
	n.Tool("df", "echo disk 1 1 9000000")
	for _, file := range []string{"/docker-pods", "/imported", "/var/lib/kubelet/pods/1234/etc-hosts"} {
		n.Write(file, "")
	}
	n.Write("/proc/9/environ", "HTTPS_PROXY=http://me:s3cret@proxy\x00NO_PROXY=.example\x00")
	n.Write("/proc/sys/net/ipv4/ip_forward", "1\n")
	n.Write("/opt/cni/bin/bridge", "#!/bin/sh\necho $CNI_COMMAND $CNI_CONTAINERID $(cat) >/cni.log\n")
	n.Write(cluster.KubeadmFlagsFile, "on Docker\n")
	return n
}

// move returns the script that gives the kubelet these flags.
func (n fakeNode) move(flags string) string {
	step := n.step(cluster.StepToContainerd)
	step.Docker = &cluster.DockerMove{Subnets: "10.96.0.0/12"}
	takeover := containerd.Takeover{CNIDir: "/opt/cni/bin", Teardown: []containerd.CNICall{{Plugin: "bridge", Config: "{}"}}, Edits: []cluster.FileEdit{
		{Path: containerdFile, After: "version = 2\n"}, {Path: kubeletFlags, Before: "--v=2\n", After: flags + "\n"},
		{Path: cluster.KubeadmFlagsFile, Before: "on Docker\n", After: "on containerd\n"},
	}}
	host := &cluster.Host{Runtime: cluster.ContainerRuntime{Endpoint: n.endpoint}}
	n.Write("/job/input", JobInput(step, host, TakeoverInputs(takeover, &cluster.DockerSetup{})...))
	return prelude + ForStep(step)
}

func (n fakeNode) isOnDocker() {
	n.Helper()
	n.Has("/flags", "--v=2")
	n.Has("/running", "Kubernetes v1.32.3")
	for _, file := range []string{containerdFile, "/etc/containerd/kubehop-proxy.env", "/etc/systemd/system/kubehop-docker-back.service"} {
		n.Has(file, "absent")
	}
	n.mentions("/systemctl.log", "enable -q docker.service\nstart docker.service")
}

func TestDockersImagesAreCopiedOnceIfThereIsRoom(t *testing.T) {
	n := dockerNode(t)
	script := n.script(cluster.StepStageContainerd)
	n.Fails("export SIZE=5000000000\n"+script, "no space left on device for a copy of ingress:1")
	n.prints(script, "copying ingress:1\ncontainerd has Docker's images\n")
	n.prints(script, "containerd has Docker's images\n")
	n.Has("/docker-pods", "")
}

func TestANodeLeavesDockerAndCanGoBack(t *testing.T) {
	n := dockerNode(t)
	if output := n.Must(n.move("--remote")); strings.Contains(output, "s3cret") {
		t.Error(output)
	}
	n.Has("/flags", "--remote")
	n.Has("/cni.log", "DEL c0ffee {}")
	n.Has("/docker-pods", "absent")
	n.Has("/etc/sysctl.d/99-kubehop-containerd.conf", "net.ipv4.ip_forward = 1")
	n.mentions("/etc/containerd/kubehop-proxy.env", `HTTPS_PROXY="http://me:s3cret@proxy"`)
	n.mentions("/etc/containerd/kubehop-proxy.env", `no_proxy=".example,10.96.0.0/12"`)
	n.mentions("/systemctl.log", "enable -q containerd\ndisable -q docker.service")
	n.prints("stat -c %a /etc/containerd/kubehop-proxy.env; tar -xOf "+hopDir+"/kubelet.tar var/lib/kubelet/kubeadm-flags.env", "600\non containerd\n")

	n.prints("sh "+hopDir+"/docker/put-back", "") // the guard, once the job has ended
	n.Has("/flags", "--remote")
	n.Must(n.script(cluster.StepDockerBack))
	n.isOnDocker()
	n.prints(n.script(cluster.StepDockerBack), "")
}

func TestAMoveThatFailsEndsOnDocker(t *testing.T) {
	for says, fault := range map[string]struct{ file, flags string }{
		"does not answer over the CRI":   {"/no-cri", "--remote"},
		"the kubelet exits":              {"/nothing", "--exit=v1"},
		"does not start the pod ingress": {"/no-pods", "--remote"},
	} {
		t.Run(says, func(t *testing.T) {
			n := dockerNode(t)
			n.Write(fault.file, "")
			n.Fails(n.move(fault.flags), says, "so the node is back on Docker")
			n.isOnDocker()
		})
	}
}

func TestTheGuardPutsDockerBackAfterAKill(t *testing.T) {
	n := dockerNode(t)
	n.Fails(strings.Replace(n.move("--remote"), "\nkubelet_works 10 ", "\nexit 137; kubelet_works 10 ", 1))
	n.Has("/flags", "--remote")
	n.mentions("/etc/systemd/system/kubehop-docker-back.service", "ExecStart=/bin/sh "+hopDir+"/docker/put-back")
	n.Must("sh " + hopDir + "/docker/put-back")
	n.isOnDocker()
	n.Must(n.move("--remote"))
	n.Has("/flags", "--remote")
}

// By then the move has ended and Docker is disabled, so a boot alone would leave a kubelet with no runtime.
func TestTheGuardFinishesAWayBackToDockerThatHasDied(t *testing.T) {
	n := dockerNode(t)
	n.Must(n.move("--remote"))
	n.Fails(strings.Replace(n.script(cluster.StepDockerBack), "\tsystemctl restart containerd ", "\texit 137; systemctl restart containerd ", 1))
	n.mentions("/etc/systemd/system/kubehop-docker-back.service", "ExecStart=/bin/sh "+hopDir+"/docker/put-back")
	n.Must("sh " + hopDir + "/docker/put-back")
	n.isOnDocker()
}

func TestAFileThatHasChangedLeavesDockerRunning(t *testing.T) {
	n := dockerNode(t)
	n.Write(cluster.KubeadmFlagsFile, "edited\n")
	n.Fails(n.move("--remote"), "has changed since", "the node stays on Docker")
	n.Has("/docker-pods", "")
	n.Has(kubeletFlags, "--v=2")
	n.Has(containerdFile, "absent")
}

func TestTheTrialGivesTheKubeletTheFlagsThatItWillHaveOnContainerd(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	step := n.step(cluster.StepValidateFlags)
	n.job(step)
	const filter = "\nprintf '%s\\n' --network-plugin cni --v=2 --cni-bin-dir=/bin | without_dockershim"
	n.prints(renderStep("lib/trial-kubelet", step)+filter, "--network-plugin\ncni\n--v=2\n--cni-bin-dir=/bin\n")
	step.Docker = &cluster.DockerMove{Dockershim: true}
	n.prints(renderStep("lib/trial-kubelet", step)+filter, "--v=2\n"+strings.Join(containerd.RemoteFlags(), "\n")+"\n")
}

func TestARehearsedKubeletLacksTheFlagThatAKubeadmOnTheWayTakesOut(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	step := n.step(cluster.StepValidateFlags)
	n.job(step)
	step.Docker = &cluster.DockerMove{Dockershim: true, Earlier: true}
	n.prints(renderStep("lib/trial-kubelet", step)+"\necho --v=2 | without_dockershim", "--v=2\n"+containerd.RemoteFlags()[1]+"\n")
}
