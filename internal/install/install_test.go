package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kubehop/kubehop/internal/cluster"
)

const nasty = "a b'\"$(reboot)`reboot`;\\\n\x01é*"

func sh(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("sh", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestQuotedTextStaysText(t *testing.T) {
	for _, text := range []string{"", "plain", "~", "a=b", "it's $HOME", nasty} {
		var header variables
		header.set("value", text)
		if got := sh(t, string(header)+`printf %s "$value"`); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
		// A shell expands more in an argument than in an assignment.
		if got := sh(t, "printf %s "+shellescape.Quote(text)); got != text {
			t.Errorf("as an argument: got %q, want %q", got, text)
		}
	}
}

func TestEveryScriptIsPOSIXShellWhateverItsValues(t *testing.T) {
	var steps []cluster.Step
	for _, kind := range []cluster.StepKind{cluster.StepStage, cluster.StepValidateFlags, cluster.StepUpgradeApply, cluster.StepUpgradeNode, cluster.StepKubelet, cluster.StepRecover, cluster.StepRepositoryKey, cluster.StepMoveSource} {
		for _, method := range []cluster.Method{cluster.Apt, cluster.DNF, cluster.Yum, cluster.Zypper, cluster.Binaries} {
			steps = append(steps, cluster.Step{
				Kind: kind, ImageRepository: nasty, BinarySource: nasty, KubeadmFlags: []string{nasty},
				Install: cluster.Install{Method: method, Dir: nasty, SourceFile: nasty, Arch: nasty},
				Source:  cluster.Source{MoveTo: nasty, Mirror: nasty, Key: nasty, Fingerprint: nasty, Keyring: nasty},
			})
		}
	}
	for _, kind := range []cluster.RepairKind{cluster.WriteFile, cluster.MoveAside, cluster.RenewCertificates} {
		steps = append(steps, cluster.Step{Kind: cluster.StepRepair, Repair: &cluster.Repair{Kind: kind, Path: nasty, After: "s3cret"}})
	}
	for _, kind := range []cluster.StepKind{
		cluster.StepRestartKubelet, cluster.StepReboot, cluster.StepStageEtcd, cluster.StepEtcd, cluster.StepHook,
		cluster.StepRestorePrepare, cluster.StepRestoreKubelet, cluster.StepRestoreStop, cluster.StepRestoreData, cluster.StepRestoreStart,
	} {
		steps = append(steps, cluster.Step{
			Kind: kind, Install: cluster.Install{Method: cluster.Apt}, Environment: []string{"A=" + nasty},
			Hook:    &cluster.Hook{OnNode: true, Run: "s3cret"},
			Etcd:    &cluster.EtcdService{Name: nasty, Unit: nasty, Path: nasty, DataDir: nasty, PeerURL: nasty},
			Restore: &cluster.Restore{Label: nasty, Peers: nasty, AddonImages: []string{nasty}},
		})
	}
	for _, step := range steps {
		script := Script(step)
		parsed, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), string(step.Kind))
		if err != nil || !strings.HasPrefix(script, "set -eu\n") || strings.Contains(script, "s3cret") {
			t.Fatalf("%v\n%s", err, script)
		}
		for node := range syntax.Preorder(parsed) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "reboot" {
				t.Errorf("%s runs a value", step.Kind)
			}
		}
	}
}

func TestAVendorBuildReachesKubeadm(t *testing.T) {
	script := Script(cluster.Step{Kind: cluster.StepUpgradeApply, Version: cluster.VersionOf("v1.26.8_vmware.1"), Install: cluster.Install{Method: cluster.Binaries}})
	if want := "set -- upgrade apply v1.26.8+vmware.1 --yes\n"; !strings.Contains(script, want) {
		t.Errorf("%q is missing from\n%s", want, script)
	}
}

