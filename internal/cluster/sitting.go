package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Sitting is the part of a route that one maintenance window takes.
type Sitting struct {
	// Work says what it does, hop by hop, and State how it leaves the cluster.
	Work            []string  `json:"work"`
	State           string    `json:"state"`
	End             StopPoint `json:"stopAfter"`
	EstimateSeconds int       `json:"estimateSeconds"`
	Drains          int       `json:"drains"`
	// Command carries it out. A saved plan has none, as it would hold the plan's own digest.
	Command string `json:"command,omitempty"`
}

// StopPoint is where a sitting ends: after the hops to a version, or Within the hop, once its control planes and so many
// Workers are done. Its text is the value of --stop-after.
type StopPoint struct {
	// Kubernetes is a release. Only as the operator has typed it may it be a minor.
	Kubernetes string
	Within     bool
	Workers    int
}

func ParseStopPoint(text string) (StopPoint, error) {
	version, count, within := strings.Cut(text, ",workers=")
	workers, err := strconv.Atoi(count)
	if VersionOf(version).IsZero() && VersionOf(version+".0").IsZero() || within && (err != nil || workers < 0) {
		return StopPoint{}, errors.New("use a hop's version, as 1.33, or that and a number of workers, as 1.33,workers=20")
	}
	return StopPoint{Kubernetes: version, Within: within, Workers: workers}, nil
}

func (p StopPoint) IsZero() bool { return p == StopPoint{} }

func (p StopPoint) String() string {
	if p.Within {
		return fmt.Sprintf("%s,workers=%d", p.Kubernetes, p.Workers)
	}
	return p.Kubernetes
}

func (p StopPoint) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p *StopPoint) UnmarshalText(text []byte) (err error) {
	*p, err = ParseStopPoint(string(text))
	return err
}

// Precedes reports whether the point comes before all of a hop.
func (p StopPoint) Precedes(hop Hop) bool {
	return !p.IsZero() && VersionOf(p.Kubernetes).Less(hop.Kubernetes)
}

// Splits reports whether the point lies within the hop to a version.
func (p StopPoint) Splits(version Version) bool {
	return p.Within && VersionOf(p.Kubernetes) == version
}

// Passed reports whether a cluster whose next hop this is has come to the point.
func (p StopPoint) Passed(next Hop, objects *Objects) bool {
	version := next.Kubernetes
	if !p.Splits(version) {
		return p.Precedes(next)
	}
	pending := func(node *Node) bool {
		return node.OurCordon || node.ControlPlane() && (!node.ControlPlaneAt(version) || node.Kubelet.Less(version))
	}
	return !slices.ContainsFunc(objects.Nodes, pending) && len(objects.WorkersAt(version)) >= p.Workers
}

// WorkersAt names the workers that have a version's kubelet, or a later one, and are back in service.
func (o *Objects) WorkersAt(version Version) []string {
	done := Filter(o.Workers(), func(node *Node) bool { return !node.Kubelet.Less(version) && !node.OurCordon })
	return Map(done, func(node *Node) string { return node.Name })
}

// DrainsWorker reports whether the task is a worker's turn. A sitting can end before any such task.
func (t Task) DrainsWorker() bool {
	return slices.ContainsFunc(t.Steps, func(step Step) bool { return step.Kind == StepDrain && !step.ControlPlane })
}
