package inventory

import (
	"maps"
	"slices"
	"strings"
)

func isKubesprayGroup(name string) bool {
	return slices.Contains([]string{"kube_control_plane", "kube_master", "kube_node", "calico_rr"}, plainName(name))
}

func (a *ansibleInventory) isKubespray() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.groups)), isKubesprayGroup)
}

// routeThroughBastion follows Kubespray: a host named bastion is the way to every host without ssh arguments of its own.
func (a *ansibleInventory) routeThroughBastion(drafts []*draft) {
	i := slices.IndexFunc(drafts, func(d *draft) bool { return strings.EqualFold(d.name, "bastion") })
	if i < 0 || drafts[i].local || !a.isKubespray() {
		return
	}
	bastion := drafts[i]
	for i, d := range drafts {
		if d != bastion && a.hosts[i].vars.lookup("ansible_ssh_common_args") == nil {
			jump := bastion.loginDraft
			jump.keyFile = firstGiven(jump.keyFile, d.keyFile)
			d.jumps = []loginDraft{jump}
		}
	}
}
