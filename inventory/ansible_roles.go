package inventory

import (
	"slices"
	"strings"
)

// groupMeaning is what a group's name says about its hosts.
type groupMeaning struct {
	role      Role
	ambiguous bool // "nodes" may include the control plane, and a "controller" may be the machine that runs Ansible
	member    bool
	nonNode   bool
}

func meaningOf(name string) groupMeaning {
	name = plainName(name)
	role := roleNamed(name)
	nonNode := role == "" && nonNodeName.MatchString(name)
	return groupMeaning{
		role: role, ambiguous: role == Worker && !workerName.MatchString(name) || role == ControlPlane && strings.HasPrefix(name, "controller"),
		member: !nonNode && (role == Worker || clusterName.MatchString(name)), nonNode: nonNode,
	}
}

func (h *ansibleHost) inGroup(test func(groupMeaning) bool) bool {
	return slices.ContainsFunc(h.groups, func(g *ansibleGroup) bool { return test(g.meaning) })
}

func (h *ansibleHost) isNonNode() bool {
	return nonNodeName.MatchString(plainName(h.name)) || h.inGroup(func(m groupMeaning) bool { return m.nonNode })
}

// assignRoles gives drafts[i] the roles of a.hosts[i]: first by names that are clear, then by those that are not.
func (a *ansibleInventory) assignRoles(drafts []*draft) {
	for i, host := range a.hosts {
		for _, group := range host.groups {
			if group.meaning.role != "" && !group.meaning.ambiguous {
				drafts[i].addRole(group.meaning.role)
			}
		}
		if len(drafts[i].roles) == 0 {
			drafts[i].roles = a.rolesFromVariable(host)
		}
	}
	namedControlPlanes, namedWorkers := hasRole(drafts, ControlPlane), hasRole(drafts, Worker)
	for i, host := range a.hosts {
		if host.inGroup(ambiguousFor(ControlPlane)) && (!namedControlPlanes || !drafts[i].local) {
			drafts[i].addRole(ControlPlane)
		}
	}
	if !hasRole(drafts, ControlPlane) {
		return // so the "nodes" include the control plane
	}
	for i, host := range a.hosts {
		listed := slices.ContainsFunc(host.direct, func(g *ansibleGroup) bool { return ambiguousFor(Worker)(g.meaning) })
		inherited := host.inGroup(ambiguousFor(Worker)) && !host.isNonNode()
		if listed && !namedWorkers || len(drafts[i].roles) == 0 && (listed || inherited) {
			drafts[i].addRole(Worker)
		}
	}
}

func ambiguousFor(role Role) func(groupMeaning) bool {
	return func(m groupMeaning) bool { return m.ambiguous && m.role == role }
}

func (a *ansibleInventory) rolesFromVariable(host *ansibleHost) []Role {
	v := a.setting(host, "kubernetes_role", "k8s_role", "kube_role", "node_role", "k8s_node_role", "node_type")
	names := strings.Split(v.word(), ",")
	if v.is(list) {
		for _, item := range v.items {
			names = append(names, item.word())
		}
	}
	var roles []Role
	for _, name := range names {
		roles = append(roles, roleNamed(strings.TrimSpace(name)))
	}
	return sortedRoles(roles)
}

// keepClusterHosts drops the machines that merely share the inventory, so that they are never logged in to.
// Where the names reveal no control plane they reveal too little, and only hosts that are clearly no nodes are dropped.
func (a *ansibleInventory) keepClusterHosts(drafts []*draft) {
	understood := hasRole(drafts, ControlPlane)
	var others []*draft
	for i, host := range a.hosts {
		member := host.inGroup(func(m groupMeaning) bool { return m.member })
		if len(drafts[i].roles) > 0 || len(drafts) == 1 || !host.isNonNode() && (member || !understood && !drafts[i].local) {
			a.drafts = append(a.drafts, drafts[i])
		} else if !strings.EqualFold(host.name, "bastion") {
			others = append(others, drafts[i])
		}
	}
	a.leaveOut(others, "add it to a group such as kube_node")
	if !understood && len(a.drafts) > 0 {
		a.warn(place{file: a.drafts[0].file}, "no group names a control plane, as kube_control_plane or masters would; each host will be asked what it is")
	}
}
