package inventory

import (
	"net"
	"slices"
	"strings"
)

type kubeKeyV4Host struct {
	draft
	own  *value
	vars layers // of spec.vars and the groups that list the host
}

type kubeKeyV4 struct {
	groups   *value
	byName   map[string]*kubeKeyV4Host
	hosts    []*kubeKeyV4Host
	specVars *value
}

func readKubeKeyV4(r *reader, document *value) error {
	r.Format = "kubekey-v4-inventory"
	spec, err := specOf(document)
	if err != nil {
		return err
	}
	k := &kubeKeyV4{groups: spec.get("groups"), specVars: spec.get("vars"), byName: map[string]*kubeKeyV4Host{}}
	hosts, err := spec.get("hosts").entries("spec.hosts")
	if err != nil {
		return err
	}
	for _, host := range hosts {
		if first := k.byName[strings.ToLower(host.name)]; first != nil {
			return host.fault("give each host its own name", "the name %.60q is already used at line %d", host.name, first.line)
		}
		if _, err := host.value.entries("what follows the host " + host.name); err != nil {
			return err
		}
		k.add(host)
	}
	if err := k.readGroups(); err != nil {
		return err
	}
	drafts := make([]*draft, len(k.hosts))
	for i, host := range k.hosts {
		host.connect(r)
		drafts[i] = &host.draft
	}
	return r.keepHostsWithRoles(spec.place, drafts, "spec.groups.kube_control_plane", "spec.groups.kube_worker")
}

func (k *kubeKeyV4) add(entry field) {
	host := &kubeKeyV4Host{draft: draft{place: entry.place, name: entry.name, defaultUser: "root"}, own: entry.value, vars: layers{k.specVars}}
	k.byName[strings.ToLower(entry.name)] = host
	k.hosts = append(k.hosts, host)
}

func (k *kubeKeyV4) readGroups() error {
	groups, err := k.groups.entries("spec.groups")
	if err != nil {
		return err
	}
	for _, group := range groups {
		for _, member := range members(group.value.get("hosts")) {
			// KubeKey knows localhost without being told.
			if member.name == "localhost" && k.byName["localhost"] == nil {
				k.add(member)
			}
			if host := k.byName[strings.ToLower(member.name)]; host != nil {
				host.vars = append(host.vars, group.value.get("vars"))
			}
		}
	}
	groupOf := map[Role]string{ControlPlane: "kube_control_plane", Worker: "kube_worker", Etcd: "etcd"}
	for _, role := range []Role{ControlPlane, Worker, Etcd} {
		if err := k.assign(k.groups.get(groupOf[role]), role, map[*value]bool{}); err != nil {
			return err
		}
	}
	return nil
}

func (k *kubeKeyV4) assign(group *value, role Role, seen map[*value]bool) error {
	if group == nil || seen[group] {
		return nil
	}
	seen[group] = true
	for _, member := range members(group.get("hosts")) {
		host := k.byName[strings.ToLower(member.name)]
		if host == nil {
			return member.fault("add it to spec.hosts, or take it out of the group", "a group names %.60q, which is not in spec.hosts", member.name)
		}
		host.addRole(role)
	}
	for _, child := range members(group.get("groups")) {
		if err := k.assign(k.groups.get(child.name), role, seen); err != nil {
			return err
		}
	}
	return nil
}

func (h *kubeKeyV4Host) connect(r *reader) {
	var connector layers
	for _, vars := range append(h.vars, h.own) {
		connector = append(connector, vars.get("connector"))
	}
	get := connector.lookup
	h.address = firstGiven(get("host"), &value{place: h.place, shape: scalar, text: h.name})
	h.port, h.user = unlessZero(get("port")), get("user")
	h.password, h.sudoPassword = get("password"), get("password")
	h.keyText = get("private_key_content")
	if !h.keyText.given() {
		// KubeKey ignores private_key_path, but whoever wrote it meant that key.
		h.keyFile = findKey(firstGiven(get("private_key"), get("private_key_path")), h.file)
	}
	switch kind := get("type"); kind.lowerWord() {
	case "ssh":
	case "":
		h.local = h.address.word() == "localhost" && !h.port.given()
	case "local":
		// The file was written on that machine, and kubehop may be running on another.
		h.address = firstGiven(get("host"), h.own.get("internal_ipv4"))
		h.local = h.address == nil || isThisMachine(h.address.word())
		h.defaultUser = ""
		if !h.local {
			r.warn(kind.place, "%s is marked local, but %q is not this machine; it will be reached by SSH", h.name, h.address.word())
		}
	default:
		h.unusable = kind.fault("make the host reachable by SSH and set type: ssh", "the connector type %.60q is not SSH", kind.word())
	}
}

func isThisMachine(address string) bool {
	own, _ := net.InterfaceAddrs() // without them the host is reached by SSH, which is safe
	return address == "localhost" || slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), address+"/") })
}
