package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Store is a Longhorn volume, a CephCluster or a CloudNativePG Cluster.
type Store struct {
	System cluster.StorageSystem
	Name   string
	// On names the nodes with a copy. One is missing from its node's cordon until RecoverSeconds after the uncordon.
	On             []string
	RecoverSeconds float64
	// Lacks counts the copies that are missing for good.
	Lacks int
	// CheckSeconds is how often the operator writes the status. Zero means at once.
	CheckSeconds float64
}

type store struct {
	Store
	// recovered holds, for each copy that a drain has taken, when it is whole again. That is zero while its node is cordoned.
	recovered map[string]time.Time
	checked   time.Time
	shown     int
}

// gates is what the gates look at.
type gates struct {
	stores []*store
	unread map[cluster.StorageSystem]bool
	// network is the stage at which a node's pods stop, if they do. The key "" stands for all nodes.
	network map[string]cluster.NetworkStage
	// probes says why a probe fails, by its name.
	probes map[string]func(from string) string `store:"-"`
	// firstUpgraded is when a scenario's probe first saw an upgraded worker.
	firstUpgraded time.Time
}

func newGates() gates {
	return gates{unread: map[cluster.StorageSystem]bool{}, network: map[string]cluster.NetworkStage{}, probes: map[string]func(string) string{}}
}

func (c *Cluster) AddStore(s Store) {
	c.at(func() {
		c.gates.stores = append(c.gates.stores, &store{Store: s, recovered: map[string]time.Time{}, checked: c.now, shown: s.Lacks})
	})
}

// SetLacking changes how many copies a store lacks for good.
func (c *Cluster) SetLacking(name string, copies int) {
	c.at(func() {
		c.gates.stores[slices.IndexFunc(c.gates.stores, func(s *store) bool { return s.Name == name })].Lacks = copies
	})
}

// HideStores makes a system's API fail, or work again.
func (c *Cluster) HideStores(system cluster.StorageSystem, hidden bool) {
	c.at(func() { c.gates.unread[system] = hidden })
}

// LimitNetwork lets new pods on a node, or on all if none is named, come only as far as a stage.
func (c *Cluster) LimitNetwork(node string, stage cluster.NetworkStage) {
	c.at(func() { c.gates.network[node] = stage })
}

// AnswerProbe decides each try of a probe. The function must not call the cluster; from is a node, or empty for the bastion.
func (c *Cluster) AnswerProbe(name string, fault func(from string) string) {
	c.at(func() { c.gates.probes[name] = fault })
}

// Proofs counts the pods of proofs and of network checks that exist.
func (c *Cluster) Proofs() (count int) {
	c.at(func() {
		for _, n := range c.nodes {
			count += len(n.runtime.proofs)
		}
	})
	return count
}

// takeCopies is a node's cordon, as its stores see it.
func (c *Cluster) takeCopies(n *node) {
	for _, s := range c.gates.stores {
		if !slices.Contains(s.On, n.name) {
			continue
		}
		c.refresh(s)
		for other, whole := range s.recovered {
			if other != n.name && !whole.IsZero() && c.now.Before(whole) {
				c.violate("a node was drained while "+s.Name+" was recovering: %s", n.name)
			}
		}
		s.recovered[n.name] = time.Time{}
	}
}

func (c *Cluster) returnCopies(n *node) {
	for _, s := range c.gates.stores {
		if slices.Contains(s.On, n.name) {
			s.recovered[n.name] = c.now.Add(c.scaled(s.RecoverSeconds))
		}
	}
}

// refresh writes a store's status, if the operator has looked since it last did.
func (c *Cluster) refresh(s *store) {
	if c.now.Sub(s.checked) < c.scaled(s.CheckSeconds) {
		return
	}
	s.checked, s.shown = c.now, s.Lacks
	for _, whole := range s.recovered {
		if whole.IsZero() || c.now.Before(whole) {
			s.shown++
		}
	}
}

func (s *store) object() cluster.Store {
	object := cluster.Store{System: s.System, Name: s.Name}
	fault := cluster.StoreFault{Kind: cluster.FaultDegraded, Count: s.shown}
	switch have := len(s.On) - s.shown; s.System {
	case cluster.Longhorn:
		fault.Text = fmt.Sprintf("degraded, with %d of %d replicas", have, len(s.On))
	case cluster.Ceph:
		fault.Text, object.Stamp = "PG_DEGRADED: Degraded data redundancy", s.checked.Format(time.RFC3339Nano)
	case cluster.CloudNativePG:
		fault.Text = fmt.Sprintf("%d of %d instances are ready", have, len(s.On))
	}
	if s.shown > 0 {
		object.Faults = []cluster.StoreFault{fault}
	}
	return object
}

