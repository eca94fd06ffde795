// Package sim is a simulated kubeadm cluster behind cluster.Hosts, cluster.API and cluster.Etcd, for tests and
// `kubehop demo`. Start with New in cluster.go, and the table of scripts in jobs.go.
//
// It enforces kubeadm's version policy, version skew, quorum and disruption budgets, and can fail at any operation.
// It interprets no shell and is no fake clientset: scripts and API calls are proven in the lab.
package sim

import (
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/inventory"
)

type Spec struct {
	ControlPlanes, Workers int
	Version                cluster.Version
	Offers                 []cluster.Version
	Clock                  cluster.Clock `store:"-"`
	// Pace scales how long everything takes: 1 is as in a real cluster, and 0 is no time at all.
	Pace float64
	// ExternalEtcd is the version of an etcd that systemd runs on the control planes. Zero means that etcd is stacked.
	ExternalEtcd cluster.Version
	// StackedEtcd is a later patch than kubeadm's own, if the cluster runs one.
	StackedEtcd cluster.Version
	Runtime     Runtime
	// Arch is amd64, unless it is set.
	Arch string
}

// Cluster is the simulated cluster. It has no goroutine: each call first applies the changes that have come due.
//
// A demo stores every field here and below, apart from those with the tag store:"-". See store.go.
type Cluster struct {
	spec Spec
	file *file `store:"-"`

	mu       sync.Mutex `store:"-"`
	now      time.Time  // of the change that is being made
	timeline []change   `store:"-"` // by time
	changes  int

	nodes        []*node
	byName       map[string]*node
	config       cluster.Version // in kubeadm-config
	proxy        cluster.Version
	coreDNS      string
	rolloutEnds  time.Time
	distribution []cluster.DistributionRecord
	workloads    []*workload
	byOwner      map[cluster.Workload]*workload
	pods         map[string]*pod
	unplaced     []*pod
	podsMade     int
	nextNode     int
	untainted    []*node // workers

	gates gates

	secrets       []secret
	foreignKeys   []string
	kubeletConfig string // once it has been repaired
	proxyHidden   bool
	partial       *cluster.PartialRun
	conflicts     map[string][]cluster.Conflict // by add-on
	// encryptionSettings is the part of kubeadm-config that turns encryption at rest on, and encryptionConfig the file that it names.
	encryptionSettings, encryptionConfig string
	// signed holds a certificate's text by when it ends. diedOfExpiry is set once expired certificates have taken the API away.
	signed       map[int64]string `store:"-"`
	diedOfExpiry bool

	rehearsals rehearsals

	log                               []string
	violations                        []string
	evictions, cordoned, mostCordoned int
	mostOf                            ByRole
	apiLost                           int

	installed   []*addon
	provided    map[string]provision // by the configuration's entry
	withdrawn   []string             // charts
	helmObjects []cluster.APIUse
}

type change struct {
	at    time.Time
	apply func()
	// expiry marks the end of a certificate, which may be months away.
	expiry bool
}

type node struct {
	name, address string
	controlPlane  bool
	components    map[cluster.Component]*component
	// kubelet is the running version, and installed the one on disk.
	kubelet, installed cluster.Version
	kubeletUp          bool
	// badKubelet does not start here. oldKubelet is put back if the one that is on trial does not, or the node boots.
	badKubelet, oldKubelet  cluster.Version
	onTrial                 bool
	cordoned, ours, tainted bool
	labels                  map[string]string
	cgroups                 cgroups
	// etcd is the version of its member of an external etcd.
	etcd         cluster.Version
	runtime      nodeRuntime
	docker       nodeDocker
	certificates nodeCertificates
	// containerdFile is containerd's main file, unless that is the plainest.
	containerdFile string
	pods           []*pod

	silent bool // the kubelet cannot reach the API, which still shows it Ready
	held   bool // the kubelet stays stopped
	// prepared and restored name the rollback whose etcd data lies ready, and is in place.
	prepared, restored          string
	off, unreachable, rebooting bool
	boots                       int
	managed                     cluster.Version
	jobs                        map[jobKey]*job
	failures                    map[cluster.StepKind][]string // the output with which a step's next job fails
	lock                        cluster.Lock
	lockRenewed                 time.Time

	Tally
}

// Tally counts what was done to a node.
type Tally struct{ Drains, KubeletRestarts, RuntimeRestarts, KubeadmRuns, Reboots, Restores int }

type component struct {
	name          cluster.Component
	held          heldCertificates
	version       cluster.Version // of the kubeadm that wrote it
	ready         bool
	interruptedAt cluster.Version // set while kubeadm has its manifest out of place
	restarts      int
	// ownImage takes the place of kubeadm's, until a kubeadm has a newer one.
	ownImage string
	// manifest is kept, as it is slow to make.
	manifest, manifestImage string `store:"-"`
}

