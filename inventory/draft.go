package inventory

import (
	"cmp"
	"slices"
	"strings"
)

// draft is a host as a file describes it. Every format fills in drafts, and the same rules turn them into hosts.
type draft struct {
	place
	name  string
	roles []Role
	loginDraft
	sudoPassword *value
	jumps        []loginDraft
	sshArgs      []*value // each is a list of words, or a line to split
	local        bool
	defaultUser  string
	// unusable is an error that no flag can work around.
	unusable error
}

type loginDraft struct {
	address, port, user, password                    *value
	keyFile, keyText, certFile, agentSocket, hostKey *value
}

func (d *draft) addRole(role Role) {
	if !slices.Contains(d.roles, role) {
		d.roles = append(d.roles, role)
	}
}

func hasRole(drafts []*draft, role Role) bool {
	return slices.ContainsFunc(drafts, func(d *draft) bool { return slices.Contains(d.roles, role) })
}

func (d *draft) host() Host {
	host := Host{Name: d.name, Roles: sortedRoles(d.roles), Local: d.local, SudoPassword: secretOf(d.sudoPassword)}
	if d.local {
		host.Address = cmp.Or(d.address.word(), "localhost")
		host.User = d.user.word()
	} else {
		host.Login, host.unknowns = d.login(d.place)
		host.Jumps, host.SSHArgs, host.unknowns.route = d.route()
		if host.User == "" && host.unknowns.user == nil && d.defaultUser != "" {
			host.User, host.UserImplied = d.defaultUser, true
		}
	}
	if host.Name == "" {
		host.Name, host.NameImplied = Login{Address: host.Address, Port: host.Port}.Endpoint(), true
	}
	host.unknowns.other = cmp.Or(d.unusable, host.unknowns.other)
	host.Unknown = host.unknowns.first()
	return host
}

func (d *draft) route() (jumps []Login, args []string, err error) {
	for _, jump := range d.jumps {
		login, unknown := jump.login(d.place)
		if err := unknown.first(); err != nil {
			return nil, nil, err
		}
		jumps = append(jumps, login)
	}
	for _, v := range d.sshArgs {
		words, err := sshWords(v)
		if err != nil {
			return nil, nil, err
		}
		args = append(args, words...)
		if len(args) > maxSSHArgs {
			return nil, nil, v.fault("move them into a file, and name it with -F", "more than the limit of %d ssh arguments", maxSSHArgs)
		}
	}
	return jumps, args, nil
}

func sshWords(v *value) (words []string, err error) {
	const what = "ssh argument"
	if v.is(list) {
		for _, item := range v.items {
			word, err := item.read(what)
			if err != nil {
				return nil, err
			}
			words = append(words, word)
		}
		return words, nil
	}
	line, err := v.read(what)
	if err != nil {
		return nil, err
	}
	if words, _, err = splitWords(line, false); err != nil {
		return nil, v.fault("close the quote", "in the ssh arguments, %v", err)
	}
	return words, nil
}

func (d loginDraft) login(owner place) (login Login, unknown unknowns) {
	text := func(v *value, what string, fault *error) string {
		text, err := v.read(what)
		*fault = cmp.Or(*fault, err)
		return text
	}
	var err error
	if !d.address.given() {
		unknown.address = owner.fault("add its address; after each colon YAML needs a space", "a host has no address")
	} else if address := text(d.address, "address", &unknown.address); unknown.address == nil {
		if login, err = checkedLogin(address); err != nil {
			login, unknown.address = Login{}, d.address.fault("write the machine's real address", "%v", err)
		}
	}
	if port := text(d.port, "port", &unknown.other); port != "" {
		if login.Port, err = parsePort(port); err != nil {
			unknown.address = cmp.Or[error](unknown.address, d.port.fault("write the port of the SSH server, usually 22", "%v", err))
		}
	}
	if user := text(d.user, "user", &unknown.user); user != "" {
		if err := checkUser(user); err != nil {
			unknown.user = d.user.fault("write the real user, or pass --user", "%v", err)
		} else {
			login.User = user
		}
	}
	login.Password = secretOf(d.password)
	login.KeyFile = expandHome(text(d.keyFile, "key file", &unknown.key))
	login.CertFile = expandHome(text(d.certFile, "certificate file", &unknown.key))
	login.AgentSocket = expandHome(text(d.agentSocket, "agent socket", &unknown.key))
	login.HostKey = text(d.hostKey, "host key", &unknown.other)
	if key := text(d.keyText, "private key", &unknown.key); key != "" {
		login.KeyText = NewSecret(key + "\n")
	}
	return login, unknown
}

// secretOf keeps blanks, which may belong to a password. One that cannot be read is sealed, and asked for when needed.
func secretOf(v *value) Secret {
	if v.absent() {
		return Secret{}
	}
	if _, err := v.read("password"); err != nil {
		return Secret{origin: v.String()}
	}
	return NewSecret(strings.TrimSuffix(v.text, "\n"))
}

// sortedRoles returns each role once, and drops what is no role.
func sortedRoles(roles []Role) []Role {
	return slices.DeleteFunc([]Role{ControlPlane, Worker, Etcd}, func(role Role) bool { return !slices.Contains(roles, role) })
}
