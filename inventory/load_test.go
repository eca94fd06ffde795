package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubehop/kubehop/internal/cluster"
)

// files maps paths to their content.
type files map[string]string

// create writes the files into a new working directory, away from the user's own ansible.cfg.
func (f files) create(t testing.TB) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("HOME", "/home/operator")
	t.Setenv("ANSIBLE_CONFIG", "")
	for path, content := range f {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func (f files) load(t testing.TB, path string) *Inventory {
	t.Helper()
	f.create(t)
	inv, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func loadText(t *testing.T, text string) *Inventory {
	t.Helper()
	return files{"hosts": text}.load(t, "hosts")
}

// wantHosts compares hosts as "NAME LOGIN [ROLES]".
func wantHosts(t *testing.T, inv *Inventory, want ...string) {
	t.Helper()
	var got []string
	for _, host := range inv.Hosts {
		got = append(got, fmt.Sprintf("%s %s %v", host.Name, host.Endpoint(), host.Roles))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got hosts\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// wantWarnings wants one warning for each text, starting with it.
func wantWarnings(t *testing.T, inv *Inventory, want ...string) {
	t.Helper()
	if !slices.EqualFunc(inv.Warnings, want, strings.HasPrefix) {
		t.Errorf("got warnings %q, want %q", inv.Warnings, want)
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func wantProblem(t *testing.T, err error, start string) {
	t.Helper()
	problem, ok := errors.AsType[*cluster.Problem](err)
	if !ok || problem.Outcome != cluster.BadInput || problem.Fix == "" || !strings.HasPrefix(err.Error(), start) {
		t.Errorf("got %v\nwant bad input, with a fix, that starts %q", err, start)
	} else if strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a password is shown: %v", err)
	}
}

// wantRefusals loads each text as the file "hosts", and wants an error that starts with its key.
func wantRefusals(t *testing.T, cases map[string]string) {
	t.Helper()
	for want, text := range cases {
		files{"hosts": text}.create(t)
		_, err := Load("hosts")
		wantProblem(t, err, want)
	}
}

func samples() []string {
	return []string{ownSample, iniSample, yamlSample, listSample, kubeKeySample, kubeKeyV4Sample, kubeOneSample, furyctlSample}
}

func TestFilesAsPeopleSaveThemGiveTheSameHosts(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return saved
		}
	}
	editors := map[string]func(string) string{
		"BOM":              func(text string) string { return "\ufeff" + text },
		"UTF-16 LE":        utf16(unicode.LittleEndian),
		"UTF-16 BE":        utf16(unicode.BigEndian),
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"trailing spaces":  strings.NewReplacer("\n", "  \n").Replace,
		"no final newline": strings.TrimSpace,
		"Latin-1 comment":  func(text string) string { return text + "# caf\xe9\n" },
		"letter case":      strings.NewReplacer("hosts", "Hosts", "ansible_host", "ANSIBLE_HOST", "kind", "Kind", "address:", "Address:").Replace,
		"quoted port":      strings.NewReplacer(": 2222", `: "2222"`, "=2222", `="2222"`).Replace,
	}
	for _, sample := range samples() {
		want := loadText(t, sample)
		for name, save := range editors {
			wantEqual(t, want.Format+", "+name, loadText(t, save(sample)), want)
		}
	}
}

func TestWrongFilesAreNamed(t *testing.T) {
	wantRefusals(t, map[string]string{
		"hosts: no hosts are listed":                        "# nothing yet\n",
		"hosts: not a text file":                            "\x7fELF\x00\x00",
		"hosts: not an inventory":                           "- hosts: all\n  roles: [kubeadm]\n",
		"hosts: the whole file is encrypted":                "$ANSIBLE_VAULT;1.1;AES256\n6162\n",
		"hosts:1: this is the settings of an inventory":     "plugin: amazon.aws.aws_ec2\n",
		`hosts:2: kind "Config" with apiVersion "v1"`:       "apiVersion: v1\nkind: Config\n",
		"hosts:1: a Markdown code fence":                    "```yaml\n" + ownSample + "```\n",
		"hosts:1: a comment that starts with //":            "// hosts\n" + listSample,
		"hosts:2: a no-break space":                         "all:\n\u00a0\u00a0hosts: {cp1: }\n",
		"hosts:3: not valid YAML: the line is indented":     "all:\n  hosts:\n\tcp1:\n",
		"hosts:3: not valid YAML: a value starts with *":    "all:\n  vars:\n    ansible_password: *s3cret\n",
		"hosts:3: a second inventory follows the one at li": "all: {hosts: {a: }}\n---\nall: {hosts: {b: }}\n",
	})
	_, err := Load("absent.yaml")
	wantProblem(t, err, "absent.yaml: no such file")
	wantEqual(t, "is ErrNotExist", errors.Is(err, fs.ErrNotExist), true)
}

func TestAnInventoryScriptIsNeverRun(t *testing.T) {
	files{"hosts": "#!/bin/sh\ntouch ran\n"}.create(t)
	if err := os.Chmod("hosts", 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := Load("hosts")
	wantProblem(t, err, "hosts: this is a program")
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the script ran")
	}
}

func TestAMachineIsItsAddressAndPort(t *testing.T) {
	inv := loadText(t, `[masters]
cp1 ansible_host=192.0.2.1
[workers]
w1 ansible_host=192.0.2.1 ansible_port=2201
[etcd]
etcd1 ansible_host=192.0.2.1 ansible_port=22
`)
	wantHosts(t, inv, "cp1 192.0.2.1 [control-plane etcd]", "w1 192.0.2.1:2201 [worker]")
	wantWarnings(t, inv, "hosts:6: etcd1 has the address and port of cp1")
}

func TestLimitsRefuseAtOnce(t *testing.T) {
	var aliases, nested strings.Builder
	aliases.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := range 12 {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for i := range maxGroupDepth + 1 {
		fmt.Fprintf(&nested, "[g%d:children]\ng%d\n", i, i+1)
	}
	wantRefusals(t, map[string]string{
		`hosts:1: in "n[0:50000]", the range gives more than the limit`:                "n[0:50000]",
		`hosts:1: in "n[1:999]-[1:999]", the range gives more than the limit`:          "n[1:999]-[1:999]",
		`hosts:1: in "n[1:99999999999999999999]", the range gives more than the limit`: "n[1:99999999999999999999]",
		"hosts:2: more than the limit of 50000 hosts":                                  "a[1:30000]\nb[1:30000]",
		"hosts:1001: more than the limit of 1000000 group memberships":                 strings.Repeat("a[1:1000]\n", 1001),
		"hosts:7: more than the limit of 2000000 YAML values":                          aliases.String(),
		"hosts: more than the limit of 2000000 YAML values":                            "all: [" + strings.Repeat("a,", maxYAMLValues) + "]",
		"hosts:1: the address is longer than the limit":                                "a ansible_host=" + strings.Repeat("a", maxValueBytes+1),
		"hosts:1: an alias contains itself":                                            "all: &all {children: {again: *all}}",
		"hosts:198: groups are nested deeper than the limit":                           nested.String(),
	})
	wantProblem(t, loadText(t, "a ansible_ssh_args='"+strings.Repeat("-4 ", maxSSHArgs+1)+"'").Hosts[0].Unknown, "hosts:1: more than the limit of 100 ssh")
	if err := os.Truncate("hosts", maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Load("hosts"); cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), "hosts is larger than the limit") {
		t.Errorf("a huge file: got %v", err)
	}
}

func BenchmarkLoad5000Hosts(b *testing.B) {
	lines := func(format string) string {
		var text strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&text, format+"\n", fmt.Sprintf("node%d", i), fmt.Sprintf("10.0.%d.%d", i/250, i%250+1))
		}
		return text.String()
	}
	for _, sample := range []struct{ name, text string }{
		{"kubehop", "apiVersion: kubehop/v1\nkind: Inventory\nhosts:\n" + lines("- {name: %s, address: %s, user: ops, roles: [worker]}")},
		{"ansible-ini", "[kube_node]\n" + lines("%s ansible_host=%s ip=%[2]s ansible_user=ops") + "[kube_control_plane]\nnode[0:2]\n"},
		{"ansible-yaml", "masters: {hosts: node0}\nworkers:\n  hosts:\n" + lines("    %s:\n      ansible_host: %s\n      ansible_user: ops")},
		{"kubekey", kubeKeyHeader + "  hosts:\n" + lines("  - {name: %s, address: %s, password: x}") +
			"  roleGroups: {master: [node0], worker: ['node[1:4999]']}\n"},
	} {
		b.Run(sample.name, func(b *testing.B) {
			files{"hosts": sample.text}.create(b)
			for b.Loop() {
				if inv, err := Load("hosts"); err != nil || len(inv.Hosts) != 5000 {
					b.Fatal("did not load 5000 hosts: ", err)
				}
			}
		})
	}
}
