package inventory

import (
	"slices"
	"strings"
)

func isKubesprayGroup(name string) bool {
	return slices.Contains([]string{"kube_control_plane", "kube_master", "kube_node", "calico_rr"}, plainName(name))
}

func (a *ansibleInventory) isKubespray() bool {
	for name := range a.groups {
		if isKubesprayGroup(name) {
			return true
		}
	}
	return false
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
