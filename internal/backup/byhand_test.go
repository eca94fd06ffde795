package backup

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// byHandTexts returns the page and its scripts, by name.
func byHandTexts(t *testing.T, nodes []cluster.SavedNode, hosts ...*cluster.Host) map[string]string {
	t.Helper()
	texts := map[string]string{}
	create := func(name string, write func(io.Writer) error) (cluster.SavedFile, error) {
		var text strings.Builder
		err := write(&text)
		texts[name] = text.String()
		return cluster.SavedFile{Name: name}, err
	}
	if err := writeByHand(create, &cluster.Saved{Nodes: nodes}, hosts, false); err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestTheDataIsCopiedIntoPlaceByHandSoThatItTakesTheDirectorysLabel(t *testing.T) {
	script := byHandTexts(t, []cluster.SavedNode{{Name: "cp1", Host: "cp1", Etcd: &cluster.EtcdService{DataDir: "/data"}}})["restore-5-put-back.sh"]
	if !strings.Contains(script, "cp -Rp etcd/member /data/") || strings.Contains(script, "mv etcd/member") {
		t.Error(script)
	}
}

func TestThePageAndItsScriptsDoNotGrowWithTheWorkers(t *testing.T) {
	var nodes []cluster.SavedNode
	for i := range 500 {
		name := fmt.Sprint("n", i)
		node := cluster.SavedNode{Name: name, Host: name, Kubelet: cluster.VersionOf("1.33.4"), Archive: cluster.SavedFile{Name: "node-" + name + ".tar.gz"}}
		if node.Install.Method = cluster.Binaries; i < 3 {
			node.Etcd = &cluster.EtcdService{Name: name}
		}
		nodes = append(nodes, node)
	}
	texts := byHandTexts(t, nodes)
	const want = "RESTORE.md restore-1-copy.sh restore-2-snapshot.1.sh restore-2-snapshot.2.sh restore-2-snapshot.3.sh restore-3-kubelet.sh " +
		"restore-4-stop.sh restore-5-put-back.1.sh restore-5-put-back.2.sh restore-6-start.sh restore-7-start.sh"
	if got := strings.Join(slices.Sorted(maps.Keys(texts)), " "); got != want {
		t.Errorf("the files are %s", got)
	}
	page := texts[byHandName]
	if strings.Count(page, "\n") > 90 || !strings.Contains(page, "# on n0 n1 n2\nbash /root/restore/4-stop.sh\n") ||
		!strings.Contains(page, "# on every other node\nbash /root/restore/7-start.sh\n") {
		t.Error(page)
	}
}

// The first step runs with the real tar. Each machine is a directory, and ssh runs its command there.
func TestEachMachineGetsItsOwnFilesUnderTheNamesThatThePageUses(t *testing.T) {
	saved, machines := take(t, request(t)), t.TempDir()
	copyTo := func() ([]byte, error) {
		const standIns = `sudo() { "$@"; }; uname() { echo "$at"; }
			ssh() { at=$1; eval "${2//\/root\/restore/$MACHINES/$1}"; }; export -f sudo ssh uname`
		shell := exec.Command("bash", "-c", standIns+"\n"+firstCommand(t, saved))
		shell.Dir, shell.Env = saved.Dir, append(os.Environ(), "MACHINES="+machines)
		return shell.CombinedOutput()
	}
	out, err := copyTo()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	here, there := textsBelow(saved.Dir), textsBelow(machines)
	for _, node := range saved.Nodes {
		own := func(name string) string { return there[filepath.Join(machines, node.Host, name)] }
		if own("node.tar.gz") != here[filepath.Join(saved.Dir, node.Archive.Name)] || (own("etcd.db") != "") != (node.Etcd != nil) {
			t.Errorf("%s has not got its own data", node.Host)
		}
		if want := node.Archive.Name + " is on the machine that calls itself " + node.Host + "\n"; !strings.Contains(string(out), want) {
			t.Errorf("no line %q in\n%s", want, out)
		}
		for _, step := range byHandSteps {
			script := own(step.name + ".sh")
			if (script != "") != step.runsOn(node) || exec.Command("bash", "-nc", script).Run() != nil {
				t.Errorf("%s of %s:\n%s", step.name, node.Host, script)
			}
		}
		if node.Etcd != nil && !strings.Contains(own("2-snapshot.sh"), "--name "+node.Etcd.Name+" ") {
			t.Errorf("%s would restore another member:\n%s", node.Host, own("2-snapshot.sh"))
		}
	}
	write(t, filepath.Join(saved.Dir, "restore-7-start.sh"), nil)
	if out, err := copyTo(); err == nil {
		t.Errorf("a damaged script is sent:\n%s", out)
	}
}

func TestTheDemosBackupIsSentToNoMachine(t *testing.T) {
	simulated := request(t)
	simulated.Simulated = true
	saved := take(t, simulated)
	shell := exec.Command("bash", "-c", "ssh() { echo connected; }; export -f ssh\n"+firstCommand(t, saved))
	shell.Dir = saved.Dir
	if out, err := shell.CombinedOutput(); err == nil || !strings.HasPrefix(string(out), "this backup is of a simulated cluster") {
		t.Errorf("%v:\n%s", err, out)
	}
}

// firstCommand returns the page's first block.
func firstCommand(t *testing.T, saved *cluster.Saved) string {
	t.Helper()
	if _, err := exec.LookPath("sha256sum"); err != nil {
		t.Skip(err)
	}
	_, block, _ := strings.Cut(textsBelow(saved.Dir)[filepath.Join(saved.Dir, byHandName)], "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	return block
}

// followStep runs the script of one step for a control plane with a stacked etcd. It finds no program, only the functions in standIns.
func followStep(t *testing.T, step, image string, runtime cluster.ContainerRuntime, standIns string) (string, error) {
	t.Helper()
	node := cluster.SavedNode{Name: "cp1", Host: "cp1", Etcd: &cluster.EtcdService{}, Images: map[cluster.Component]string{cluster.EtcdPod: image}}
	script := byHandTexts(t, []cluster.SavedNode{node}, &cluster.Host{Name: "cp1", Runtime: runtime})["restore-"+step+".sh"]
	output, err := exec.Command("bash", "-c", "PATH="+t.TempDir()+"\n"+standIns+"\n"+script).CombinedOutput()
	return string(output), err
}

func TestTheSnapshotIsRestoredByHandWithTheNodesOwnRuntime(t *testing.T) {
	const image, pinned = "registry.k8s.io/etcd:3.5.21-0", "docker.io/mirror/etcd@sha256:ab"
	containerd := cluster.ContainerRuntime{Endpoint: "unix:///run/k8s.sock", Snapshotter: "zfs", HostsDirs: "/a:/b"}
	for _, c := range []struct {
		runtime                    cluster.ContainerRuntime
		image, program, pull, runs string
	}{
		{cluster.ContainerRuntime{Endpoint: "unix:///run/cri-dockerd.sock"}, image, "docker", "pull " + image, image + " etcdutl snapshot restore"},
		{cluster.ContainerRuntime{Endpoint: "unix:///run/crio/crio.sock"}, image, "podman", "pull " + image, image + " etcdutl snapshot restore"},
		{
			containerd, "mirror/etcd:3.5@sha256:ab", "ctr",
			"-a /run/k8s.sock -n k8s.io images pull --local --snapshotter zfs --hosts-dir /a " + pinned, pinned + " restore etcdutl snapshot restore",
		},
	} {
		standIns := `rm() { :; }; systemctl() { :; }; grep() { [[ $(</dev/stdin) == *"${!#}"* ]]; }
` + c.program + `() { case $* in *inspect* | *exists*) return 1 ;; *' ls '*) ;; *--help) echo --local ;; *) echo "$*" ;; esac; }`
		output, err := followStep(t, "2-snapshot", c.image, c.runtime, standIns)
		if err != nil || !strings.Contains(output, c.pull+"\n") || !strings.Contains(output, c.runs) {
			t.Errorf("%s: %v\n%s", c.program, err, output)
		}
	}

	containerd.CRIOnlyRegistries = "*"
	output, err := followStep(t, "2-snapshot", image, containerd, `rm() { :; }; ctr() { echo "$*"; }`)
	if err == nil || strings.Contains(output, "images pull") {
		t.Errorf("ctr must not bypass containerd's mirrors: %v\n%s", err, output)
	}
}

func TestTheControlPlaneIsStoppedByHandWithoutCrictl(t *testing.T) {
	// Each component has one process, which only KILL ends, and one in the network of a guest cluster.
	const standIns = `systemctl() { echo "$*"; }; sleep() { :; }; readlink() { [[ $1 == *guest* ]] && echo other || echo own; }
kill() { echo "kill $*"; [ "$1" != -KILL ] || dead+=" $2"; }
`
	const pgrep = `pgrep() { name=${2#*\?}; name=${name%% *}; echo guest; [[ $dead == *$name* ]] || echo $name; }`
	output, err := followStep(t, "4-stop", "etcd:3", cluster.ContainerRuntime{}, standIns+pgrep)
	if err != nil || !strings.HasPrefix(output, "stop kubelet\n") || strings.Contains(output, "guest") ||
		!strings.Contains(output, "kill -KILL kube-apiserver\n") || !strings.HasSuffix(output, "kill -KILL etcd\n") {
		t.Errorf("%v:\n%s", err, output)
	}
	for what, functions := range map[string]string{"without pgrep": standIns, "with a process that stays": standIns + pgrep + "; kill() { :; }"} {
		if output, err := followStep(t, "4-stop", "etcd:3", cluster.ContainerRuntime{}, functions); err == nil {
			t.Errorf("%s, the control plane counts as stopped:\n%s", what, output)
		}
	}
}
