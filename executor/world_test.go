package executor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/sim"
	"github.com/kubehop/kubehop/inventory"
)

// world is a simulated cluster at 1.32.3, whose etcd is new enough for 1.34, and a bastion.
// It lives in a synctest bubble, where waiting takes no time.
type world struct {
	*testing.T
	*sim.Cluster
	stateDir string
	// unchecked leaves the checks out. They take most of the time of a run.
	unchecked   bool
	noKubeProxy bool

	mu     sync.Mutex
	events []cluster.Event
}

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // a thousand short runs on a tiny heap would keep the collector busy
	m.Run()
}

func v(text string) cluster.Version { return cluster.VersionOf(text) }

func inWorld(t *testing.T, controlPlanes, workers int, scenario func(*world)) {
	t.Helper()
	inPacedWorld(t, controlPlanes, workers, 1, scenario)
}

func inPacedWorld(t *testing.T, controlPlanes, workers int, pace float64, scenario func(*world)) {
	t.Helper()
	inWorldOf(t, sim.Spec{ControlPlanes: controlPlanes, Workers: workers, Pace: pace}, scenario)
}

func inWorldOf(t *testing.T, spec sim.Spec, scenario func(*world)) {
	t.Helper()
	spec.Clock, spec.Version = cluster.WallClock{}, cmp.Or(spec.Version, v("1.32.3"))
	spec.StackedEtcd = cmp.Or(spec.StackedEtcd, v("3.5.32"))
	// Parallel tests share one spec, so they must not append to its array.
	spec.Offers = slices.Concat(spec.Offers, cluster.Map(strings.Fields("1.30.3 1.31.4 1.32.3 1.33.4 1.34.3 1.35.2"), v))
	synctest.Test(t, func(t *testing.T) {
		scenario(&world{T: t, stateDir: filepath.Join(t.TempDir(), "state"), Cluster: sim.New(spec)})
	})
}

// process is one run of kubehop. The zero value is an unattended one with default options.
type process struct {
	fault    sim.Fault
	options  cluster.Options
	ask      func(cluster.Question) cluster.Answer
	on       func(*Session, cluster.Event)
	stateDir string
	stopBy   time.Time
	catalog  string
	without  string // a host that the inventory lacks
	ctx      context.Context
	// allWorkers makes the inventory wrong about the control planes.
	allWorkers bool
	acceptLoss bool
	// adapt changes how the process sees the cluster.
	adapt func(*Config)
}

type askerFunc func(cluster.Question) cluster.Answer

func (f askerFunc) Ask(_ context.Context, question cluster.Question) (cluster.Answer, error) {
	return f(question), nil
}

func (w *world) open(p process) (session *Session, err error) {
	client := w.Connect(p.fault)
	config := Config{
		Hosts: client.Hosts(), API: client.API(), Etcd: client.Etcd(), Helm: client.Helm(), Clock: cluster.WallClock{},
		Store: journal.Store{Dir: w.stateDir, Volatile: true}, Inventory: w.Inventory(), Options: p.options, User: "ops", Bastion: "bastion",
		StopBy: p.stopBy, Catalog: p.catalog, AcceptDataLoss: p.acceptLoss,
		Emit: func(event cluster.Event) {
			w.mu.Lock()
			w.events = append(w.events, event)
			w.mu.Unlock()
			if p.on != nil {
				p.on(session, event)
			}
		},
	}
	config.Inventory.Hosts = slices.DeleteFunc(config.Inventory.Hosts, func(host inventory.Host) bool { return host.Name == p.without })
	for i := range config.Inventory.Hosts {
		if p.allWorkers {
			config.Inventory.Hosts[i].Roles = []inventory.Role{inventory.Worker}
		}
	}
	if p.stateDir != "" {
		config.Store.Dir = p.stateDir
	}
	if p.ask != nil {
		config.Ask = askerFunc(p.ask)
	}
	if p.adapt != nil {
		p.adapt(&config)
	}
	if session, err = Open(w.contextOf(p), config); err == nil && w.unchecked {
		session.check = func(preflight.Input) []cluster.Finding { return nil }
	}
	return session, err
}

func (w *world) contextOf(p process) context.Context {
	if p.ctx != nil {
		return p.ctx
	}
	return w.Context()
}

func (w *world) upgrade(target string, p process) (cluster.Summary, error) {
	session, err := w.open(p)
	if err != nil {
		return cluster.Summary{}, err
	}
	defer session.Close()
	return session.Reach(w.contextOf(p), cluster.Target{Kubernetes: target})
}

func (w *world) resume(p process) (cluster.Summary, error) {
	session, err := w.open(p)
	if err != nil {
		return cluster.Summary{}, err
	}
	defer session.Close()
	return session.Resume(w.contextOf(p))
}

