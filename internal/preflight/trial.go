package preflight

import "github.com/kubehop/kubehop/internal/cluster"

var targetRejects = check{
	id: cluster.FindingRejected, severity: cluster.Blocker, title: "The target's own programs reject a setting",
	about: "Raised during a run, after the downloads and before anything is installed: the hop's kubeadm, etcd, control plane or kubelet does not " +
		"start with a flag, feature gate or file that is in use. This covers what no table knows. `plan` only checks that each node has the " +
		"programs for that trial: `unshare`, `mount` and `ip`, and on a control plane `chroot` and one of `ctr`, `podman` or `docker`.",
	run: onHosts(func(_ Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		needed := []string{"unshare", "mount", "ip"}
		if node.ControlPlane() {
			needed = append(needed, "chroot", containerTool(node.Host))
		}
		lacking := cluster.Filter(needed, func(program string) bool { return !survey.Has(program) })
		if len(lacking) == 0 {
			return nil
		}
		return []finding{notChecked("the new programs cannot be tried without " + cluster.List(lacking))}
	}),
}
