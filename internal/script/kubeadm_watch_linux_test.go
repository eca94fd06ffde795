package script

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	stagedManifests = "/etc/kubernetes/tmp/kubeadm-upgraded-manifests2"
	// awaitPause holds a pretended kubeadm up until it has been paused and continued.
	awaitPause = `timeout 60 sh -c 'until grep -qs CONT /signals; do /bin/sleep 0.05; done'`
)

// watched returns a control plane with this kubeadm, whose mirror pods never change. Only the timer of a pause takes time.
func watched(t *testing.T, kubeadm string) fakeNode {
	n := withKubeadm(t, cluster.Apt, "mkdir -p "+stagedManifests+"\n"+kubeadm)
	n.Tool("sleep", `[ "$1" != 40 ] || exec /bin/sleep 40`)
	n.Tool("kubectl", `echo "$*" >>/kubectl.log; case $* in *'--server https://[fd00::1]:6443 '*) echo old-uid ;; *) exit 1 ;; esac`)
	n.Tool("ip6tables", `case $2 in
-S) echo '-A INPUT -j KUBE-FIREWALL'; cat /rules ;;
-I) echo "firewall: -I" >>/signals; shift 2; echo "-A $*" >>/rules ;;
-D) echo "firewall: -D" >>/signals; shift 2; grep -vxF -e "-A $*" /rules >/kept; mv /kept /rules ;;
esac`)
	return n
}

// calls runs some of the watch's functions.
func (n fakeNode) calls(step cluster.Step, shell string) {
	n.Helper()
	n.job(step)
	n.Must(prelude + renderStep("lib/kubeadm-watch", step) + shell)
}

func (n fakeNode) signalled(pattern string) {
	n.Helper()
	if got := n.Read("/signals"); !regexp.MustCompile(pattern).MatchString(got) {
		n.Errorf("want %s:\n%s", pattern, got)
	}
}

func TestKubeadmIsPausedWhileTheAPIServerStopsForANewEtcd(t *testing.T) {
	t.Parallel()
	const certificate, stops = "/etc/kubernetes/pki/etcd/server.crt", `^-STOP \d+\nkube-apiserver\.101\n(kube-apiserver\S+\n)?-CONT \d+\n`
	const renew = "echo renewed >" + certificate + "; "
	for stage, signals := range map[string]string{
		"echo '  image: etcd:new' >":                 stops,
		renew + "echo other flags >":                 stops,
		renew + "cp " + cluster.EtcdPod.Path() + " ": `^-STOP \d+\n-CONT \d+\n\d+\n\d+$`,
	} {
		n := watched(t, stage+stagedManifests+"/etcd.yaml; echo any words at all\n"+awaitPause)
		n.Write(certificate, "old\n")
		n.Must(n.script(cluster.StepUpgradeNode))
		n.signalled(signals)
	}
}

func TestAnEtcdManifestThatDiffersOnlyInFormStopsNoAPIServer(t *testing.T) {
	t.Parallel()
	n := watched(t, "echo '  image: etcd:old' >"+stagedManifests+"/etcd.yaml; echo they are equal")
	n.Write(cluster.EtcdPod.Path(), "# an operator's comment\n  image: 'etcd:old'\n")
	n.Must(n.script(cluster.StepUpgradeNode))
	n.signalled(`^\d+$`)
}

func TestWhatAnEarlierKubeadmHasStagedPausesNothing(t *testing.T) {
	t.Parallel()
	n := watched(t, "echo Renewing etcd-server certificate")
	n.Write("/etc/kubernetes/tmp/kubeadm-upgraded-manifests1/etcd.yaml", "  image: etcd:new\n")
	n.Must(n.script(cluster.StepUpgradeNode))
	n.signalled(`^\d+$`)
}

func TestAPauseEndsEvenIfItsCommandDoesNot(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Tool("sleep", `until grep -qs STOP /signals; do /bin/sleep 0.05; done`)
	n.calls(n.step(cluster.StepUpgradeNode), `/bin/sleep 60 & echo $! >"$dir/kubeadm.pid"
stuck() { `+awaitPause+` && echo continued >/result; }
paused stuck || true`)
	n.Has("/result", "continued")
}

