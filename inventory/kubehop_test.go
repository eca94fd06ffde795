package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const ownHeader = "apiVersion: kubehop/v1\nkind: Inventory\n"

const ownSample = ownHeader + `kubernetes: 1.30
defaults:
  user: ops
  port: 2222
  keyFile: /keys/cluster
  sudoPassword: s3cret
  jumps: [gate@203.0.113.1, {address: "2001:db8::1", port: 2200, password: s3cret}]
hosts:
- {name: cp1, address: 192.0.2.11, roles: [etcd, control-plane], password: s3cret}
- {name: w1, roles: worker, jumps: [], sshArgs: [-o, "ProxyCommand=nc $GATE '%h'"]}
- root@192.0.2.22:22
`

func TestOwnFormat(t *testing.T) {
	inv := loadText(t, ownSample)
	wantHosts(t, inv, "cp1 ops@192.0.2.11:2222 [control-plane etcd]", "w1 ops@w1:2222 [worker]", "192.0.2.22:22 root@192.0.2.22:22 []")
	cp1, w1 := inv.Hosts[0], inv.Hosts[1]
	wantEqual(t, "version", inv.Kubernetes, "1.30")
	wantEqual(t, "jumps", cp1.Jumps, []Login{{Address: "203.0.113.1", User: "gate"}, {Address: "2001:db8::1", Port: 2200, Password: NewSecret("s3cret")}})
	wantEqual(t, "jumps turned off", w1.Jumps, nil)
	wantEqual(t, "arguments", w1.SSHArgs, []string{"-o", "ProxyCommand=nc $GATE '%h'"})
	wantEqual(t, "sudo password", w1.SudoPassword.Reveal(), "s3cret")
}

func TestOwnFormatIsStrict(t *testing.T) {
	wantRefusals(t, map[string]string{
		"hosts:1: the file does not say what it is":          "hosts: [cp1]",
		`hosts:1: unknown apiVersion "kubehop/v2"`:           "apiVersion: kubehop/v2\nkind: Inventory",
		`hosts:3: the file has the unknown field "nodes"`:    ownHeader + "nodes: [cp1]",
		`hosts:3: a host has the unknown field "password"`:   ownHeader + "hosts: [{name: a, password:s3cret}]",
		"hosts:3: a host has an unknown field with no value": ownHeader + "hosts: [{name: a, password: my,s3cret}]",
		`hosts:3: unknown role "boss"`:                       ownHeader + "hosts: [{name: a, roles: [boss]}]",
		`hosts:3: local is "maybe"`:                          ownHeader + "hosts: [{name: a, local: maybe}]",
		"hosts:3: hosts is not a list":                       ownHeader + "hosts: {cp1: }",
		"hosts:3: a host has no address":                     ownHeader + "hosts: [{user: ops}]",
		`hosts:3: the name "a" is already used`:              ownHeader + "hosts: [{name: a}, {name: a, address: b}]",
		`hosts:3: the host name "a\x1b[2J"`:                  ownHeader + `hosts: [{name: "a\e[2J", address: b}]`,
	})
}

func written(t *testing.T, inv *Inventory) string {
	t.Helper()
	var text strings.Builder
	if err := inv.WriteYAML(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWhatIsWrittenLoadsAgain(t *testing.T) {
	for _, sample := range samples() {
		inv := loadText(t, sample)
		text := written(t, inv)
		again := loadText(t, text)
		wantEqual(t, inv.Format, written(t, again), text)
		for i, host := range inv.Hosts {
			wantEqual(t, inv.Format, fmt.Sprint(again.Hosts[i].Endpoint(), again.Hosts[i].Roles, len(again.Hosts[i].Jumps)),
				fmt.Sprint(host.Endpoint(), host.Roles, len(host.Jumps)))
		}
	}
}

func TestSharedSettingsAreWrittenOnceAndSecretsNever(t *testing.T) {
	secret := NewSecret("s3cret")
	host := func(name, address string, role Role) Host {
		return Host{
			Name: name, Roles: []Role{role}, SudoPassword: secret, SSHArgs: []string{"-o", "ProxyCommand=sshpass -p s3cret ssh gate"},
			Login: Login{Address: address, User: "ops", Password: secret, KeyText: secret}, Jumps: []Login{{Address: "gate", Password: secret}},
		}
	}
	inv := &Inventory{Hosts: []Host{host("cp1", "192.0.2.11", ControlPlane), host("007", "2001:db8::1", Worker)}}
	wantEqual(t, "file", written(t, inv), ownHeader+`defaults:
  user: ops
  jumps:
    - address: gate
hosts:
  - name: cp1
    address: 192.0.2.11
    roles: [control-plane]
  - name: "007"
    address: 2001:db8::1
    roles: [worker]
`)
}

func TestSecretsNeverPrint(t *testing.T) {
	inv := loadText(t, ownSample)
	asJSON, err := json.Marshal(inv)
	if dump := fmt.Sprintf("%v %+[1]v %#[1]v %s", *inv, asJSON); err != nil || strings.Contains(dump, "s3cret") {
		t.Errorf("got %s, %v", dump, err)
	}
}

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 json.RawMessage
	Const                string
	Enum                 []Role
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties *bool
	Definitions          map[string]*schema
}

func TestSchemaMatchesTheGoTypes(t *testing.T) {
	raw, err := os.ReadFile("../docs/inventory.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var root schema
	if err := json.Unmarshal(raw, &root); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "header", []string{root.Properties["apiVersion"].Const, root.Properties["kind"].Const}, []string{ownAPIVersion, ownKind})
	root.compare(t, "file", &root, reflect.TypeFor[ownFile]())
}

func (root *schema) compare(t *testing.T, path string, s *schema, goType reflect.Type) {
	if s.Ref != "" {
		s = root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]
	}
	names := map[reflect.Kind]string{reflect.String: "string", reflect.Int: "integer", reflect.Bool: "boolean",
		reflect.Slice: "array", reflect.Struct: "object"}
	if !strings.Contains(string(s.Type), names[goType.Kind()]) {
		t.Fatalf("%s: the schema says %s for a %s", path, s.Type, goType)
	}
	switch {
	case goType == reflect.TypeFor[Role]():
		wantEqual(t, path, s.Enum, []Role{ControlPlane, Worker, Etcd})
	case goType.Kind() == reflect.Slice:
		root.compare(t, path+"[]", s.Items, goType.Elem())
	case goType.Kind() == reflect.Struct:
		wantEqual(t, path+" allows other fields", s.AdditionalProperties, new(false))
		wantEqual(t, path, slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(fieldNames(goType))))
		root.compareFields(t, path, s, goType)
	}
}

func (root *schema) compareFields(t *testing.T, path string, s *schema, goType reflect.Type) {
	for f := range goType.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name == "" {
			root.compareFields(t, path, s, f.Type)
		} else if property := s.Properties[name]; property != nil {
			root.compare(t, path+"."+name, property, f.Type)
		}
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	manual, err := os.ReadFile("../docs/inventories.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)
	wantHosts(t, loadText(t, string(example[1])),
		"cp1 ops@192.0.2.11 [control-plane etcd]", "w1 ops@192.0.2.21:2222 [worker]", "192.0.2.22 root@192.0.2.22 []")
}