func TestTheAptSourceMovesToTheNextMinor(t *testing.T) {
	const key = "[signed-by=/etc/apt/keyrings/k.gpg]"
	for _, test := range []struct{ file, before, private, after string }{
		{
			"kubernetes.list",
			"# deb https://pkgs.k8s.io/core:/stable:/v1.20/deb/ /\ndeb " + key + " https://pkgs.k8s.io/core:/stable:/v1.32/deb/ /\ndeb https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.32/deb/ /\n",
			"deb " + key + " https://pkgs.k8s.io/core:/stable:/v1.33/deb/ /\n",
			"# deb https://pkgs.k8s.io/core:/stable:/v1.20/deb/ /\ndeb " + key + " https://pkgs.k8s.io/core:/stable:/v1.33/deb/ /\ndeb https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.32/deb/ /\n",
		},
		{
			"all.sources",
			"Types: deb\nURIs: https://deb.example.com/debian\n\nTypes: deb\nURIs: https://mirror.example.com/kubernetes-new/core/stable/v1.32/deb/\nSuites: /\n",
			"Types: deb\nURIs: https://mirror.example.com/kubernetes-new/core/stable/v1.33/deb/\nSuites: /\n\n",
			"Types: deb\nURIs: https://deb.example.com/debian\n\nTypes: deb\nURIs: https://mirror.example.com/kubernetes-new/core/stable/v1.33/deb/\nSuites: /\n",
		},
		{
			"nexus.list",
			"deb https://nexus.example.com/repository/k8s/v1.32/deb /\ndeb https://example.com/other/v1.5/deb /\n",
			"deb https://nexus.example.com/repository/k8s/v1.33/deb /\n",
			"deb https://nexus.example.com/repository/k8s/v1.33/deb /\ndeb https://example.com/other/v1.5/deb /\n",
		},
		{"flat.list", "deb https://example.com/kubernetes all main\n", "deb https://example.com/kubernetes all main\n", "deb https://example.com/kubernetes all main\n"},
	} {
		path := filepath.Join(t.TempDir(), test.file)
		if err := os.WriteFile(path, []byte(test.before), 0o600); err != nil {
			t.Fatal(err)
		}
		functions := withMethod("", cluster.Step{Install: cluster.Install{Method: cluster.Apt, SourceFile: path}})
		if got := sh(t, functions+"source_for 33"); got != test.private {
			t.Errorf("%s, the private list:\n%s", test.file, got)
		}
		if got := sh(t, functions+`retarget 33 <"$source_file"`); got != test.after {
			t.Errorf("%s, the node's own:\n%s", test.file, got)
		}
	}
}

func TestMendKnowsADamagedFile(t *testing.T) {
	const manifest, certificate = "kind: Pod\nspec: {}\nstatus: {}\n", "-----BEGIN X-----\nabc\n-----END X-----\n"
	for _, test := range []struct{ before, now, want string }{
		{manifest, "kind: Pod\nspec: {new: 1}\nstatus: {}\n", "whole"},
		{manifest, "", "damaged"},
		{manifest, "kind: Pod\n", "damaged"},
		{manifest, "kind: Pod\nspec: {}\nstatus: {}\n\x00\x00", "damaged"},
		{certificate, "-----BEGIN X-----\nab\n", "damaged"},
		{"A=1\nB=2\n", "A=1\nB", "damaged"},
		{"A=1\n", "A=2\n", "whole"},
		{"", "", "whole"},
	} {
		before, now := filepath.Join(t.TempDir(), "before"), filepath.Join(t.TempDir(), "now")
		if os.WriteFile(before, []byte(test.before), 0o600) != nil || os.WriteFile(now, []byte(test.now), 0o600) != nil {
			t.Fatal("cannot write the files")
		}
		if got := sh(t, render("", "common", "mend")+"damaged "+shellescape.QuoteCommand([]string{now, before})+" && printf damaged || printf whole"); got != test.want {
			t.Errorf("%q after %q is taken for %s", test.now, test.before, got)
		}
	}
}

func TestKubeadmGetsTheProxiesOfTheManifest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kube-apiserver.yaml")
	if err := os.WriteFile(path, []byte(`spec:
  containers:
  - env:
    - name: GOGC
      value: "50"
    - name: https_proxy
      value: http://proxy:3128
    - name: NO_PROXY
      value: localhost, 10.0.0.0/8,
        .svc
    image: kube-apiserver
`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := sh(t, render("", "proxies")+"proxies_in "+shellescape.Quote(path)); got != "https_proxy=http://proxy:3128\nNO_PROXY=localhost, 10.0.0.0/8, .svc\n" {
		t.Error(got)
	}
}

func TestOnlyAssignmentsOfProxiesAreTakenFromTheEnvironmentFile(t *testing.T) {
	const file = "#http_proxy=old\n# export ftp_proxy=old\nPATH=/nowhere\nall_proxy\n  https_proxy='http://u:a=b@proxy'\nexport NO_PROXY=\"a, b\"\nno_proxy=last"
	script := render("", "common") + "unset $(env | grep -io '^[a-z_]*_proxy') none\n" +
		"printf %s " + shellescape.Quote(file) + " | { take_proxies; env | grep -i _proxy= | sort; }"
	if got, want := sh(t, script), "NO_PROXY=a, b\nhttps_proxy=http://u:a=b@proxy\nno_proxy=last\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARollbackStopsEarlyOnAMemberWithoutPgrep(t *testing.T) {
	script := render("member=cp1\n", "common", "components") + "PATH=/nowhere\n" + strings.TrimPrefix(render("", "restore-prepare"), "set -eu\n")
	output, err := exec.Command("sh", "-c", script).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "install procps") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestTheRuntimeHasADefaultSocket(t *testing.T) {
	if got := sh(t, render("", "common")+"kubelet_args() { :; }; endpoint=$(runtime_endpoint); echo $endpoint"); !strings.HasPrefix(got, "unix:///") {
		t.Error(got)
	}
}

func TestOldCoreutilsFlushEverything(t *testing.T) {
	const oldSync = `sync() { [ $# = 0 ] && echo everything; }` + "\n"
	if got := sh(t, render("", "common")+oldSync+"flush_under /var/lib/etcd"); got != "everything\n" {
		t.Errorf("got %q", got)
	}
}