func TestConnectionsAreRefusedBeforeAnAPIServerIsReplaced(t *testing.T) {
	t.Parallel()
	n := watched(t, "echo new >"+stagedManifests+"/kube-apiserver.yaml; echo renewed >/etc/kubernetes/pki/apiserver.crt; echo a line\n"+awaitPause)
	n.Write("/etc/kubernetes/pki/apiserver.crt", "old\n")
	step := n.step(cluster.StepUpgradeNode)
	step.OtherAPIServers = true
	n.Must(n.job(step))
	// This kubeadm ends without moving the manifest, and the rule must not outlast it.
	n.signalled(`^-STOP \d+\nfirewall: -I\n-CONT \d+\n\d+\nfirewall: -D\n`)
	n.Has("/rules", "")
}

func TestARefusalThatIsLeftBehindEndsByItself(t *testing.T) {
	t.Parallel()
	n := watched(t, "")
	n.Tool("date", `[ "$1" != +%s ] || { echo 86400; exit; }; TZ=Asia/Tokyo exec /bin/date "$@"`)
	step := n.step(cluster.StepUpgradeNode)
	step.OtherAPIServers = true
	n.calls(step, "refuse_connections kube-apiserver.101")
	n.mentions("/rules", "INPUT -p tcp --dport 6443 --syn -m time --datestop 1970-01-02T00:00:30 ")
}

func TestConnectionsAreRefusedOnlyWhereThatHelps(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		others        bool
		setup, wanted string
	}{
		"one of several":     {true, "", `^firewall: -I\nkube-apiserver\.101\nfirewall: -D$`},
		"the only one":       {false, "", `^kube-apiserver\.101$`},
		"with its own flags": {true, "mkdir /proc/$1; echo --shutdown-delay-duration=9s >/proc/$1/cmdline", `^kube-apiserver\.101$`},
		"beside a balancer":  {true, "echo '2: 0A00000A:192B 00000000:0000 0A' >>/proc/net/tcp", `^kube-apiserver\.101$`},
		"without a firewall": {true, "rm /usr/local/sbin/ip6tables", `^kube-apiserver\.101$`},
	} {
		t.Run(name, func(t *testing.T) {
			n := watched(t, "")
			step := n.step(cluster.StepUpgradeNode)
			step.OtherAPIServers = test.others
			n.calls(step, "set -- kube-apiserver.101\n"+test.setup+"\nstop_api $1")
			n.signalled(test.wanted)
		})
	}
}

func TestAReplacedAPIServerIsEndedOnlyOnceItsPortHasClosed(t *testing.T) {
	t.Parallel()
	for setup, signals := range map[string]string{
		"rm /proc/net/tcp": "kube-apiserver.101",
		"":                 "absent",
		"rm /proc/net/tcp; mkdir /proc/$1; echo --shutdown-watch-termination-grace-period=20s >/proc/$1/cmdline": "absent",
	} {
		n := watched(t, "")
		n.calls(n.step(cluster.StepUpgradeNode), "set -- kube-apiserver.101\n"+setup+"\nawait_next_api $1 old-uid")
		n.Has("/signals", signals)
	}
}

func TestTheOldMirrorPodOfAMovedManifestIsTouchedUntilItHasGone(t *testing.T) {
	t.Parallel()
	n := watched(t, "echo new >"+cluster.Scheduler.Path()+`; echo a line
timeout 60 sh -c 'until [ -e /gone ]; do /bin/sleep 0.05; done'; /bin/sleep 0.2`)
	n.Tool("kubectl", `case $* in
*patch*) echo "$*" >>/patches; [ "$(wc -l </patches)" -lt 3 ] || { touch /gone; exit 1; } ;;
*) [ -e /gone ] && echo new-uid Running || echo old-uid ;;
esac`)
	n.Must(n.script(cluster.StepUpgradeNode))
	if got := n.Read("/patches"); strings.Count(got, `patch pod kube-scheduler-cp1 --type merge -p {"metadata": {"uid": "old-uid", `) != 3 {
		t.Error(got)
	}
}

