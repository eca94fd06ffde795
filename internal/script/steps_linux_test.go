package script

import (
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestQuotedTextStaysText(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	for _, text := range []string{"", "plain", "~", "a=b", "it's $HOME", nasty} {
		n.prints(assignments([]Input{Text("value", text), Args(text)})+`printf %s "$value" "$1"`, text+text)
	}
}

func TestOnlyAssignmentsOfProxiesAreTakenFromTheEnvironmentFile(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	n.Write("/etc/environment", "#http_proxy=old\n# export ftp_proxy=old\nPATH=/nowhere\nall_proxy\n"+
		"  https_proxy='http://u:a=b@proxy'\nexport NO_PROXY=\"a, b\"\nno_proxy=last")
	n.prints(renderStep("lib/common", cluster.Step{})+"download env | grep -i _proxy= | sort", "NO_PROXY=a, b\nhttps_proxy=http://u:a=b@proxy\nno_proxy=last\n")
}

func TestOldCoreutilsFlushEverything(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	n.Tool("sync", "[ $# = 0 ] && echo everything")
	n.prints(renderStep("lib/common", cluster.Step{})+"flush_under /var/lib/etcd", "everything\n")
}

func TestAStepWithoutTheNodesSettingsDoesNothing(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	n.Write("/job/input", "")
	n.Fails(ForStep(n.step(cluster.StepRestartKubelet)), "the node's settings did not arrive")
	n.Has("/systemctl.log", "absent")
}

func TestARebootLeavesItsMarkFirst(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	n.Fails(n.script(cluster.StepReboot), "systemd-run")
	n.Tool("systemd-run", `cat /run/kubehop-rebooting && echo "$3 $4"`)
	n.prints("rm /run/kubehop-rebooting\n"+n.script(cluster.StepReboot), "systemctl reboot\n")
}

func TestAHookGetsItsContextAndLeavesNoText(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	step := cluster.Step{Kind: cluster.StepHook, Environment: []string{"KUBEHOP_NODE=" + nasty}}
	step.Hook = &cluster.Hook{OnNode: true, Timeout: time.Minute, Run: `printf %s "$KUBEHOP_NODE" $#`}
	n.prints(n.job(step), nasty+"0")
	n.Has("/job/input", "absent")

	n.Tool("timeout", "exit 124")
	n.Fails(n.job(step), "the hook has not ended within 60 seconds")
}

func TestARepairWritesOnlyOverTheTextThatItWasPlannedFor(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	step := n.step(cluster.StepRepair)
	step.Repair = &cluster.Repair{Kind: cluster.WriteFile, Path: "/etc/a file", Before: "old", After: "new"}
	n.Write("/etc/a file", "edited")
	n.Fails(n.job(step), "has changed since the repair was planned")

	n.Write("/etc/a file", "old")
	n.Write(hopDir+"/jobs/repair/input", "ne")
	n.Fails(n.job(step), "did not arrive whole")
	n.Has("/etc/a file", "old")

	n.Write(hopDir+"/jobs/repair/input", JobInput(step, nil))
	n.prints(n.job(step), "wrote /etc/a file\n")
	n.prints(n.job(step), "")
	n.prints("stat -c %a "+shellescape.Quote(step.Repair.Path), "700\n")
	n.Has("/etc/a file", "new")
}

func TestAFileThatIsMovedAsideReplacesNoEarlierOne(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	step := cluster.Step{Kind: cluster.StepRepair, Repair: &cluster.Repair{Kind: cluster.MoveAside, Path: "/etc/stray"}}
	for _, text := range []string{"first", "second"} {
		n.Write("/etc/stray", text)
		n.Must(n.job(step))
	}
	n.prints(n.job(step), "")
	n.prints("cat /etc/kubernetes/moved-aside/*", "secondfirst")
}