// New returns a healthy cluster with a replicated workload for every few workers.
func New(spec Spec) *Cluster {
	c := &Cluster{
		spec: spec, now: spec.Clock.Now(), config: spec.Version, proxy: spec.Version, coreDNS: defaults(spec.Version).CoreDNS,
		byName: map[string]*node{}, pods: map[string]*pod{}, byOwner: map[cluster.Workload]*workload{}, conflicts: map[string][]cluster.Conflict{},
		provided: map[string]provision{},
		signed:   map[int64]string{},
	}
	c.gates = newGates()
	for i := range spec.ControlPlanes + spec.Workers {
		n := &node{
			name: fmt.Sprintf("cp%d", i+1), controlPlane: i < spec.ControlPlanes, address: fmt.Sprintf("sim-%d.invalid", i+1),
			kubelet: spec.Version, installed: spec.Version, kubeletUp: true, labels: map[string]string{}, runtime: newRuntime(spec.Runtime),
			components: map[cluster.Component]*component{}, jobs: map[jobKey]*job{}, failures: map[cluster.StepKind][]string{},
		}
		if n.controlPlane {
			n.etcd = spec.ExternalEtcd
			for _, name := range cluster.Components() {
				n.components[name] = &component{name: name, version: spec.Version, ready: true}
			}
			if !spec.StackedEtcd.IsZero() {
				n.components[cluster.EtcdPod].ownImage = route.EtcdImage(cluster.KubeadmConfig{}, "registry.k8s.io", spec.StackedEtcd)
			}
		} else {
			n.name = fmt.Sprintf("worker%0*d", len(fmt.Sprint(spec.Workers)), i+1-spec.ControlPlanes)
		}
		c.nodes = append(c.nodes, n)
		c.byName[n.name] = n
		c.issueCertificates(n)
	}
	c.dateLeaves(c.nodes, c.now.AddDate(0, 7, 0))
	c.untainted = slices.Clone(c.nodes[spec.ControlPlanes:])
	c.deployWorkloads()
	return c
}

func (c *Cluster) Spec() Spec { return c.spec }

// Inventory returns the cluster's hosts. Nothing ever connects to their addresses.
func (c *Cluster) Inventory() *inventory.Inventory {
	inv := &inventory.Inventory{Format: "simulated"}
	for _, n := range c.nodes {
		roles := []inventory.Role{inventory.Worker}
		if n.controlPlane {
			roles = []inventory.Role{inventory.ControlPlane, inventory.Etcd}
		}
		inv.Hosts = append(inv.Hosts, inventory.Host{Name: n.name, Roles: roles, Login: inventory.Login{Address: n.address}})
	}
	return inv
}

// at applies the changes that have come due, and then runs a function on the cluster.
func (c *Cluster) at(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.spec.Clock.Now()
	for len(c.timeline) > 0 && !c.timeline[0].at.After(now) {
		c.applyNext()
	}
	c.now = now
	do()
}

func (c *Cluster) applyNext() {
	next := c.timeline[0]
	c.timeline, c.now = c.timeline[1:], next.at
	wasUp := c.apiUp()
	next.apply()
	c.changes++
	if wasUp && !c.apiUp() {
		c.apiLost++
	}
}

// after schedules a change, in seconds of a real cluster.
func (c *Cluster) after(seconds float64, apply func()) { c.plan(c.now.Add(c.scaled(seconds)), apply) }

func (c *Cluster) plan(at time.Time, apply func()) { c.insert(change{at: at, apply: apply}) }

func (c *Cluster) insert(next change) {
	i := sort.Search(len(c.timeline), func(i int) bool { return c.timeline[i].at.After(next.at) })
	c.timeline = slices.Insert(c.timeline, i, next)
}

// onNode schedules a change that a power cut cancels.
func (c *Cluster) onNode(n *node, seconds float64, apply func()) {
	boot := n.boots
	c.after(seconds, func() {
		if n.boots == boot {
			apply()
		}
	})
}

func (c *Cluster) scaled(seconds float64) time.Duration {
	return time.Duration(seconds * c.spec.Pace * float64(time.Second))
}

func (c *Cluster) controlPlanes() []*node { return c.nodes[:c.spec.ControlPlanes] }

func (n *node) runs(name cluster.Component) bool {
	return !n.off && n.components[name].ready
}

func (c *Cluster) hasQuorum() bool {
	up := cluster.Filter(c.controlPlanes(), func(n *node) bool { return n.runs(cluster.EtcdPod) })
	return 2*len(up) > c.spec.ControlPlanes
}

func (c *Cluster) serves(n *node) bool {
	return n.runs(cluster.APIServer) && n.runs(cluster.EtcdPod) && c.hasQuorum()
}

func (c *Cluster) apiUp() bool { return slices.ContainsFunc(c.controlPlanes(), c.serves) }

func (c *Cluster) violate(format string, names ...string) {
	c.violations = append(c.violations, fmt.Sprintf(format, cluster.List(names)))
}

// checkOthersUp records a violation if a control plane is taken down while another is down.
func (c *Cluster) checkOthersUp(n *node) {
	for _, other := range c.controlPlanes() {
		if n.controlPlane && other != n && (!other.runs(cluster.APIServer) || !other.runs(cluster.EtcdPod)) {
			c.violate("two control planes down at once: %s", n.name, other.name)
		}
	}
}
