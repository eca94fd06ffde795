package present

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// HopRow is what a table of the route says of one hop.
type HopRow struct {
	Hop    cluster.Hop
	Drains int
	Time   time.Duration
	// Moves names what moves besides Kubernetes.
	Moves Wordings
	// Findings are the blockers and warnings that begin at this hop, and that no repair deals with. The gravest is first.
	Findings []cluster.Finding
}

// Wordings say one thing in ever fewer words. A narrow column takes a shorter one, so that no text is cut off.
type Wordings []string

// Within returns the fullest wording that fits a width, or else the shortest.
func (w Wordings) Within(width int) (text string) {
	for _, text = range w {
		if widthOf(text) <= width {
			break
		}
	}
	return text
}

// HopRows returns a row for each hop of a preview. It reads every step, which takes a while in a large cluster.
func HopRows(preview *cluster.Preview) []HopRow {
	rows := cluster.Map(preview.Plans, func(plan cluster.HopPlan) HopRow {
		moving := stackMoves{etcd: newEtcd(plan.Hop), finishing: plan.Hop.Finishing}
		for step := range plan.Steps() {
			moving.see(&step)
		}
		return HopRow{Hop: plan.Hop, Drains: plan.Drains(), Time: plan.Estimate(), Moves: moving.wordings()}
	})
	for _, finding := range preview.Findings {
		at := slices.IndexFunc(rows, func(row HopRow) bool { return !row.Hop.Kubernetes.Less(finding.Hop) })
		if at >= 0 && finding.Severity != cluster.Info && !finding.Repairing {
			rows[at].Findings = append(rows[at].Findings, finding)
		}
	}
	return rows
}

// Blocks reports whether a finding stops the route at this hop.
func (r HopRow) Blocks() bool { return slices.ContainsFunc(r.Findings, cluster.Finding.Blocks) }

// Bites names the row's findings: all, then the gravest with a count of the rest, and at last only their numbers.
func (r HopRow) Bites() (wordings Wordings) {
	blocking := FindingIDs(r.Findings, cluster.Finding.Blocks)
	warning := cluster.Without(FindingIDs(r.Findings, func(f cluster.Finding) bool { return !f.Blocks() }), blocking)
	var names, words, counts []string
	for _, kind := range []struct {
		mark, noun string
		ids        []string
	}{{"✗ ", "blocker", blocking}, {"! ", "warning", warning}} {
		for _, id := range kind.ids {
			names = append(names, kind.mark+id)
		}
		if len(kind.ids) > 0 {
			words = append(words, kind.mark+cluster.Count(len(kind.ids), kind.noun))
			counts = append(counts, fmt.Sprint(kind.mark, len(kind.ids)))
		}
	}
	wordings = Wordings{strings.Join(names, " ")}
	for shown := len(names) - 1; shown > 0; shown-- {
		wordings = append(wordings, fmt.Sprintf("%s +%d", strings.Join(names[:shown], " "), len(names)-shown))
	}
	return append(wordings, strings.Join(words, " "), strings.Join(counts, " "))
}

// stackMoves collects what a hop moves around Kubernetes.
type stackMoves struct {
	finishing, cgroups bool
	// etcd is the version at which etcd ends. It is empty where kubeadm only brings another patch, as at most hops.
	etcd string
	// runtimes holds where each node's runtime ends, and addons where each add-on does. nodes and addonNames keep their order.
	runtimes, addons  map[string]string
	nodes, addonNames []string
}

// newEtcd returns the minor to which a hop's kubeadm takes a stacked etcd, if that is another.
func newEtcd(hop cluster.Hop) string {
	for _, move := range hop.Moves {
		from, to := cluster.VersionOf(move.From), cluster.VersionOf(move.To)
		if move.Component == "etcd" && !from.IsZero() && !to.IsZero() && from.Minor() != to.Minor() {
			return to.Series()
		}
	}
	return ""
}

func (m *stackMoves) see(step *cluster.Step) {
	if m.runtimes == nil {
		m.runtimes, m.addons = map[string]string{}, map[string]string{}
	}
	note := func(order *[]string, texts map[string]string, key, text string) {
		if _, seen := texts[key]; !seen {
			*order = append(*order, key)
		}
		texts[key] = text
	}
	switch {
	case step.Kind == cluster.StepEtcd && (step.EtcdImage == "" || m.etcd == ""): // a stacked member's patch only leads to the new minor
		m.etcd = strings.TrimPrefix(step.Name, "v")
	case step.Kind == cluster.StepToContainerd:
		note(&m.nodes, m.runtimes, step.Node, "Docker → containerd")
	case step.Kind == cluster.StepRuntime && step.Runtime != nil && step.Runtime.Kind == cluster.CRIO:
		note(&m.nodes, m.runtimes, step.Node, "CRI-O "+step.Runtime.To.Series())
	case step.Kind == cluster.StepRuntime && step.Runtime != nil:
		before := ""
		if strings.HasPrefix(m.runtimes[step.Node], "Docker") {
			before = "Docker → "
		}
		note(&m.nodes, m.runtimes, step.Node, before+"containerd "+step.Runtime.To.Series())
	case step.Kind == cluster.StepCgroup:
		m.cgroups = true
	case step.Addon != nil:
		note(&m.addonNames, m.addons, step.Addon.Name, step.Addon.Name)
	case step.Move != nil && step.Move.Moves() && step.Move.By != cluster.AddonMoverConfig:
		note(&m.addonNames, m.addons, step.Move.Addon.Key(), step.Move.Addon.Name+" "+step.Move.To.Series())
	}
}

func (m *stackMoves) wordings() Wordings {
	var full, counted, bare []string
	add := func(moves bool, inFull, withCount, name string) {
		if moves {
			full, counted, bare = append(full, inFull), append(counted, withCount), append(bare, name)
		}
	}
	runtimes := cluster.Map(m.nodes, func(node string) string { return m.runtimes[node] })
	runtime := strings.Join(slices.Compact(slices.Sorted(slices.Values(runtimes))), ", ")
	addons := strings.Join(cluster.Map(m.addonNames, func(name string) string { return m.addons[name] }), ", ")
	count := cluster.Count(len(m.addonNames), "add-on")
	add(m.finishing, "nodes that lag", "nodes that lag", "nodes")
	add(m.etcd != "", "etcd "+m.etcd, "etcd "+m.etcd, "etcd")
	add(runtime != "", runtime, runtime, "runtime")
	add(m.cgroups, "cgroup v2", "cgroup v2", "cgroups")
	add(addons != "", addons, count, "add-ons")
	return Wordings{OneLine(strings.Join(full, ", ")), strings.Join(counted, ", "), strings.Join(bare, ", ")}
}
