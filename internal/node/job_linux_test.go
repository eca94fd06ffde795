package node

import (
	"reflect"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const jobDir = "/var/lib/kubehop/v1.33.4/jobs/hook.backup"

// jobMachine has a systemd-run that only notes its command, so that a test decides when the job runs.
type jobMachine struct {
	*machine
	step cluster.Step
}

func newJobMachine(t *testing.T, hook string) jobMachine {
	m := jobMachine{newMachine(t), hookStep(hook, true)}
	m.step.Name, m.step.Version = "backup", cluster.VersionOf("1.33.4")
	m.Tool("systemd-run", `mkdir -p /active; : >"/active/$2"; echo "$2" >>/started; echo "$4" >/property; shift 4; echo "$@" >/command`)
	return m
}

func (m jobMachine) start(attempt string) {
	m.Helper()
	m.check(m.hosts.Start(m.Context(), m.step, attempt))
}

func (m jobMachine) finish() { m.Must(m.Read("/command") + "; rm /active/*") }

func (m jobMachine) is(want cluster.JobState) {
	m.Helper()
	if got, err := m.hosts.State(m.Context(), m.step); got != want || err != nil {
		m.Errorf("the job is %q, not %s: %v", got, want, err)
	}
}

func (m jobMachine) follow(offset int64, want cluster.Progress) {
	m.Helper()
	if got, err := m.hosts.Follow(m.Context(), m.step, offset); err != nil || !reflect.DeepEqual(got, want) {
		m.Errorf("got %+v, want %+v: %v", got, want, err)
	}
}

func TestAJobStartsOnceForEachAttemptAndNeverBesideItself(t *testing.T) {
	m := newJobMachine(t, `echo "it's \$HOME"; [ -e /fixed ] || exit 3`)
	m.is(cluster.JobAbsent)
	m.start("A1")
	m.start("A2")
	m.is(cluster.JobRunning)
	m.Has("/started", "kubehop-hook.backup-A1")
	if modes := m.Must("stat -c %a /var/lib/kubehop " + jobDir + " " + jobDir + "/input"); modes != "755\n700\n600\n" {
		t.Errorf("modes: %s", modes)
	}
	m.finish()
	m.start("A1")
	m.follow(0, cluster.Progress{Lines: []string{"it's $HOME"}, Offset: 11, State: cluster.JobFailed, Exit: 3})
	m.Has("/started", "kubehop-hook.backup-A1")

	m.Write("/fixed", "")
	m.start("A2")
	m.is(cluster.JobRunning)
	m.Has(jobDir+"/log", "")
	m.finish()
	m.is(cluster.JobSucceeded)
	m.Has("/started", "kubehop-hook.backup-A1\nkubehop-hook.backup-A2")
}

func TestAnEarlyDownloadHasAReceiptOfItsOwn(t *testing.T) {
	m := newJobMachine(t, "")
	m.step = cluster.Step{Kind: cluster.StepStage, Host: m.step.Host, Version: m.step.Version, Early: true}
	m.Write("/var/lib/kubehop/v1.33.4/jobs/download.stage/attempt", "A1")
	m.Write("/var/lib/kubehop/v1.33.4/jobs/download.stage/exit", "0")
	m.is(cluster.JobSucceeded)
	m.step.Early = false
	m.is(cluster.JobAbsent)
	if host := (cluster.Host{Jobs: readJobs(records{"v1.33.4/jobs/download.stage": string(cluster.JobSucceeded)})}); !host.HasDownloaded(m.step.Version) {
		t.Errorf("jobs: %v", host.Jobs)
	}
}

func TestAJobThatIsKilledIsInterruptedOnlyOnSystemdsWord(t *testing.T) {
	m := newJobMachine(t, "true")
	m.start("A1")
	m.Write(jobDir+"/script", "echo half; kill -9 $PPID")
	m.finish()
	m.follow(0, cluster.Progress{Lines: []string{"half"}, Offset: 5, State: cluster.JobInterrupted})
	m.Tool("systemctl", "echo failed; exit 3")
	m.Write(jobDir+"/exit", "") // the power went before its text was on disk
	m.is(cluster.JobInterrupted)

	m.Tool("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
	m.is(cluster.JobRunning)
	m.start("A2")
	m.Has("/started", "kubehop-hook.backup-A1")
}

func TestAJobThatSystemdRefusesIsAnError(t *testing.T) {
	m := newJobMachine(t, "true")
	m.Tool("systemd-run", "echo 'no bus' >&2; exit 1")
	if err := m.hosts.Start(t.Context(), m.step, "A1"); err == nil || !strings.Contains(err.Error(), "no bus") {
		t.Error(err)
	}
	m.is(cluster.JobInterrupted)
}

func TestAJobsStatusIsWrittenAfterItsChangesAreFlushed(t *testing.T) {
	m := newJobMachine(t, "echo changed >/etc/file")
	m.start("A1")
	m.Tool("sync", "cat /etc/file "+jobDir+"/exit >/flushed; exit 0")
	m.Must("cd " + jobDir + "\n" + m.Read(jobDir+"/run"))
	m.Has("/flushed", "changed")
	m.Has(jobDir+"/exit", "0")
}

func TestARunningJobIsFollowedInWholeLines(t *testing.T) {
	m := newJobMachine(t, "true")
	m.Tool("sleep", "echo >>/slept; [ ! -e /more ] || cat /more >>"+jobDir+"/log")
	m.start("A1")
	m.Write(jobDir+"/log", "one\ntw")
	m.follow(0, cluster.Progress{Lines: []string{"one"}, Offset: 4, State: cluster.JobRunning})
	m.Has("/slept", "absent")
	m.Write(jobDir+"/log", "one\n")
	m.follow(4, cluster.Progress{Offset: 4, State: cluster.JobRunning})
	m.Write("/more", "two\n")
	m.follow(4, cluster.Progress{Lines: []string{"two"}, Offset: 8, State: cluster.JobRunning})
}

func TestTidyKeepsTheNamedHopsAndWhatIsNoHops(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{
		"v1.32.3/jobs/stage/exit", "v1.33.4/jobs/stage/exit", "v1.35.2/x", "v1.35.20/x", "old-v1.32.3/x", "restore/etcd.db", "managed", "../etcd/db",
	} {
		m.Write("/var/lib/kubehop/"+name, "text")
	}
	m.check(m.hosts.Tidy(t.Context(), "w1", cluster.VersionOf("1.33.4"), cluster.VersionOf("1.35.2")))
	if left := m.Must("ls /var/lib/kubehop; rm /var/lib/kubehop/managed"); left != "managed\nv1.33.4\nv1.35.2\n" {
		t.Errorf("left: %s", left)
	}
	for range 2 {
		m.check(m.hosts.Tidy(t.Context(), "w1", cluster.Version{}))
	}
	if left := m.Must("ls /var/lib"); left != "etcd\n" {
		t.Errorf("left: %s", left)
	}
}

func TestAProxysPasswordIsOnlyInTheInputOfKubeadmsJob(t *testing.T) {
	m := newControlPlane(t)
	m.Tool("systemd-run", "")
	m.Write(cluster.APIServer.Path(), "spec: {containers: [{env: [{name: HTTPS_PROXY, value: 'http://ops:pr0xy@proxy.test'}]}]}")
	step := cluster.Step{Kind: cluster.StepUpgradeNode, Version: cluster.VersionOf("1.33.4"), Install: cluster.Install{Method: cluster.Binaries}}
	m.check(m.hosts.Start(t.Context(), step, "A1"))
	if got := m.Must("cd /var/lib/kubehop/v1.33.4/jobs/*; grep -l pr0xy *"); got != "input\n" {
		t.Errorf("it is in %s", got)
	}
	m.failOn("cat", "kube-apiserver.yaml")
	if m.hosts.Start(t.Context(), step, "A2") == nil || m.Must("cat /var/lib/kubehop/v1.33.4/jobs/*/attempt") != "A1\n" {
		t.Error("kubeadm was started without what the manifest says")
	}
}