var errDead = errors.New("the process is dead")

// killedAt runs an upgrade that dies, as by kill -9, at the first operation that is chosen. From then on it reaches
// neither the cluster nor its journal. It reports whether that operation came.
func (w *world) killedAt(target string, p process, chosen sim.Fault) (killed bool, err error) {
	return w.dying(p, chosen, func(p process) error { _, err := w.upgrade(target, p); return err })
}

func (w *world) dying(p process, chosen sim.Fault, run func(process) error) (killed bool, err error) {
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	var mu sync.Mutex
	var written []byte
	p.ctx, p.fault = ctx, func(op sim.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if !killed {
			if err := chosen(op); !errors.Is(err, errDead) {
				return err
			}
			killed = true
			written, _ = os.ReadFile(w.journalPath()) // there may be none yet
			cancel()
		}
		return errDead
	}
	if err = run(p); !killed {
		return false, err
	}
	if path := w.journalPath(); path != "" {
		w.must(os.WriteFile(path, written, 0o600))
	}
	return true, nil
}

func deathAt(node string, step cluster.StepKind) sim.Fault {
	return func(op sim.Op) error {
		if op == (sim.Op{Name: "Start", Node: node, Step: step, After: true}) {
			return errDead
		}
		return nil
	}
}

// kill runs an upgrade that dies just after it has started a step's command on a node.
func (w *world) kill(target, node string, step cluster.StepKind) {
	w.Helper()
	killed, err := w.killedAt(target, process{}, deathAt(node, step))
	if !killed {
		w.Fatalf("%s never began on %s: %v", step, node, err)
	}
}

// when returns a fault that does something once, just after a step's command has started on a node.
func when(node string, step cluster.StepKind, do func()) sim.Fault {
	var once sync.Once
	return func(op sim.Op) error {
		if op == (sim.Op{Name: "Start", Node: node, Step: step, After: true}) {
			once.Do(do)
		}
		return nil
	}
}

func (w *world) journalPath() string {
	paths, _ := filepath.Glob(filepath.Join(w.stateDir, "clusters", "*", "journal.jsonl"))
	return strings.Join(paths, "")
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) succeeds(summary cluster.Summary, err error) cluster.Summary {
	w.Helper()
	w.must(err)
	return summary
}

// ends wants an error with an outcome, that says these things.
func (w *world) ends(err error, outcome cluster.Outcome, says ...string) {
	w.Helper()
	if err == nil || cluster.OutcomeOf(err) != outcome {
		w.Fatalf("got outcome %d, want %d: %v", cluster.OutcomeOf(err), outcome, err)
	}
	for _, words := range says {
		if !strings.Contains(err.Error(), words) {
			w.Errorf("%q is missing from: %v", words, err)
		}
	}
}

func (w *world) node(name string) sim.NodeState {
	nodes := w.State().Nodes
	return nodes[slices.IndexFunc(nodes, func(node sim.NodeState) bool { return node.Name == name })]
}

// isAt wants every component at the version, no cordon of ours, none of our files, and no rule ever broken.
func (w *world) isAt(text string, except ...string) {
	w.Helper()
	version, state := v(text), w.State()
	if state.Config != version || state.KubeProxy != version && !w.noKubeProxy || state.Hidden || len(state.Violations) > 0 {
		w.Errorf("want %s: kubeadm-config %s, kube-proxy %s, violations %q", version, state.Config, state.KubeProxy, state.Violations)
	}
	for _, node := range state.Nodes {
		behind := slices.ContainsFunc(append(node.Components, node.Kubelet, node.Installed), func(other cluster.Version) bool { return other != version })
		if !slices.Contains(except, node.Name) && (behind || !node.Ready || node.OurCordon || node.Tainted || node.Files > 0) {
			w.Errorf("want %s: %+v", version, node)
		}
	}
}

// seen returns the events of a type so far.
func (w *world) seen(eventType cluster.EventType) []cluster.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.events), func(event cluster.Event) bool { return event.Type != eventType })
}

func (w *world) said(eventType cluster.EventType, words string) bool {
	return slices.ContainsFunc(w.seen(eventType), func(event cluster.Event) bool { return strings.Contains(event.Message, words) })
}

// operator confirms everything, and answers each failure in turn.
func operator(onFailure ...cluster.Choice) func(cluster.Question) cluster.Answer {
	return func(question cluster.Question) cluster.Answer {
		if _, failed := question.(cluster.FailureQuestion); !failed {
			return cluster.Answer{Choice: cluster.Yes}
		}
		choice := cluster.No
		if len(onFailure) > 0 {
			choice, onFailure = onFailure[0], onFailure[1:]
		}
		return cluster.Answer{Choice: choice}
	}
}
