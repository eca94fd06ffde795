package discover

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

const (
	hostsAtOnce = 64
	// probeLimit ends a probe that hangs on a host that still answers, as one does on a dead mount.
	probeLimit = 2 * time.Minute
)

// Connect reaches the hosts. It goes on without those that fail, if a control plane is among the rest.
func (c *Cluster) Connect(ctx context.Context) error {
	var mu sync.Mutex
	failed := map[string]error{}
	connectErr := c.Hosts.Connect(ctx, func(host string, err error) {
		if err == nil {
			c.Emit(cluster.Event{Type: cluster.HostReached, Node: host})
			return
		}
		mu.Lock()
		defer mu.Unlock()
		failed[host] = err
		c.Emit(cluster.Event{Type: cluster.HostFailed, Node: host, Message: err.Error(), Cause: causeOn(host, err)})
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, listed := range c.Inventory.Hosts {
		roles := cluster.Map(listed.Roles, func(role inventory.Role) cluster.Role { return cluster.Role(role) })
		c.hosts = append(c.hosts, &cluster.Host{Name: listed.Name, ListedRoles: roles, Err: failed[listed.Name]})
	}
	hosts := c.Inspect(ctx, func(host *cluster.Host) bool { return host.Err == nil })
	if len(ControlPlanes(hosts)) == 0 {
		if connectErr != nil {
			return connectErr
		}
		return noControlPlane(hosts)
	}
	var err error
	c.ID, err = identify(hosts)
	return err
}

// Inspect asks the chosen hosts about themselves again, all at once.
func (c *Cluster) Inspect(ctx context.Context, chosen func(*cluster.Host) bool) []*cluster.Host {
	hosts := c.Known()
	ForEach(hosts, func(i int, old *cluster.Host) {
		if !chosen(old) {
			return
		}
		host, err := probe(ctx, func(ctx context.Context) (*cluster.Host, error) { return c.Hosts.Inspect(ctx, old.Name) })
		if err != nil {
			host = &cluster.Host{Name: old.Name, NodeName: old.NodeName, Err: err}
		}
		host.ListedRoles, hosts[i] = old.ListedRoles, host
	})
	c.mu.Lock()
	c.hosts = hosts
	c.mu.Unlock()
	c.API.Use(ControlPlanes(hosts))
	c.Etcd.Use(hosts)
	return slices.Clone(hosts)
}

// probe bounds a question to a host. An answer that we cannot cope with fails that host alone.
func probe[T any](ctx context.Context, ask func(context.Context) (T, error)) (answer T, err error) {
	defer cluster.RecoverPanic(&err)
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	return ask(ctx)
}

// WorthAsking leaves out hosts that refused us: a wrong password is tried once.
func WorthAsking(host *cluster.Host) bool {
	var problem *cluster.Problem
	return !errors.As(host.Err, &problem) || errors.Is(host.Err, cluster.ErrLost)
}

// Known returns the hosts as they were last inspected.
func (c *Cluster) Known() []*cluster.Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.hosts)
}

func ForEach(hosts []*cluster.Host, do func(int, *cluster.Host)) {
	var group errgroup.Group
	group.SetLimit(hostsAtOnce)
	for i, host := range hosts {
		group.Go(func() error { do(i, host); return nil })
	}
	_ = group.Wait() // do returns no error
}

// ControlPlanes returns the hosts that were seen to run a control plane.
func ControlPlanes(hosts []*cluster.Host) []*cluster.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host *cluster.Host) bool { return !host.ControlPlane() })
}

// identify derives the cluster's ID from its public keys, and refuses hosts from two clusters.
func identify(hosts []*cluster.Host) (string, error) {
	first := ControlPlanes(hosts)[0]
	var strangers []string
	for _, host := range hosts {
		otherKey := host.ControlPlane() && host.ServiceKey != first.ServiceKey
		if host.NodeName != "" && host.CA != "" && (host.CA != first.CA || otherKey) {
			strangers = append(strangers, host.Name)
		}
	}
	if len(strangers) > 0 {
		return "", cluster.Refusal(fmt.Sprintf("not in the same cluster as %s: the cluster's keys differ", first.Name),
			"give each cluster an inventory of its own; `kubehop init HOST` writes one").At(cluster.List(strangers))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(first.CA+first.ServiceKey)))[:16], nil
}

func noControlPlane(hosts []*cluster.Host) error {
	var names []string
	for _, host := range hosts {
		if host.Err != nil {
			return HostProblem(host)
		}
		names = append(names, host.Name)
	}
	problem := cluster.Refusal("no kubeadm control plane here: "+cluster.ManifestDir+" holds no API server",
		"add the cluster's control planes to the inventory").At(cluster.List(names))
	if !slices.ContainsFunc(hosts, func(host *cluster.Host) bool { return host.Kubeadm.Path != "" }) {
		problem.What = "kubeadm is not installed, and no control plane runs here"
		problem.Fix = "check the addresses in the inventory; kubehop upgrades only clusters that were built with kubeadm"
	}
	return problem
}

func HostProblem(host *cluster.Host) *cluster.Problem {
	if problem, ok := errors.AsType[*cluster.Problem](host.Err); ok {
		copied := *problem
		if problem.Outcome != cluster.BadInput {
			copied.Outcome = cluster.Refused
		}
		return &copied
	}
	return cluster.Refusal("it could not be inspected: "+cluster.Printable(host.Err.Error()),
		"check that the host is up and that `ssh` and `sudo` work there").At(host.Name).Wrapping(host.Err)
}

// RequireHosts refuses to go on without a host that is, or is said to be, part of the cluster.
// Hosts that fail for the same reason are named together.
func RequireHosts(hosts []*cluster.Host) error {
	type cause struct{ what, fix string }
	needed := cluster.Filter(hosts, func(host *cluster.Host) bool {
		return host.Err != nil && (host.NodeName != "" || len(host.ListedRoles) > 0)
	})
	var errs []error
	for _, alike := range cluster.Grouped(cluster.Map(needed, HostProblem), func(p *cluster.Problem) cause { return cause{p.What, p.Fix} }) {
		alike[0].Where = cluster.List(cluster.Map(alike, func(p *cluster.Problem) string { return p.Where }))
		errs = append(errs, alike[0])
	}
	return errors.Join(errs...)
}

// askEach returns the hosts' answers by their names.
func askEach[T any](hosts []*cluster.Host, ask func(*cluster.Host) T) map[string]T {
	answers := make([]T, len(hosts))
	ForEach(hosts, func(i int, host *cluster.Host) { answers[i] = ask(host) })
	byName := map[string]T{}
	for i, host := range hosts {
		byName[host.Name] = answers[i]
	}
	return byName
}

// causeOn says why a host has failed, for a line that names the host already.
func causeOn(host string, err error) string {
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && problem.Where == host {
		return problem.What
	}
	return cluster.Reason(err)
}
