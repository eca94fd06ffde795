package inventory

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

func (r *reader) readAnsible(files []*source) error {
	a := &ansibleInventory{reader: r, groups: map[string]*ansibleGroup{}, hostsByName: map[string]*ansibleHost{}}
	a.group(place{file: files[0].path}, "all").defined = true
	for _, file := range files {
		if err := a.readSource(file); err != nil {
			return err
		}
	}
	a.dropMisplacedGroups()
	if err := a.linkGroups(); err != nil {
		return err
	}
	dir := filepath.Dir(files[0].path)
	if err := a.gatherVars(dir); err != nil {
		return err
	}
	config, err := r.findAnsibleConfig(dir)
	if err != nil {
		return err
	}
	drafts := make([]*draft, len(a.hosts))
	for i, host := range a.hosts {
		if err := a.checkRedefinition(host); err != nil {
			return err
		}
		drafts[i] = a.draftOf(host, config)
	}
	a.assignRoles(drafts)
	a.routeThroughBastion(drafts)
	a.keepClusterHosts(drafts)
	a.readClusterSettings()
	return nil
}

func (a *ansibleInventory) readSource(file *source) error {
	if file.document == nil {
		a.Format = cmp.Or(a.Format, "ansible-ini")
		return a.readINI(file.path, file.text)
	}
	if strings.HasPrefix(firstStatement(file.text), "{") {
		a.Format = cmp.Or(a.Format, "ansible-json")
	}
	a.Format = cmp.Or(a.Format, "ansible-yaml")
	return a.readYAML(file.document)
}

func (a *ansibleInventory) addChild(at place, parent, child *ansibleGroup) error {
	child.parents = append(child.parents, parent)
	return a.countMemberships(at, 1)
}

// dropMisplacedGroups undoes writing [etcd] for [etcd:children], from which Ansible invents a host with a group's name.
// A host called master in a group called master is common, and stays.
func (a *ansibleInventory) dropMisplacedGroups() {
	populated := map[*ansibleGroup]bool{}
	for _, host := range a.hosts {
		for _, group := range host.direct {
			populated[group] = true
		}
	}
	for _, group := range a.groups {
		for _, parent := range group.parents {
			populated[parent] = true
		}
	}
	a.hosts = slices.DeleteFunc(a.hosts, func(host *ansibleHost) bool {
		group := a.groups[strings.ToLower(host.name)]
		if !populated[group] || len(host.ownVars) > 0 || slices.Contains(host.direct, group) {
			return false
		}
		a.warn(host.place, "%s is a group, not a host, and is ignored here; to include its hosts, write [%s:children]", host.name, host.direct[0].name)
		return true
	})
}

// linkGroups makes every group a descendant of "all", and works out its depth.
func (a *ansibleInventory) linkGroups() error {
	all := a.groups["all"]
	if a.isKubespray() {
		// Recent Kubespray builds this group at run time, and keeps the version in its group_vars.
		cluster := a.group(all.place, "k8s_cluster")
		for _, group := range a.groups {
			if isKubesprayGroup(group.name) && !cluster.defined {
				group.parents = append(group.parents, cluster)
			}
		}
		cluster.defined = true
	}
	for _, host := range a.hosts {
		if !slices.ContainsFunc(host.direct, func(g *ansibleGroup) bool { return g != all }) {
			ungrouped := a.group(host.place, "ungrouped")
			ungrouped.defined = true
			host.direct = append(host.direct, ungrouped)
		}
	}
	groups := slices.SortedFunc(maps.Values(a.groups), func(x, y *ansibleGroup) int {
		return cmp.Or(cmp.Compare(x.line, y.line), cmp.Compare(x.name, y.name))
	})
	for _, group := range groups {
		if !group.defined {
			a.warn(group.place, "the group %.60q is never defined, so it has no hosts; check its spelling", group.name)
		}
		if group != all && len(group.parents) == 0 {
			group.parents = append(group.parents, all)
		}
	}
	for _, group := range groups {
		if err := group.setDepth(1); err != nil {
			return err
		}
	}
	return nil
}

func (a *ansibleInventory) draftOf(host *ansibleHost, config *value) *draft {
	get := func(spellings ...string) *value { return a.setting(host, spellings...) }
	d := &draft{place: host.place, name: host.name}
	d.address = firstGiven(get("ansible_ssh_host", "ansible_host"), &value{place: host.place, shape: scalar, text: host.name})
	d.port = firstGiven(get("ansible_ssh_port", "ansible_port"), config.get("remote_port"))
	d.user = firstGiven(get("ansible_ssh_user", "ansible_user"), config.get("remote_user"))
	d.password = get("ansible_ssh_password", "ansible_ssh_pass", "ansible_password")
	d.keyFile = firstGiven(findKey(get("ansible_ssh_private_key_file", "ansible_private_key_file"), host.file), besideFile(config.get("private_key_file")))
	d.keyText = get("ansible_ssh_private_key", "ansible_private_key")
	d.sudoPassword = get("ansible_sudo_pass", "ansible_become_pass", "ansible_become_password")
	d.sshArgs = []*value{
		cmp.Or(get("ansible_ssh_args"), config.get("ssh_args")),
		cmp.Or(get("ansible_ssh_common_args"), config.get("ssh_common_args")),
		cmp.Or(get("ansible_ssh_extra_args"), config.get("ssh_extra_args")),
	}
	connection := get("ansible_connection")
	kind, err := connection.read("connection")
	kind = strings.ToLower(kind[strings.LastIndex(kind, ".")+1:])
	switch kind {
	case "", "ssh", "smart", "paramiko", "paramiko_ssh", "libssh":
		d.unusable = err
	case "local":
		d.local = true
	default:
		d.unusable = connection.fault("make the host reachable by SSH and set ansible_connection=ssh", "the connection %.60q is not SSH", connection.word())
	}
	if method := get("ansible_become_method"); method.word() != "" && !strings.HasSuffix(method.lowerWord(), "sudo") {
		a.warn(method.place, "kubehop becomes root with sudo, not %.60q; allow sudo or log in as root", method.word())
	}
	return d
}

func (a *ansibleInventory) readClusterSettings() {
	for _, name := range []string{"k3s_cluster", "rke2_cluster"} {
		if group := a.groups[name]; group != nil {
			a.warn(group.place, "the group %s suggests a cluster that kubeadm did not build, which kubehop cannot upgrade", name)
		}
	}
	for _, host := range a.hosts {
		if version := strings.Fields(a.setting(host, "kube_version", "kubernetes_version", "k8s_version").word()); len(version) > 0 {
			a.Kubernetes = version[0]
			return
		}
	}
}
