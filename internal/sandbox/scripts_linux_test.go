package sandbox

import (
	"path"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/script/scripttest"
	"github.com/kubehop/kubehop/internal/trial"
)

func TestMain(m *testing.M) {
	scripttest.Main(m, cluster.Filter(script.Files(), func(file string) bool { return path.Dir(file) == "rehearsal" }))
}

const (
	home   = "/run/kubehop-rehearsal"
	work   = script.SandboxWork
	cgroup = "/sys/fs/cgroup/system.slice/kubehop-rehearsal.service"
)

// machine has stand-ins that isolate nothing, and note what they were asked. Its sandbox's process is 77.
type machine struct {
	*scripttest.Node
	s *sandbox
}

func newMachine(t *testing.T) machine {
	t.Parallel()
	m := machine{scripttest.New(t), &sandbox{token: "ours", host: &cluster.Host{}}}
	m.Write("/job/input", m.s.settings(trialDir))
	m.Write("/proc/meminfo", "MemTotal: 16000 kB\nMemFree: 1000 kB\nMemAvailable: 9000 kB\nInactive(file): 2000 kB\n")
	m.Write("/proc/self/oom_score_adj", "")
	m.Write("/proc/77/cgroup", "0::/system.slice/kubehop-rehearsal.service\n")
	m.Write("/sys/fs/cgroup/cgroup.controllers", "")
	m.Write(cgroup+"/memory.stat", "anon 500\nfile 9999\nshmem 20\n")
	m.Tool("systemctl", `case $* in
--version) echo "systemd $(cat /version 2>/dev/null || echo 252) (a build)" ;;
is-active*) [ -e /active ] && echo active || echo inactive ;;
stop*) rm /active; sh `+home+`/clean ;;
*) echo MainPID=77 ;;
esac`)
	m.Tool("systemd-run", `echo "$*" >/unit; touch /active; echo ours >`+work+`/token; cat /cap >`+cgroup+`/memory.max`)
	m.Tool("nice", `shift 2; exec "$@"`)
	for _, name := range []string{"unshare", "nsenter"} {
		m.Tool(name, `while [ "$1" != sh ]; do printf '%s ' "$1" >>/entered; shift; done; exec "$@"`)
	}
	m.Tool("mount", `echo "$*" >>/mounts`)
	m.Tool("ip", "")
	m.Tool("ctr", `case $* in *"leases ls"*) printf '%s\n' other `+work+`/serving/images/etcd ;; *"images ls"*) echo etcd:1 ;; *) echo "$*" >>/ctr ;; esac`)
	m.Must("ln -s / /proc/77/root")
	return m
}

func (m machine) mentions(file string, wanted ...string) {
	m.Helper()
	for _, words := range wanted {
		if text := m.Read(file); !strings.Contains(text, words) {
			m.Errorf("%q is missing from %s:\n%s", words, file, text)
		}
	}
}

func (m machine) prints(text, want string) {
	m.Helper()
	if got := m.Must(text); got != want {
		m.Errorf("got %q, want %q", got, want)
	}
}

// hold returns the script that opens a sandbox, with these lines for its input.
func (m machine) hold(lines string) string {
	m.Write("/lines", lines)
	return "signal=!; exec </lines\n" + m.s.script("hold", script.Text("memory", "4096"), script.Number("bandwidth", 7),
		script.Text("images_dir", "/var/lib/x"), script.Text("settings", m.s.settings(trialDir)),
		script.Text("keep_script", ""), script.Text("clean_script", m.s.script("clean")))
}

func TestRoomGoesByTheKubeletsFigureIfThatIsLower(t *testing.T) {
	m := newMachine(t)
	m.Write("/version", "219")
	m.Write("/var/lib/kubehop/lock", "{}")
	m.Tool("df", `echo header; echo "disk 900 100 800 1% /of$2"`)
	m.prints(m.s.script("room", script.Text("images_dir", "/var/lib/x/y"), script.Text("image_tool", "podman")),
		"memory 3000 16000\nstaging 800 900 /of/var/lib/kubehop\nimages 800 900 /of/var/lib\nlacks systemd 236 or later\n"+
			"lacks-for-copy chroot\nlacks-for-copy podman\nlacks-for-copy bash\nlocked\n")
}

func TestASandboxHasCapsAndEndsWithItsInput(t *testing.T) {
	m := newMachine(t)
	m.Write("/cap", "4096")
	m.Write(cgroup+"/memory.events", "oom_kill 2\n")
	m.prints(m.hold("\n"), "!unthrottled\n520 2 3000 free \n")
	m.mentions("/unit", "MemoryMax=4096", "MemorySwapMax=0", "IOReadBandwidthMax=/var/lib 7", "IOWriteBandwidthMax=/var/lib 7",
		"ExecStopPost=/bin/sh "+home+"/clean")
	m.Must("test ! -e /active && test ! -e " + home)
	m.mentions("/ctr", "leases rm "+work+"/serving/images/etcd")
	m.Must("! grep other /ctr")
}