func (c *Cluster) storesOf(system cluster.StorageSystem) (stores []cluster.Store, err error) {
	if c.gates.unread[system] {
		return nil, errors.New("the conversion webhook does not answer")
	}
	for _, s := range c.gates.stores {
		if s.System == system {
			c.refresh(s)
			stores = append(stores, s.object())
		}
	}
	for _, w := range c.workloads {
		if system != cluster.Longhorn || w.RebuildSeconds == 0 {
			continue
		}
		volume := cluster.Store{System: system, Name: w.Namespace + "/pvc-" + w.Name}
		if c.now.Before(w.rebuilt) {
			volume.Faults = []cluster.StoreFault{{Kind: cluster.FaultDegraded, Count: 1, Text: "degraded"}}
		}
		stores = append(stores, volume)
	}
	return stores, nil
}

func (c *Cluster) surveyStorage(survey *cluster.Survey, options cluster.Options) {
	for _, system := range options.GatedStorage() {
		stores, err := c.storesOf(system)
		if err != nil {
			survey.Faults = map[cluster.SurveyPart]string{cluster.PartStorage: err.Error()}
		}
		survey.Stores = append(survey.Stores, stores...)
	}
}

func (a api) Stores(ctx context.Context, system cluster.StorageSystem) (stores []cluster.Store, err error) {
	err = a.onAPI(ctx, Op{Name: "Stores"}, func() (err error) {
		stores, err = a.cluster.storesOf(system)
		return err
	})
	return stores, err
}

func (c *Cluster) networkOf(n *node) cluster.NetworkResult {
	stage := cluster.NetworkReaches
	for _, name := range []string{"", n.name} {
		if limit, limited := c.gates.network[name]; limited {
			stage = min(stage, limit)
		}
	}
	faults := map[cluster.NetworkStage]string{
		cluster.NetworkNothing:  "Failed to create pod sandbox: the network plugin does not answer",
		cluster.NetworkPodRuns:  "kubernetes.default.svc.cluster.local from 10.96.0.10: no answer within 2s",
		cluster.NetworkResolves: "the Service kubernetes at 10.96.0.1:443: Connection refused",
	}
	return cluster.NetworkResult{Stage: stage, Fault: faults[stage]}
}

func (h hosts) PauseImage(ctx context.Context, host *cluster.Host) (string, error) {
	return h.cluster.spec.Runtime.supply().PauseImage, h.onHost(ctx, Op{Name: "PauseImage", Node: host.Name}, func(*node) {})
}

func (h hosts) ReachFromPod(ctx context.Context, host, container string) (result cluster.NetworkResult, err error) {
	err = h.onHost(ctx, Op{Name: "ReachFromPod", Node: host}, func(n *node) {
		if result = h.cluster.networkOf(n); !n.runtime.proofs[container] {
			result = cluster.NetworkResult{Stage: cluster.NetworkPodRuns, Fault: "no process of the pod is to be seen on the node"}
		}
	})
	return result, err
}

func (h hosts) ReachFromNode(ctx context.Context, host string, _ cluster.Resolver) (result cluster.NetworkResult, err error) {
	err = h.onHost(ctx, Op{Name: "ReachFromNode", Node: host}, func(n *node) {
		if result = h.cluster.networkOf(n); result.Stage == cluster.NetworkNothing { // the node needs no sandbox
			result = cluster.NetworkResult{Stage: cluster.NetworkReaches}
		}
	})
	return result, err
}

func (h hosts) Probe(ctx context.Context, probe cluster.Probe, host string) (fault string, err error) {
	try := func() {
		if answer := h.cluster.gates.probes[probe.Name]; answer != nil {
			fault = answer(host)
		}
	}
	op := Op{Name: "Probe", Node: host}
	if host == "" {
		err = h.do(ctx, op, func() error { try(); return nil })
	} else {
		err = h.onHost(ctx, op, func(*node) { try() })
	}
	return fault, err
}
