package sim

import "github.com/kubehop/kubehop/internal/cluster"

// checkNoRestart records a violation if a worker loses a pod while a control plane's new kubelet restarts the static pods:
// no controller may be there to take the pod out of its Services.
func (c *Cluster) checkNoRestart(from *node) {
	for _, plane := range c.controlPlanes() {
		for key, job := range plane.jobs {
			if key.kind != cluster.StepKubelet || !plane.ours || from.controlPlane {
				continue
			}
			restarting := job.state == cluster.JobRunning
			for _, part := range plane.components {
				restarting = restarting || !part.ready
			}
			if restarting {
				c.violate("a pod was evicted while a control plane restarted: %s", from.name, plane.name)
			}
		}
	}
}

// countCordon notes one more node with our cordon.
func (c *Cluster) countCordon() {
	c.cordoned++
	planes := len(cluster.Filter(c.controlPlanes(), func(n *node) bool { return n.ours }))
	c.mostCordoned = max(c.mostCordoned, c.cordoned)
	c.mostOf.Workers, c.mostOf.ControlPlanes = max(c.mostOf.Workers, c.cordoned-planes), max(c.mostOf.ControlPlanes, planes)
}

// ByRole is a number of nodes of each role.
type ByRole struct{ ControlPlanes, Workers int }

func jobOf(step cluster.Step) jobKey {
	kind, name := step.Job()
	return jobKey{step.Version, kind, name}
}
