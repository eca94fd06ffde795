package inventory

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/textfile"
)

const (
	ownFormat     = "kubehop-v1"
	ownAPIVersion = "kubehop/v1"
	ownKind       = "Inventory"
)

// The own* types define kubehop's format: they are what is written, and their fields are the only ones read.
type ownFile struct {
	APIVersion   string    `yaml:"apiVersion"`
	Kind         string    `yaml:"kind"`
	Kubernetes   string    `yaml:"kubernetes,omitempty"`
	Distribution string    `yaml:"distribution,omitempty"`
	Defaults     ownAccess `yaml:"defaults,omitempty"`
	Hosts        []ownHost `yaml:"hosts"`
}

type ownHost struct {
	Name    string    `yaml:"name,omitempty"`
	Address string    `yaml:"address,omitempty"`
	Roles   []Role    `yaml:"roles,omitempty,flow"`
	Local   bool      `yaml:"local,omitempty"`
	HostKey string    `yaml:"hostKey,omitempty"`
	Access  ownAccess `yaml:",inline"`
}

type ownAccess struct {
	Login        ownLogin  `yaml:",inline"`
	SudoPassword string    `yaml:"sudoPassword,omitempty"`
	Jumps        []ownJump `yaml:"jumps,omitempty"`
	SSHArgs      []string  `yaml:"sshArgs,omitempty,flow"`
}

type ownJump struct {
	Address string   `yaml:"address"`
	HostKey string   `yaml:"hostKey,omitempty"`
	Login   ownLogin `yaml:",inline"`
}

type ownLogin struct {
	User        string `yaml:"user,omitempty"`
	Port        int    `yaml:"port,omitempty"`
	KeyFile     string `yaml:"keyFile,omitempty"`
	CertFile    string `yaml:"certFile,omitempty"`
	AgentSocket string `yaml:"agentSocket,omitempty"`
	Password    string `yaml:"password,omitempty"`
}

// looksLikeOwn also accepts a file whose header was forgotten, so that readOwn can say what is missing.
func looksLikeOwn(document *value) bool {
	return strings.HasPrefix(document.get("apiVersion").lowerWord(), "kubehop") && document.get("hosts") != nil ||
		declares(document, "kubehop", ownKind) ||
		document.get("apiVersion") == nil && document.get("kind") == nil && document.get("hosts").is(list)
}

func readOwn(r *reader, document *value) error {
	r.Format = ownFormat
	if !declares(document, "kubehop/", ownKind) {
		return document.fault("start the file with `apiVersion: "+ownAPIVersion+"` and `kind: "+ownKind+"`", "the file does not say what it is")
	}
	if version := document.get("apiVersion"); version.lowerWord() != ownAPIVersion {
		return version.fault("use a newer kubehop; this one reads "+ownAPIVersion, "unknown apiVersion %.60q", version.word())
	}
	defaults := document.get("defaults")
	if err := checkFields[ownFile](document, "the file"); err != nil {
		return err
	}
	if err := checkFields[ownAccess](defaults, "defaults"); err != nil {
		return err
	}
	r.Kubernetes, r.Distribution = document.get("kubernetes").word(), document.get("distribution").word()
	hosts, err := document.get("hosts").elements("hosts")
	if err != nil {
		return err
	}
	for _, host := range hosts {
		d, err := ownDraft(asMap(host), defaults)
		if err != nil {
			return err
		}
		r.drafts = append(r.drafts, d)
	}
	return nil
}

// asMap reads the short form of a host, [USER@]HOST[:PORT], as a map with that address.
func asMap(host *value) *value {
	if !host.is(scalar) {
		return host
	}
	long := &value{place: host.place, shape: mapping}
	long.set(host.place, "address", host)
	return long
}

func ownDraft(host, defaults *value) (*draft, error) {
	if err := checkFields[ownHost](host, "a host"); err != nil {
		return nil, err
	}
	d := &draft{place: host.place, name: host.get("name").word(), loginDraft: ownLoginDraft(host, defaults)}
	d.address = firstGiven(d.address, host.get("name"))
	d.sudoPassword = inherited(host, defaults, "sudoPassword")
	switch local := host.get("local"); local.lowerWord() {
	case "true", "yes":
		d.local = true
	case "false", "no", "":
	default:
		return nil, local.fault("write true or false", "local is %.60q", local.word())
	}
	roles, err := host.get("roles").elements("roles")
	if err != nil {
		return nil, err
	}
	for _, name := range roles {
		role := roleNamed(name.word())
		if role == "" {
			return nil, name.fault("use control-plane, worker or etcd", "unknown role %.60q", name.word())
		}
		d.addRole(role)
	}
	return d, d.readOwnRoute(inherited(host, defaults, "jumps"), inherited(host, defaults, "sshArgs"))
}

func (d *draft) readOwnRoute(jumpList, argList *value) error {
	jumps, err := jumpList.elements("jumps")
	if err != nil {
		return err
	}
	for _, jump := range jumps {
		jump = asMap(jump)
		if err := checkFields[ownJump](jump, "a jump host"); err != nil {
			return err
		}
		d.jumps = append(d.jumps, ownLoginDraft(jump, nil))
	}
	d.sshArgs = []*value{argList}
	return nil
}

func ownLoginDraft(host, defaults *value) loginDraft {
	get := func(name string) *value { return inherited(host, defaults, name) }
	login := loginDraft{
		address: host.get("address"), port: get("port"), user: get("user"), password: get("password"), hostKey: host.get("hostKey"),
		keyFile: besideFile(get("keyFile")), certFile: besideFile(get("certFile")), agentSocket: besideFile(get("agentSocket")),
	}
	// A user or port within the address is the host's own, and so beats the defaults.
	short, _ := checkedLogin(login.address.word())
	if short.User != "" {
		login.user = host.get("user")
	}
	if short.Port != 0 {
		login.port = host.get("port")
	}
	return login
}

func inherited(host, defaults *value, name string) *value {
	return cmp.Or(host.get(name), defaults.get(name))
}

// checkFields refuses fields that T does not have: a misspelt one would otherwise be dropped in silence.
func checkFields[T any](v *value, what string) error {
	fields, err := v.entries(what)
	if err != nil {
		return err
	}
	known := fieldNames(reflect.TypeFor[T]())
	spellings := map[string]field{}
	for _, f := range fields {
		if !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, f.name) }) {
			// Without a space after its colon, a password is part of the field's name.
			name, _, noSpace := strings.Cut(f.name, ":")
			if !noSpace && f.value.absent() {
				return f.fault("remove it, or put quotes around a value with a comma", "%s has an unknown field with no value", what)
			}
			return f.fault("use one of "+strings.Join(known, ", ")+", each followed by a colon and a space", "%s has the unknown field %.60q", what, name)
		}
		// A key that is spelt alike has been refused already, unless it overrides one that was merged in.
		if first, seen := spellings[strings.ToLower(f.name)]; seen && first.name != f.name {
			return f.repeated(&textfile.RepeatedKeyError{Line: f.line, First: first.line, Key: f.name})
		}
		spellings[strings.ToLower(f.name)] = f
	}
	return nil
}

func fieldNames(t reflect.Type) []string {
	var names []string
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" {
			names = append(names, name)
		} else {
			names = append(names, fieldNames(f.Type)...)
		}
	}
	return names
}
