package node

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// strictBench runs a probe's script on a file tree of its own, with stand-ins for the programs that are named.
func strictBench(t *testing.T, script string, files map[string]string) (records, error) {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	script = strings.NewReplacer("/etc/", root+"/etc/", "/var/lib/", root+"/var/lib/", "/run/", root+"/run/").Replace(strictFunctions + script)
	shell := exec.Command("sh", "-c", recordFunctions+script+"\nexit 0")
	shell.Env = []string{"PATH=" + root + "/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	output, err := shell.Output()
	if err != nil {
		t.Fatal(err)
	}
	found, err := parseRecords(string(output))
	if err != nil {
		t.Fatal(err)
	}
	return found, found.fault()
}

// failsOn is a program that fails when an argument holds the word, and is otherwise the real one.
func failsOn(t *testing.T, program, word, message string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatal(err)
	}
	return "#!/bin/sh\ncase \"$*\" in *" + word + "*) echo '" + program + ": " + message + "' >&2; exit 1 ;; esac\nexec " + path + ` "$@"`
}

func TestWhatAProbeCannotReadIsAnErrorAndNotAbsent(t *testing.T) {
	const survey = "pki=/etc/kubernetes/pki kubelet_config=/var/lib/kubelet/config.yaml\n" +
		"patches=/etc/kubernetes/patches etcd_data=/var/lib/etcd\n"
	inspect := "root=/var/lib/kubehop\nlock_is_live() { false; }\n" + inspectScript + inspectEtcdScript
	host := func() map[string]string {
		return map[string]string{
			"run/systemd/system/.keep": "", "bin/systemctl": "#!/bin/sh\n", "bin/kubelet": "#!/bin/sh\n", "bin/kubeadm": "#!/bin/sh\n",
			"var/lib/kubelet/config.yaml": "maxPods: 7\n", "var/lib/etcd/db": "data", "etc/kubernetes/pki/ca.crt": "",
			"etc/kubernetes/manifests/etcd.yaml": "", "etc/kubernetes/patches/etcd.yaml": "",
		}
	}
	if found, err := strictBench(t, survey+surveyScript, host()); err != nil || found.text("kubelet-config") != "maxPods: 7\n" {
		t.Fatalf("a sound host: %v, %q", err, found)
	}
	if found, err := strictBench(t, inspect, host()); err != nil || !found.has("manifest/etcd") || found.has("manifest/kube-scheduler") {
		t.Fatalf("a sound host: %v, %q", err, found)
	}
	const noBus = "#!/bin/sh\necho 'Input/output error' >&2; exit 1"
	for _, story := range []struct{ script, program, word string }{
		{survey + surveyScript, "systemctl", ""},
		{survey + surveyScript, "cat", "config.yaml"},
		{survey + surveyScript, "cat", "ca.crt"},
		{survey + surveyScript, "stat", "instance-config"},
		{survey + surveyScript, "ls", "manifests"},
		{survey + surveyScript, "df", "-Pk"},
		{survey + surveyScript, "du", "-sk"},
		{inspect, "systemctl", ""},
		{inspect, "cat", "etcd.yaml"},
		{inspect, "stat", "kube-apiserver.yaml"},
		{inspect, "ls", "patches"},
	} {
		files := host()
		if files["bin/systemctl"] = noBus; story.program != "systemctl" {
			files = host()
			files["bin/"+story.program] = failsOn(t, story.program, story.word, "Input/output error")
		}
		if _, err := strictBench(t, story.script, files); err == nil || !strings.Contains(err.Error(), "Input/output error") {
			t.Errorf("with %s %s failing: %v", story.program, story.word, err)
		}
	}
}

func TestTheSurveyItselfStaysOutOfHomeDirectories(t *testing.T) {
	if strings.Contains(surveyScript+strictFunctions, "/home") {
		t.Error("a hung mount there would lose the whole survey")
	}
}

func TestAnEtcdConfigurationThatCannotBeParsedIsAnError(t *testing.T) {
	if _, err := readEtcd(records{"args": "etcd --config-file=/etc/etcd.yaml", "config": "data-dir: ["}); err == nil {
		t.Error("it was read as empty")
	}
}

func TestAMissingFileIsAbsentHoweverStatWordsIt(t *testing.T) {
	for message, absent := range map[string]bool{
		"stat: cannot stat 'x': No such file or directory (os error 2)": true,
		"stat: cannot stat 'x': Not a directory (os error 20)":          true,
		"/usr/bin/stat: cannot stat 'x': Stale file handle":             false,
	} {
		stat := map[string]string{"bin/stat": "#!/bin/sh\necho \"" + message + "\" >&2; exit 1"}
		if found, err := strictBench(t, "put_file x /etc/x", stat); (err == nil) != absent || found.has("x") {
			t.Errorf("%s: got %v", message, err)
		}
	}
}