func TestNoSandboxRunsWithoutItsCap(t *testing.T) {
	m := newMachine(t)
	m.Write("/cap", "max")
	m.Fails(m.hold("\n"), "has not put the cap on memory in force")
	m.Must("test ! -e /active && test ! -e " + home)
}

func TestAnotherRehearsalsSandboxIsLeftAlone(t *testing.T) {
	m := newMachine(t)
	m.Write("/active", "")
	m.Write(home+"/owner", "theirs")
	m.Write(work+"/token", "theirs")
	m.Tool("date", `echo x >>/ticks; wc -l </ticks`)
	m.Tool("sleep", "")
	m.Fails(m.hold(""), "another rehearsal is running here")
	m.Fails(m.enter("touch /ran", true), "the sandbox has ended")
	m.Must("test -e /active && test -e " + work + "/token && test ! -e /ran")
}

func TestASandboxEndsWhenKubehopFallsSilent(t *testing.T) {
	m := newMachine(t)
	m.Write(work+"/heard", "")
	m.Tool("sleep", `echo x >>/seconds; [ "$(wc -l </seconds)" != 3 ] || touch `+work+`/heard`)
	m.Must(m.s.script("keep", script.Text("memory", "4096"), script.Number("patience", 4)))
	m.prints("wc -l </seconds", "7\n")
	m.mentions("/mounts", "size=4096,noswap tmpfs "+work)
}

func TestContainersThatOpenedImagesAreRemoved(t *testing.T) {
	m := newMachine(t)
	m.Write("/job/input", "endpoint=unix:///var/run/dockershim.sock")
	m.Tool("docker", `case $* in ps*kubehop.io/trial=rehearsal) echo c1 ;; *) echo "$*" >/docker ;; esac`)
	m.Must(m.s.script("clean"))
	m.Has("/docker", "rm c1")
}

func (m machine) enter(text string, offline bool) string {
	return m.s.script("enter", script.Text("call", "1"), script.Text("script", text), script.Text("settings", "its own"), script.Bool("offline", offline))
}

func TestAScriptRunsUnderTheCapsAndHasANetworkOnlyToDownload(t *testing.T) {
	m := newMachine(t)
	m.Write(work+"/token", "ours")
	m.prints(m.enter(`cat "${0%/*}/input"`, true), "its own")
	m.Has(cgroup+"/cgroup.procs", "0")
	m.Has("/entered", "--mount=/proc/77/ns/mnt unshare --mount --propagation slave --net")
	m.Must("rm /entered\n" + m.enter("", false))
	m.Has("/entered", "--mount=/proc/77/ns/mnt unshare --mount --propagation slave")
}

func TestTheRelayEntersNoNetworkButTheCopys(t *testing.T) {
	m := newMachine(t)
	m.Write(work+"/token", "ours")
	m.Write(work+"/copy/network", "net:2")
	m.Write("/proc/88/ns/net:2", "")
	m.Must("cd /proc; mkdir -p self/fd 77/ns; ln -s net:1 77/ns/net; ln -s net:2 88/ns/net; ln -s net:1 self/fd/7")
	m.Tool("cat", `case $1 in */cgroup.procs) echo 77 88 ;; *) exec /bin/cat "$@" ;; esac`)
	relay := "relay='echo relayed'\n" + m.s.script("relay")
	m.Fails(relay, "the copy does not run") // the process has changed between the two looks
	m.prints("ln -sfn net:2 /proc/self/fd/7\n"+relay, "relayed\n")
}

func TestOnlySmallOrdinaryFilesOfTheControlPlaneAreCopied(t *testing.T) {
	m := newMachine(t)
	m.Write(work+"/files/stale", "")
	m.Write("/real/ca.crt", "a certificate")
	m.Write("/real/audit.log", "")
	m.Write("/etc/one.conf", "one")
	m.Must("ln -s /real /etc/pki; mkfifo /real/socket; head -c 5000000 /host/usr/bin/sh /host/usr/bin/* 2>/dev/null | head -c 5000000 >/real/large")
	m.Must(m.s.script("copy-files", script.Args("a", "/etc/pki", "b", "/etc/one.conf", "c", "/missing", "d", "/real/large")))
	m.Must("exec >/archive\n" + m.s.script("pack", script.Text("name", "files")))
	m.Must("exec </archive\n" + m.s.script("unpack", script.Text("name", "again")))
	m.prints("cd "+work+"/again; find . ! -type d | sort | xargs grep -c .", "./a/ca.crt:1\n./b:1\n./d:0\n")
}

// runsPrograms has a chroot that notes each command, and knows these two programs.
func (m machine) runsPrograms() {
	m.Tool("chroot", `shift; echo "$*" >>/started
case $* in
*fatal*) echo "Error: a fatal flag"; exit 1 ;;
etcdctl*) ;;
etcd\ *) exec sleep 60 ;;
*) exit 127 ;;
esac`)
}

