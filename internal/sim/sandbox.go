package sim

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// rehearsals is what a rehearsal meets on the simulated hosts, and what it has done there. It has no way to the cluster's state.
type rehearsals struct {
	// memory is what a host has to spare, where that is not the usual.
	memory map[string]int64
	flaws  []Flaw
	// limits is what every API server on a copy reports as needing the network.
	limits cluster.Reading
	open   []string
	log    []string
}

// Flaw is something that only real programs would find. It shows from a minor on.
type Flaw struct {
	Minor int
	// Program refuses to start with these Words: on empty data too, unless OnData is set.
	Program, Words string
	OnData         bool
	// Unreadable and Dropped name an object, and Addon an add-on or chart that the API server refuses.
	Unreadable, Dropped, Addon string
}

// AddFlaw plants a flaw for a rehearsal.
func (c *Cluster) AddFlaw(flaw Flaw) {
	c.at(func() { c.rehearsals.flaws = append(c.rehearsals.flaws, flaw) })
}

// NeedNetwork gives the cluster a KMS, webhooks or aggregated APIs, as far as a rehearsal can tell.
func (c *Cluster) NeedNetwork(limits cluster.Reading) { c.at(func() { c.rehearsals.limits = limits }) }

// SetSpareMemory sets the bytes that a host has to spare.
func (c *Cluster) SetSpareMemory(name string, bytes int64) {
	c.at(func() {
		if c.rehearsals.memory == nil {
			c.rehearsals.memory = map[string]int64{}
		}
		c.rehearsals.memory[name] = bytes
	})
}

// Rehearsed returns what has run in sandboxes, but for downloads, and the hosts on which one is still open.
func (c *Cluster) Rehearsed() (log, open []string) {
	c.at(func() { log, open = slices.Clone(c.rehearsals.log), slices.Clone(c.rehearsals.open) })
	return log, open
}

type sandboxes struct{ *Client }

func (c *Client) Sandboxes() cluster.Sandboxes { return sandboxes{c} }

func (s sandboxes) Room(ctx context.Context, host *cluster.Host) (room cluster.Room, err error) {
	err = s.onHost(ctx, Op{Name: "Room", Node: host.Name}, func(n *node) {
		disk := cluster.Disk{Mount: "/", Free: 60 << 30, Size: 100 << 30}
		room = cluster.Room{Memory: 6 << 30, Capacity: 8 << 30, Staging: disk, Images: disk, Locked: n.lock.Token != ""}
		if memory, set := s.cluster.rehearsals.memory[n.name]; set {
			room.Memory = memory
		}
	})
	return room, err
}

func (s sandboxes) Open(ctx context.Context, host *cluster.Host, memory, _ int64) (cluster.Sandbox, error) {
	if err := s.onHost(ctx, Op{Name: "OpenSandbox", Node: host.Name}, func(*node) {}); err != nil {
		return nil, err // a real one ends with the connection
	}
	s.cluster.at(func() { s.cluster.rehearsals.open = append(s.cluster.rehearsals.open, host.Name) })
	return &sandbox{Client: s.Client, host: host.Name, memory: memory, texts: map[string]string{}}, nil
}

type sandbox struct {
	*Client
	host   string
	memory int64
	// etcd is the version that last had the copy's data, and server that of the API server which runs on them.
	etcd, server cluster.Version
	running      bool
	// texts holds the ConfigMaps that have been edited.
	texts map[string]string
}

// work takes some seconds, notes what was done, and fails for a flaw of one of the programs.
func (s *sandbox) work(ctx context.Context, what string, seconds float64, version cluster.Version, onData bool, programs ...string) (refusal error) {
	if err := s.cluster.spec.Clock.Sleep(ctx, time.Duration(seconds*s.cluster.spec.Pace*float64(time.Second))); err != nil {
		return err
	}
	if err := s.onHost(ctx, Op{Name: "Sandbox", Node: s.host}, func(*node) {
		if what != "" {
			s.cluster.rehearsals.log = append(s.cluster.rehearsals.log, s.host+": "+what)
		}
		for _, flaw := range s.flaws(version) {
			if slices.Contains(programs, flaw.Program) && (onData || !flaw.OnData) {
				refusal = &cluster.Rejection{Words: flaw.Program + " says: " + flaw.Words}
			}
		}
	}); err != nil {
		return err
	}
	return refusal
}

