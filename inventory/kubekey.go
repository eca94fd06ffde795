package inventory

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

func readKubeKey(r *reader, document *value) error {
	r.Format = "kubekey-" + schemaVersion(document)
	spec, err := specOf(document)
	if err != nil {
		return err
	}
	if err := checkKubeKeyIsKubeadm(spec.get("kubernetes")); err != nil {
		return err
	}
	r.Kubernetes = spec.get("kubernetes", "version").word()
	hosts, err := spec.get("hosts").elements("spec.hosts")
	if err != nil {
		return err
	}
	var drafts []*draft
	byName := map[string]*draft{}
	for _, host := range hosts {
		d, err := r.kubeKeyDraft(host)
		if err != nil {
			return err
		}
		if first := byName[strings.ToLower(d.name)]; first != nil {
			return d.fault("give each host its own name", "the name %.60q is already used at line %d", d.name, first.line)
		}
		byName[strings.ToLower(d.name)] = d
		drafts = append(drafts, d)
	}
	if err := assignKubeKeyRoles(spec.get("roleGroups"), byName); err != nil {
		return err
	}
	return r.keepHostsWithRoles(spec.place, drafts, "spec.roleGroups.control-plane", "spec.roleGroups.worker")
}

func checkKubeKeyIsKubeadm(kubernetes *value) error {
	const fix = "upgrade it with its own tool; kubehop upgrades only clusters built by kubeadm"
	if kind := kubernetes.get("type"); kind.word() != "" && kind.lowerWord() != "kubernetes" {
		return kind.fault(fix, "the cluster is of type %.60q", kind.word())
	}
	if version := kubernetes.get("version"); strings.HasSuffix(version.lowerWord(), "-k3s") || strings.HasSuffix(version.lowerWord(), "-k8e") {
		return version.fault(fix, "the version %.60q is not one of kubeadm", version.word())
	}
	return nil
}

func (r *reader) kubeKeyDraft(host *value) (*draft, error) {
	for _, f := range host.fields {
		if name, _, noSpace := strings.Cut(f.name, ":"); noSpace && f.value.absent() {
			return nil, f.fault("add one, as in {address: 192.0.2.10}", "there is no space after %.60q", name+":")
		}
	}
	d := &draft{place: host.place, name: host.get("name").word(), defaultUser: "root"}
	if d.name == "" {
		return nil, host.fault("write each host as {name: NAME, address: ADDRESS}", "a host has no name")
	}
	d.address = firstGiven(host.get("address"), host.get("internalAddress"))
	if first, _, dualStack := strings.Cut(d.address.word(), ","); dualStack {
		d.address = d.address.withText(first)
	}
	d.port, d.user = unlessZero(host.get("port")), host.get("user")
	d.password, d.sudoPassword = host.get("password"), host.get("password")
	d.keyFile, d.keyText = findKey(host.get("privateKeyPath"), host.file), host.get("privateKey")
	if invented := cmp.Or(host.get("sshKey"), host.get("keyPath")); invented != nil && d.keyFile == nil {
		r.warn(invented.place, "KubeKey has no such field, so the key is not used; call it privateKeyPath")
	}
	return d, nil
}

func assignKubeKeyRoles(roleGroups *value, hosts map[string]*draft) error {
	groups, err := roleGroups.entries("spec.roleGroups")
	if err != nil {
		return err
	}
	roles := map[string]Role{"control-plane": ControlPlane, "master": ControlPlane, "worker": Worker, "etcd": Etcd}
	mentions := 0
	for _, group := range groups {
		role, isRole := roles[strings.ToLower(group.name)]
		if !isRole {
			continue
		}
		patterns, err := group.value.elements("roleGroups." + group.name)
		if err != nil {
			return err
		}
		for _, pattern := range patterns {
			members, err := kubeKeyMembers(pattern, hosts)
			if err != nil {
				return err
			}
			mentions += len(members)
			if mentions > maxMemberships {
				return tooManyMemberships(pattern.place)
			}
			for _, d := range members {
				d.addRole(role)
			}
		}
	}
	return nil
}

var kubeKeyRange = regexp.MustCompile(`^(.*?)\[(\d+):(\d+)\](.*)$`)

// kubeKeyMembers expands a range. KubeKey drops leading zeros and the text after the bracket;
// where no host has that name, the name as written is tried.
func kubeKeyMembers(pattern *value, hosts map[string]*draft) ([]*draft, error) {
	const fix = "add it to spec.hosts, or take it out of roleGroups"
	match := kubeKeyRange.FindStringSubmatch(pattern.lowerWord())
	if match == nil {
		if d := hosts[pattern.lowerWord()]; d != nil {
			return []*draft{d}, nil
		}
		return nil, pattern.fault(fix, "roleGroups names %.60q, which is not in spec.hosts", pattern.word())
	}
	steps, err := rangeSteps(match[2]+":"+match[3], maxHosts)
	if err != nil {
		return nil, pattern.fault("write a range as node[1:3]", "in %.60q, %v", pattern.word(), err)
	}
	var members []*draft
	for _, step := range steps {
		number, _ := strconv.Atoi(step)
		name := match[1] + strconv.Itoa(number)
		d := cmp.Or(hosts[name], hosts[match[1]+step+match[4]])
		if d == nil {
			return nil, pattern.fault(fix, "the range %.60q in roleGroups names %.60q, which is not in spec.hosts", pattern.word(), name)
		}
		members = append(members, d)
	}
	return members, nil
}
