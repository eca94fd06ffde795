package remote

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestOnlyConfigurationIsTakenFromSSHArguments(t *testing.T) {
	got := must(parseSSHArgs([]string{
		"-C", "-4qp2222", "-E", "log", "-o", "ProxyCommand ssh -W %h:%p a=b", "-oUser = ops", "-F", "my config", "-i", "my key", "-J", "a,b",
	}))
	want := sshArgs{"my config", []sshOption{
		{"addressfamily", "inet"}, {"port", "2222"}, {"proxycommand", "ssh -W %h:%p a=b"}, {"user", "ops"},
		{"identityfile", `"my key"`}, {"proxyjump", "a,b"},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
	_, err := parseSSHArgs([]string{"-C", "reboot"})
	wantError(t, err, `"reboot" is not an option`)
	_, err = parseSSHArgs([]string{"-o"})
	wantError(t, err, "-o has no value")
}

func TestJumpSyntax(t *testing.T) {
	var got []string
	for _, jump := range must(parseJumps("gate, me@corp@inner:2222,ssh://ops@[::1]:22,[::1],::1,bastion_ip")) {
		got = append(got, fmt.Sprint(jump.User, "|", jump.Address, "|", jump.Port))
	}
	if want := "[|gate|0 me@corp|inner|2222 ops|::1|22 |::1|0 |::1|0 |bastion_ip|0]"; fmt.Sprint(got) != want {
		t.Fatalf("got %v", got)
	}
	for _, bad := range []string{"a,,b", "gate:0", "gate:70000", "ops@", "-oX", "a;b"} {
		_, err := parseJumps(bad)
		wantError(t, err, "cannot read the jump host")
	}
	_, err := parseJumps("ops:s3cret@gate:0")
	wantError(t, err, "a password cannot be part")
	if strings.Contains(err.Error(), "s3cret") {
		t.Error(err)
	}
}