func (s *sandbox) flaws(version cluster.Version) []Flaw {
	return cluster.Filter(s.cluster.rehearsals.flaws, func(flaw Flaw) bool { return flaw.Minor <= version.Minor() })
}

func (s *sandbox) Download(ctx context.Context, step cluster.Step) error {
	return s.work(ctx, "", 25, step.Version, false)
}

func (s *sandbox) Migrate(ctx context.Context, step cluster.Step) (string, error) {
	return step.Trial.ClusterConfiguration, s.work(ctx, "migrate "+step.Version.String(), 1, step.Version, false, "migrate")
}

func (s *sandbox) WriteFiles(ctx context.Context, trial cluster.NodeTrial) (cluster.Manifests, error) {
	version, manifests := trial.Files.Version, cluster.Manifests{}
	for _, component := range cluster.Components() {
		tag := version.ImageTag()
		if component == cluster.EtcdPod {
			tag = route.DefaultsAtLeast(version).Etcd
		}
		if component != cluster.EtcdPod || slices.Contains(trial.Files.Trial.Phases, "etcd local") {
			manifests[component] = fmt.Sprintf("spec: {containers: [{image: '%s/%s:%s'}]}", trial.Files.ImageRepository, component, tag)
		}
	}
	return manifests, s.work(ctx, "kubeadm "+version.String(), 2, version, false, "kubeadm")
}

func (s *sandbox) TryKubelet(ctx context.Context, trial cluster.NodeTrial) ([]string, error) {
	return nil, s.work(ctx, "kubelet "+trial.Start.Version.String(), 2, trial.Start.Version, false, "kubelet")
}

func (s *sandbox) TryControlPlane(ctx context.Context, step cluster.Step, _, _ cluster.Manifests) ([]string, error) {
	programs := cluster.Map(cluster.Components(), func(component cluster.Component) string { return string(component) })
	return nil, s.work(ctx, "trial "+step.Version.String(), 15, step.Version, false, programs...)
}

func (s *sandbox) TryProxy(ctx context.Context, image, _ string) error {
	return s.work(ctx, "kube-proxy "+cluster.TagOf(image), 1, cluster.VersionOf(cluster.TagOf(image)), false, "kube-proxy")
}

func (s *sandbox) TakeFiles(ctx context.Context, from cluster.Sandbox, _ ...cluster.Manifests) error {
	return s.work(ctx, "files of "+from.(*sandbox).host, 0, cluster.Version{}, false)
}

func versionIn(text string) cluster.Version {
	manifest, err := cluster.ParseManifest(text)
	if err != nil {
		return cluster.Version{}
	}
	return cluster.VersionOf(cluster.TagOf(manifest.Spec.Containers[0].Image)).Core()
}

func etcdVersionOf(etcd cluster.CopyEtcd) cluster.Version {
	if etcd.Manifest == "" {
		return etcd.Release.Etcd.Version
	}
	return versionIn(etcd.Manifest)
}

func (s *sandbox) Restore(ctx context.Context, etcd cluster.CopyEtcd, snapshot func(context.Context, io.Writer) error) error {
	if err := snapshot(ctx, io.Discard); err != nil {
		return err
	}
	s.etcd = etcdVersionOf(etcd)
	return s.work(ctx, "restore "+s.etcd.String(), 4, cluster.Version{}, false)
}

