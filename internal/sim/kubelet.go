package sim

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

// BreakKubelet makes a version of the kubelet exit on a node, now and whenever it is started. The zero version mends that.
func (c *Cluster) BreakKubelet(name string, version cluster.Version) {
	c.at(func() {
		n := c.byName[name]
		if n.badKubelet = version; n.kubelet == version {
			n.stopPods()
		}
	})
}

// stopPods leaves a node with no kubelet, and nothing that would start its control plane again.
func (n *node) stopPods() {
	n.kubeletUp = false
	for _, part := range n.components {
		part.ready = false
		part.restarts++
	}
}

// kubeletScript plays the trial of the new program, and then either the install of its packages or the way back.
func (c *Cluster) kubeletScript(n *node, version cluster.Version) []act {
	trial := act{1, fmt.Sprintf("trying kubelet %s", version), does(func() {
		if n.kubelet != version {
			c.beginInstall(n)
			n.oldKubelet = n.kubelet
		}
		n.installed, n.onTrial = version, true
		n.stopPods()
		c.restartKubelet(n)
	})}
	if n.badKubelet == version {
		return []act{
			trial,
			{6, `E0101 00:00:00.000000 run.go:72] "command failed" err="failed to validate kubelet configuration"`, nil},
			{1, "putting the old kubelet back", does(func() { n.putBack(); c.startKubelet(n) })},
			{8, "", func() string {
				return fmt.Sprintf("error: kubelet %s exits, so it was taken out: %s is back", version, n.installed)
			}},
		}
	}
	return []act{
		trial,
		{3, fmt.Sprintf("kubelet %s runs", version), nil},
		{1, fmt.Sprintf("Setting up kubelet (%s) ...", version), nil},
		{1, fmt.Sprintf("kubelet %s started", version), does(func() { n.onTrial = false })},
	}
}

// putBack is also what the guard does at a boot.
func (n *node) putBack() {
	if n.onTrial && !n.oldKubelet.IsZero() {
		n.installed = n.oldKubelet
	}
	n.onTrial = false
}
