package script

import (
	"strings"
	"syscall"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// canIsolate gives a node stand-ins that isolate nothing, but note what was asked. Time passes, as programs run in the background.
func (n fakeNode) canIsolate() {
	n.Write("/proc/self/oom_score_adj", "")
	n.Write("/proc/meminfo", "MemAvailable:    2000000 kB\n")
	n.Tool("date", `exec /bin/date "$@"`)
	n.Tool("sleep", `exec /bin/sleep "$@"`)
	n.Tool("ip", "")
	n.Tool("unshare", `while [ "$1" != sh ] && [ "$1" != true ]; do printf '%s ' "$1" >>/unshared; shift; done; exec "$@"`)
	n.Tool("mount", `echo "$*" >>/mounts
case $* in
*tmpfs*) find "$6" -mindepth 1 -delete ;;
--bind*/scratch) rmdir "$3" && ln -s "$2" "$3" ;;
esac`)
}

// The kubelet shows that it has opened its lock file, and a component that it serves, unless its settings hold the word fatal.
const (
	kubeletOnTrial = `#!/bin/sh
echo "$*" >/given
case $* in *fatal*) echo 'E0101 run.go:72] "command failed" err="fatal gate"'; echo Usage; exit 1 ;; esac
for lock; do :; done
mkdir -p /proc/$$/fd && ln -s "${lock#*=}" /proc/$$/fd/3 && exec sleep 60`
	componentOnTrial = `root=$1; shift; echo "$*" >>/started
case $* in
*--unknown*) echo "Error: unknown flag"; exit 1 ;;
*--version) exit 0 ;;
*fatal*) echo '{"level":"fatal","msg":"a clash","stacktrace":"long"}'; exit 1 ;;
*cloud*) echo "no route to the cloud"; exit 1 ;;
etcd*) mkdir -p "$root/scratch/data-dir/member/snap" ;;
*external*) echo "grpc: addrConn.createTransport failed to connect" ;;
*late*--leader-elect=false) echo "Serving securely on"; sleep 0.5; echo "Error: a controller"; exit 1 ;;
*) echo "Serving securely on [::]:1. Proceeding to collect garbage" ;;
esac
exec sleep 60`
)

func newNodeOnTrial(t *testing.T) fakeNode {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Write(hopDir+"/stage.sha256", "")
	n.stageProgram("kubelet", kubeletOnTrial)
	n.Write(hopDir+"/trial/.keep", "")
	n.canIsolate()
	n.Tool("chroot", componentOnTrial)
	n.Tool("kubectl", "")
	n.Tool("crictl", "")
	n.Tool("ctr", `case $* in *"images ls"*) echo registry/image:1 ;; *) echo "$*" >>/ctr.log ;; esac`)
	return n
}

// trial returns the script for a control plane whose next and present components have these flags. Without flags there is none.
func (n fakeNode) trial(next, present map[cluster.Component]string) string {
	manifests := func(flags map[cluster.Component]string) map[cluster.Component]string {
		texts := map[cluster.Component]string{}
		for component, flag := range flags {
			texts[component] = "spec:\n  volumes: [{name: pki, hostPath: {path: /etc/kubernetes}}]\n  containers:\n" +
				"  - {image: 'registry/image:1', command: [" + string(component) + ", '" + flag + "'], volumeMounts: [{name: pki, mountPath: /pki}]}"
		}
		return texts
	}
	inputs, err := TrialInputs(manifests(next), manifests(present))
	if err != nil {
		n.Fatal(err)
	}
	step := n.step(cluster.StepValidateFlags)
	step.KeepsKubelet = next != nil
	n.Write("/job/input", JobInput(step, &cluster.Host{}, inputs...))
	return prelude + ForStep(step)
}

func flagsWith(component cluster.Component, flag string) map[cluster.Component]string {
	flags := map[cluster.Component]string{}
	for _, each := range cluster.Components() {
		flags[each] = "--v=$(reboot)"
	}
	flags[component] = flag
	return flags
}

func TestTheNewControlPlaneStartsWithoutANetworkAndCannotWrite(t *testing.T) {
	n := newNodeOnTrial(t)
	flags := flagsWith(cluster.EtcdPod, "--name=a")
	n.prints(n.trial(flags, flags), "the control plane of v1.33.4 starts with its flags and files\n")
	n.mentions("/unshared", "--net")
	n.mentions("/started", "kube-scheduler --v=$(reboot)")
	n.mentions("/mounts", "-o remount,bind,ro "+hopDir+"/trial/images/kube-apiserver/pki")
	n.mentions("/ctr.log", "images unmount --rm "+hopDir+"/trial/images/etcd")
	n.Must("test ! -e " + hopDir + "/trial/images")
}

func TestTheNewControlPlaneReachesNoSocketAmongItsFiles(t *testing.T) {
	n := newNodeOnTrial(t)
	n.Write("/etc/kubernetes/tunnel/.keep", "")
	if err := syscall.Mknod(n.Root+"/etc/kubernetes/tunnel/server.socket", syscall.S_IFSOCK|0o600, 0); err != nil {
		t.Fatal(err)
	}
	flags := flagsWith(cluster.EtcdPod, "--name=a")
	n.Must(n.trial(flags, flags))
	n.mentions("/mounts", "--bind /dev/null "+hopDir+"/trial/images/kube-apiserver/pki/tunnel/server.socket")
}

func TestASettingThatIsFatalOnlyAtAStartRefusesTheHop(t *testing.T) {
	for _, component := range cluster.Components() {
		t.Run(string(component), func(t *testing.T) {
			n := newNodeOnTrial(t)
			n.Fails(n.trial(flagsWith(component, "--fatal"), flagsWith(component, "--fine")),
				"the target rejects a setting: in v1.33.4, "+string(component)+` says: {"level":"fatal","msg":"a clash"`+"\n")
		})
	}
}

func TestAControlPlaneThatNeedsANetworkOnlyHasItsFlagsParsed(t *testing.T) {
	n := newNodeOnTrial(t)
	cloud := flagsWith(cluster.APIServer, "--cloud")
	if output := n.Must(n.trial(cloud, cloud)); !strings.HasPrefix(output, "warning: ") || !strings.Contains(output, "no route to the cloud") {
		t.Error(output)
	}
	next := flagsWith(cluster.APIServer, "--cloud")
	next[cluster.Scheduler] = "--unknown"
	n.Fails(n.trial(next, cloud), "kube-scheduler says: Error: unknown flag")
}

func TestAControllerThatGivesUpAfterItsManagerServesIsSeen(t *testing.T) {
	n := newNodeOnTrial(t)
	n.Fails(n.trial(flagsWith(cluster.ControllerManager, "--late"), flagsWith(cluster.EtcdPod, "--name=a")), "says: Error: a controller")
}

func TestALaterProgramThatNeedsANetworkExcusesNoEarlierOne(t *testing.T) {
	n := newNodeOnTrial(t)
	n.Fails(n.trial(flagsWith(cluster.APIServer, "--fatal"), flagsWith(cluster.ControllerManager, "--cloud")), "kube-apiserver says: ")
}

func TestAnAPIServerWithAnExternalEtcdPassesOnceItCallsThat(t *testing.T) {
	n := newNodeOnTrial(t)
	flags := flagsWith(cluster.APIServer, "--etcd-servers=external")
	delete(flags, cluster.EtcdPod)
	n.prints(n.trial(flags, flags), "the control plane of v1.33.4 starts with its flags and files\n")
}

func TestNoSecondControlPlaneStartsWhereMemoryIsShort(t *testing.T) {
	n := newNodeOnTrial(t)
	n.Write("/proc/meminfo", "MemAvailable:    400000 kB\n")
	flags := flagsWith(cluster.EtcdPod, "--name=a")
	if output := n.Must(n.trial(flags, flags)); !strings.Contains(output, "less than 500 MiB") {
		t.Error(output)
	}
	n.Must("! grep -v -e '--version$' /started")
}

func TestDockerAndCRIOExportTheirImages(t *testing.T) {
	for tool, endpoint := range map[string]string{"docker": "unix:///var/run/dockershim.sock", "podman": "unix:///run/crio/crio.sock"} {
		t.Run(tool, func(t *testing.T) {
			n := newNodeOnTrial(t)
			n.Tool(tool, `echo "$1" >>/calls; case $1 in create) echo id ;; export) tar -cf - -C / etc/default ;; esac`)
			flags := flagsWith(cluster.EtcdPod, "--name=a")
			script := n.trial(flags, flags)
			n.Write("/job/input", n.Read("/job/input")+"\nendpoint="+endpoint)
			n.prints(script, "the control plane of v1.33.4 starts with its flags and files\n")
			n.prints("grep -c '^create' /calls; grep -c '^rm' /calls", "4\n4\n")
		})
	}
}

func TestTheNewKubeletLoadsTheFlagsOfItsNextStart(t *testing.T) {
	n := newNodeOnTrial(t)
	n.Write(kubeletFlags, "--config=/c\n--feature-gates=A=true,fatal=true\n--gone\nits value\n--v\n2\n--node-ip=10.0.0.1\n--vmodule=x\n")
	n.Must("systemctl restart kubelet")
	n.Fails(n.trial(nil, nil), `in v1.33.4, kubelet says: E0101 run.go:72] "command failed" err="fatal gate"`+"\n")

	n.Write(kubeletFlags, "# --gone\nARGS=\"--feature-gates=A=true --v 2 --node-ip=${ADDRESS} --gone-later=1\"\n")
	n.Write(hopDir+"/trial/files"+cluster.KubeletConfigFile, "next")
	n.prints(n.trial(nil, nil), "kubelet v1.33.4 accepts its flags and its configuration\n")
	n.Has("/given", "--config=/c --feature-gates=A=true --v 2 --node-ip=10.0.0.1 --lock-file=/job/scratch/lock")
	n.mentions("/mounts", "--bind "+hopDir+"/trial/files"+cluster.KubeletConfigFile+" "+cluster.KubeletConfigFile)
}

func TestKubeadmWritesTheFilesOfATrialOnlyUnderItsOwnRoot(t *testing.T) {
	n := newNodeOnTrial(t)
	n.stageProgram("kubeadm", `#!/bin/sh
echo "$*" >>/given
! grep -q fatal `+hopDir+`/trial/files/kubehop-trial.yaml || { printf '%s\n' 'W0101 a warning' 'error: a fatal field'; exit 1; }`)
	n.Write("/etc/patches/etcd.yaml", "a patch")
	script := func(config string) string {
		step := n.step(cluster.StepValidateFlags)
		step.Name, step.Trial = cluster.TrialFiles, &cluster.Trial{PatchesDir: "/etc/patches", Phases: []string{"etcd local"}}
		n.Write("/job/input", JobInput(step, &cluster.Host{}, Text("kubeadm_config", config)))
		return ForStep(step)
	}
	n.Write("/usr/local/share/ca-certificates/own.crt", "")
	n.Must(script("fine"))
	n.Must("cd " + hopDir + "/trial/files && test -d usr/local/share/ca-certificates && test ! -e etc/pki")
	n.Has("/given", "init phase etcd local --rootfs "+hopDir+"/trial/files --config /kubehop-trial.yaml")
	n.Has(hopDir+"/trial/files/patches/etcd.yaml", "a patch")
	n.Fails(script("fatal"), "the target rejects a setting: kubeadm v1.33.4 says: error: a fatal field")
}