func (s *sandbox) Start(ctx context.Context, spec cluster.CopySpec) (cluster.Copy, error) {
	etcd, server := etcdVersionOf(spec.Etcd), versionIn(spec.APIServer)
	switch {
	case s.running:
		return nil, &cluster.Rejection{Words: "etcd says: address already in use"}
	case etcd.Minor() < s.etcd.Minor() || etcd.Minor() > s.etcd.Minor()+1:
		return nil, &cluster.Rejection{Words: fmt.Sprintf("etcd says: %s cannot take the data of %s", etcd, s.etcd)}
	}
	what := "etcd " + etcd.String()
	if !server.IsZero() {
		what += " and kube-apiserver " + server.String()
	}
	if err := s.work(ctx, what, 8, server, true, "etcd", "kube-apiserver"); err != nil {
		return nil, err
	}
	s.etcd, s.server, s.running = etcd, server, true
	return copied{s}, nil
}

func (s *sandbox) Peak() int64     { return min(s.memory, 620<<20) }
func (s *sandbox) Throttled() bool { return true }

func (s *sandbox) Close() error {
	s.cluster.at(func() { s.cluster.rehearsals.open = cluster.Without(s.cluster.rehearsals.open, []string{s.host}) })
	return nil
}

// copied is the copy, and its API.
type copied struct{ *sandbox }

func (c copied) Read(ctx context.Context, _ []cluster.StoredResource) (reading cluster.Reading, err error) {
	err = c.work(ctx, "", 3, c.server, true)
	c.cluster.at(func() {
		reading = c.cluster.rehearsals.limits
		reading.Read = 300 + 12*len(c.cluster.nodes) + 3*len(c.cluster.pods)
		for _, flaw := range c.flaws(c.server) {
			if flaw.Unreadable != "" {
				reading.Unreadable = append(reading.Unreadable, cluster.UnreadableObject{Name: flaw.Unreadable, Words: flaw.Words})
			} else if flaw.Dropped != "" {
				reading.Dropped = append(reading.Dropped, flaw.Dropped)
			}
		}
	})
	return reading, err
}

func (c copied) API() cluster.CopyAPI   { return c }
func (c copied) Helm() cluster.CopyHelm { return copiedHelm(c) }

func (c copied) Stop(ctx context.Context) error {
	c.running = false
	return c.work(ctx, "", 1, cluster.Version{}, false)
}

func (c copied) EditConfigMap(ctx context.Context, repair cluster.Repair) error {
	if text, edited := c.texts[repair.Path]; edited && text != repair.Before {
		return fmt.Errorf("%s has changed since the repair was planned", repair.Path)
	}
	c.texts[repair.Path] = repair.After
	return c.apply(ctx, repair.Path)
}

func (c copied) Apply(ctx context.Context, addon cluster.AddonSource, force bool) (err error) {
	c.cluster.at(func() {
		if conflicts := c.cluster.conflicts[addon.Name]; len(conflicts) > 0 && !force {
			err = &cluster.Problem{What: conflicts[0].Manager + " owns a field of " + conflicts[0].Name}
		}
	})
	if err != nil {
		return err
	}
	return c.apply(ctx, addon.Name)
}

func (c copied) apply(ctx context.Context, name string) error {
	err := c.work(ctx, name+" on "+c.server.String(), 2, c.server, true)
	c.cluster.at(func() {
		for _, flaw := range c.flaws(c.server) {
			if flaw.Addon == name && err == nil {
				err = &cluster.Problem{What: flaw.Words}
			}
		}
	})
	return err
}

type copiedHelm copied

func (h copiedHelm) Apply(ctx context.Context, step cluster.ChartStep, _ cluster.ChartRun) (cluster.ChartResult, error) {
	return cluster.ChartResult{To: step.Version}, copied(h).apply(ctx, step.Title())
}

func (h copiedHelm) Repair(ctx context.Context, release cluster.AddonRelease) ([]string, error) {
	return nil, copied(h).apply(ctx, release.String())
}

func unreadableScenario(healthy Scenario) Scenario {
	healthy.Name, healthy.About = "unreadable-object", "the last hop cannot read a stored object, which only a rehearsal finds"
	healthy.prepare = func(c *Cluster, _ *Client) {
		c.AddFlaw(Flaw{
			Minor: 33, Unreadable: "leasecandidates.coordination.k8s.io/kube-system/old-scheduler",
			Words: `no kind "LeaseCandidate" is registered for version "coordination.k8s.io/v1alpha1"`,
		})
	}
	return healthy
}
