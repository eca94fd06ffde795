package cluster

import (
	"cmp"
	"fmt"
	"strings"
)

// What the wizard and the plain text both say.

// FewestDrainsNote goes wherever the drains that fewest-drains saves are counted.
const FewestDrainsNote = "Upstream's skew policy permits this; its upgrade guide does not describe it."

// Drains counts the drains on the whole route, and those that fewest-drains saves.
func (p *Preview) Drains() (made, saved int) {
	for _, plan := range p.Plans {
		made, saved = made+plan.Drains(), saved+plan.Deferred
	}
	return made, saved
}

// Choice names the nodes that a partial run upgrades. It is empty for a run that takes them all.
func (o Options) Choice() string {
	switch {
	case o.ControlPlaneOnly:
		return "the control plane only"
	case o.Partial():
		return "the control plane and " + List(o.Nodes)
	}
	return ""
}

func (p PartialRun) String() string {
	left := fmt.Sprintf("%d nodes", p.Left)
	if p.Left == 1 {
		left = "1 node"
	}
	target := cmp.Or(strings.TrimSpace(p.Target.Kubernetes+" "+p.Target.Distribution), p.Version.String())
	return fmt.Sprintf("A run to %s left %s behind %s on purpose (%s, %s).", target, left, p.Version, p.Operator, p.Time.Local().Format("2006-01-02 15:04"))
}
