package inventory

import (
	"strings"
	"testing"
)

func TestParseLogin(t *testing.T) {
	for text, want := range map[string]Login{
		"cp1":                      {Address: "cp1"},
		"ops@192.0.2.1:2222":       {Address: "192.0.2.1", User: "ops", Port: 2222},
		"ssh://ops@cp1":            {Address: "cp1", User: "ops"},
		"ops@corp.example@cp1":     {Address: "cp1", User: "ops@corp.example"},
		`CORP\ops@cp1`:             {Address: "cp1", User: `CORP\ops`},
		"2001:db8::1":              {Address: "2001:db8::1"},
		"[2001:db8::1]":            {Address: "2001:db8::1"},
		"ops@[fe80::1%eth0]:22":    {Address: "fe80::1%eth0", User: "ops", Port: 22},
		"ip-10-0-0-1.ec2.internal": {Address: "ip-10-0-0-1.ec2.internal"},
		"10.0.0.1.nip.io":          {Address: "10.0.0.1.nip.io"},
		"k8s_node_1":               {Address: "k8s_node_1"},
	} {
		got, err := ParseLogin(text)
		wantEqual(t, text, err, nil)
		wantEqual(t, text, got, want)
	}
}

func TestParseLoginRefusesPlaceholdersAndOptions(t *testing.T) {
	for _, text := range []string{
		"", "@cp1", "ops@", "cp1:", "cp1:0", "cp1:65536", "cp1:ssh", "[2001:db8::1", "ops:s3cret@cp1", "two words",
		"-oProxyCommand=x", "-l@cp1", "$(id)@cp1", "cp1;id", "fe80::1%$(id)",
		"0.0.0.0", "192.0.2.300", "192.0.2", "10.xxx", "192.168.1.X", "a.a.a.a", "xxx", "MASTER_IP", "worker-ip-1", "your-server",
	} {
		if login, err := ParseLogin(text); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %+v, %v", text, login, err)
		}
	}
}