func TestAKubeletThatDoesNotReportIsRestartedOnlyWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	const earlier = "touch /var/lib/kubelet/kubeadm-flags.env /etc/kubelet.yaml; echo 2999-01-01 >/started\n"
	for name, test := range map[string]struct {
		allowed       bool
		mirror, setup string
		restarts      bool
	}{
		"the old mirror pod":    {true, "old-uid Running", "", true},
		"one without a status":  {true, "new-uid Pending", "", true},
		"reported":              {true, "new-uid Running", "", false},
		"pods would suffer":     {false, "new-uid Pending", "", false},
		"its files are newer":   {true, "new-uid Pending", "echo 2001-01-01 >/started", false},
		"its start is unknown":  {true, "new-uid Pending", ": >/started", false},
		"its unit has changed":  {true, "new-uid Pending", "touch /reload", false},
		"its settings are gone": {true, "new-uid Pending", "rm /etc/kubelet.yaml", false},
		"its program is gone":   {true, "new-uid Pending", "ln -sf '/usr/bin/kubelet (deleted)' /proc/101/exe", false},
	} {
		t.Run(name, func(t *testing.T) {
			n := watched(t, "")
			n.Tool("kubectl", `echo "$*" >>/kubectl.log; echo `+test.mirror)
			n.Tool("date", `[ "$1" != -d ] || exec /bin/date "$@"; echo >>/ticks; wc -l </ticks`)
			n.Tool("systemctl", `case $* in
*MainPID*) echo MainPID=101 ;;
*Timestamp*) echo "ExecMainStartTimestamp=$(cat /started)" ;;
*NeedDaemonReload*) [ -e /reload ] && echo NeedDaemonReload=yes || echo NeedDaemonReload=no ;;
show*) echo FragmentPath=`+kubeletDropIn+` ;;
*) echo "$*" >/restarted ;;
esac`)
			n.Write("/proc/101/cmdline", "kubelet\x00--config\x00/etc/kubelet.yaml\x00")
			step := n.step(cluster.StepUpgradeNode)
			step.MayRestartKubelet = test.allowed
			n.calls(step, "ln -sf "+kubeletProgram+" /proc/101/exe; "+earlier+test.setup+"\nawait_api_after_etcd etcd.100 kube-apiserver.101 old-uid")
			n.Has("/signals", "kube-apiserver.101")
			n.mentions("/kubectl.log", "patch pod etcd-cp1")
			if got := n.Read("/restarted"); (got == "restart kubelet") != test.restarts {
				t.Errorf("systemctl: %s", got)
			}
		})
	}
}

func TestTheStaticPodsStopInOrderForAKubeletOfAnotherMinor(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Must(n.script(cluster.StepKubelet))
	n.Has("/signals", "kube-controller-manager.101\nkube-scheduler.101\nkube-apiserver.101\netcd.101")
}

func TestTheKubeletThatStaysOnAControlPlaneIsTriedWithTheNewFiles(t *testing.T) {
	n := newNodeOnTrial(t)
	n.Write(hopDir+"/trial/files"+cluster.KubeletConfigFile, "from the new kubeadm\n")
	n.Write(kubeletProgram, kubeletOnTrial)
	n.Must("ln -sf " + kubeletProgram + " /proc/101/exe")
	flags := flagsWith(cluster.EtcdPod, "--name=a")
	n.prints(n.trial(flags, flags),
		"the kubelet that stays accepts the configuration of v1.33.4\nthe control plane of v1.33.4 starts with its flags and files\n")
	n.mentions("/mounts", "--bind "+hopDir+"/trial/files"+cluster.KubeletConfigFile+" "+cluster.KubeletConfigFile)

	n.Write(kubeletProgram, "#!/bin/sh\necho 'Error: unknown gate'; exit 1\n")
	n.Fails(n.trial(flags, flags), "the target rejects a setting", "--kubelets every-hop", "unknown gate")
}