func TestTheSnapshotIsRestoredByWhicheverToolTheImageHas(t *testing.T) {
	m := newMachine(t)
	m.runsPrograms()
	for _, piece := range []string{"a", "b"} {
		m.Write("/piece", piece)
		m.Must("exec </piece\n" + m.s.script("append"))
	}
	m.Has(work+"/data/snapshot", "ab")
	once := func(first, second string) string {
		etcd := trial.OwnEtcd("/programs").EtcdOnCopy(work + "/data")
		return m.s.script("once", script.Text("name", "restore"), script.Number("seconds", 60),
			script.ProgramInput("words", etcd.Restoring(first)), script.ProgramInput("other_words", etcd.Restoring(second)))
	}
	m.Tool("mount", `echo "$*" >>/mounts; case $* in *tmpfs*) find "$6" -mindepth 1 -delete ;; esac`)
	m.Must(once("etcdutl", "etcdctl"))
	m.mentions("/started", "etcdutl snapshot restore", "etcdctl snapshot restore /kubehop-data/snapshot --name=copy --data-dir=/kubehop-data/etcd")
	m.mentions("/mounts", "--bind "+work+"/data ")
	m.Fails(once("fatal", "etcdctl"), rejects+"restore says: Error: a fatal flag")
}

func TestTheCopyRunsInTheBackgroundUntilItIsToldToStopOrAProgramEnds(t *testing.T) {
	m := newMachine(t)
	m.runsPrograms()
	m.Must("mkdir -p /proc/self/ns " + work + "; ln -s net:2 /proc/self/ns/net")
	serve := m.s.script("serve", script.ProgramInput("etcd_words", trial.OwnEtcd("/programs")),
		script.ProgramInput("apiserver_words", trial.Program{Command: []string{"kube-apiserver", "--fatal"}}))
	m.Write("/job/stop", m.s.script("tell", script.Text("word", "stop")))
	m.Must(serve + "\nsh /job/stop; test ! -e " + work + "/copy; ! grep -s kube-apiserver /started")
	m.mentions("/entered", "--net")
	m.Must("rm -r /job/scratch; mkdir " + work + "/copy\n" + m.s.script("tell", script.Text("word", "api")))
	m.Has(work+"/copy/api", "")
	m.prints(serve+"\ntouch $copy/api; within 60 test -e $copy/ended; cat $copy/ended", "kube-apiserver says: Error: a fatal flag\n")
}

func TestKubeadmMigratesTheConfiguration(t *testing.T) {
	m := newMachine(t)
	step := cluster.Step{Version: cluster.VersionOf("1.33.4"), Install: cluster.Install{Method: cluster.Binaries}}
	dir := script.Dir(step.Version)
	m.Write(dir+"/stage/method", "binaries\n")
	m.Write(dir+"/stage/bin/kubeadm", "#!/bin/sh\n! grep -q fatal \"$4\" || { echo 'error: a fatal field'; exit 1; }; sed s/old/new/ \"$4\" >\"$6\"")
	m.Must("sha256sum " + dir + "/stage/bin/kubeadm >" + dir + "/stage.sha256")
	m.Write("/job/input", m.s.settings(trialDir, script.Text("kubeadm_config", "old")))
	m.prints(script.ForRehearsal("migrate", step), "new")
	m.Write("/job/input", m.s.settings(trialDir, script.Text("kubeadm_config", "fatal")))
	m.Fails(script.ForRehearsal("migrate", step), rejects+"kubeadm v1.33.4 says: error: a fatal field")
}

func TestOnlyAMissingImageIsPulled(t *testing.T) {
	m := newMachine(t)
	m.Must(m.s.script("pull", script.Args("etcd:1", "registry.example/other:2")))
	m.Must("grep -q 'pull registry.example/other:2' /ctr && ! grep etcd:1 /ctr")
}

func TestAnExternalEtcdIsTheMembersOwnOnlyWithAToolThatRestores(t *testing.T) {
	m := newMachine(t)
	m.Write("/opt/etcd", "")
	member := m.s.script("etcd-member", script.Text("program", "/opt/etcd"))
	m.prints(member, "")
	m.Write("/opt/etcdutl", "")
	m.Must("exec >/archive\n" + member)
	m.prints("tar -tf /archive", "etcd\netcdutl\n")

	release := cluster.Step{Version: cluster.VersionOf("1.33.4"), Etcd: &cluster.EtcdService{Version: cluster.VersionOf("3.5.21")}}
	staged := script.Dir(release.Version) + "/etcd/v3.5.21"
	m.Write(staged+"/etcd", "")
	m.Must("sha256sum " + staged + "/etcd >" + staged + ".sha256")
	m.prints(script.ForRehearsal("etcd-release", release), staged+"\n")
}
