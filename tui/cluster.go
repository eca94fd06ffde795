package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/route"
)

// clusterScreen shows what was found: nodes, versions with their sources, and host prerequisites.
type clusterScreen struct {
	page
	views    []*clusterView
	current  int
	summary  []string
	warnings []string
}

type clusterView struct {
	name  string
	table table
	list  list
}

func (w *wizard) showCluster() {
	session, options, mayRenew := w.session, w.options, w.renewed == nil
	load(w, "Reading the cluster", func(ctx context.Context) (*cluster.Facts, error) {
		if mayRenew && session.RenewsFirst(ctx, options) {
			return nil, ctx.Err()
		}
		return session.Gather(ctx)
	}, func(facts *cluster.Facts) {
		if facts == nil {
			w.previewRenewal()
			return
		}
		s := &clusterScreen{page: page{wizard: w, stage: stageCluster}}
		s.show(facts)
		w.push(s)
	})
}

func (s *clusterScreen) show(facts *cluster.Facts) {
	s.facts = facts
	versions, warnings := s.versionTable()
	s.views = []*clusterView{{name: "Nodes", table: s.nodeTable()}, {name: "Versions", table: versions}}
	// The ten columns of the hosts' table do not fit 80 characters.
	header, rows := present.HostTable(facts)
	s.views = append(s.views, &clusterView{name: "Hosts", table: s.columns(header, rows, "NODE", "OS", "KERNEL", "RUNTIME", "CGROUP")},
		&clusterView{name: "Resources", table: s.columns(header, rows, "NODE", "FREE", "SWAP", "CLOCK", "LACKS")})
	s.summary = []string{s.headline(), s.healthLine()}
	s.warnings = slices.Concat(warnings, s.connecting.warnings)
	for _, host := range facts.Hosts {
		if host.Err != nil {
			s.warnings = append(s.warnings, host.Name+" could not be inspected: "+host.Err.Error())
		}
	}
}

func (s *clusterScreen) nodeTable() table {
	var troubled, sound [][]cell
	for _, node := range slices.Concat(s.facts.ControlPlanes(), s.facts.Workers()) {
		install := ""
		if node.Host != nil {
			install = string(node.Host.Install.Method)
		}
		state := present.NodeState(node)
		row := []cell{{node.Name, s.plain}, {string(node.Role()), s.dim}, {"✓ " + state, s.good}, {node.Kubelet.String(), s.plain},
			{node.Pods[cluster.APIServer].Version().String(), s.plain}, {install, s.dim}}
		if !node.Ready || node.Cordoned || node.Host == nil {
			row[2] = cell{"! " + state, s.warn}
			troubled = append(troubled, row)
		} else {
			sound = append(sound, row)
		}
	}
	return table{header: []string{"NODE", "ROLE", "STATE", "KUBELET", "API SERVER", "INSTALL"}, rows: slices.Concat(troubled, sound)}
}

// versionTable has one row for all the nodes that agree.
func (s *clusterScreen) versionTable() (table, []string) {
	readings, disagreements := route.Versions(s.facts)
	t := table{header: []string{"WHAT", "VERSION", "ON", "SOURCE"}}
	for _, reading := range route.Agreements(readings) {
		on := reading.Where()
		if len(reading.Nodes) > 3 {
			on = cluster.Count(len(reading.Nodes), "node")
		}
		t.add(cell{reading.What, s.plain}, cell{reading.Version, s.bold}, cell{on, s.plain}, cell{reading.Source, s.dim})
	}
	return t, disagreements
}

// columns makes a table of the named columns.
func (t theme) columns(header []string, rows [][]string, names ...string) table {
	chosen := table{header: names}
	for _, row := range rows {
		chosen.add(cluster.Map(names, func(name string) cell { return cell{row[slices.Index(header, name)], t.plain} })...)
	}
	return chosen
}

func (s *clusterScreen) headline() string {
	oldest, newest := s.facts.APIServers()
	version := cmp.Or(oldest.String(), "version unknown")
	if newest != oldest {
		version += " to " + newest.String()
	}
	parts := []string{cluster.Count(len(s.facts.ControlPlanes()), "control plane"), cluster.Count(len(s.facts.Workers()), "worker")}
	if records := s.facts.Distributions; len(records) > 0 {
		parts = slices.Insert(parts, 0, records[0].Name+" "+records[0].Version)
	}
	return s.bold("Kubernetes "+version) + s.dim(" · "+strings.Join(parts, " · "))
}

func (s *clusterScreen) healthLine() string {
	nodes, members := s.facts.Nodes, s.facts.Etcd.Members
	ready := cluster.Filter(nodes, func(node *cluster.Node) bool { return node.Ready })
	healthy := cluster.Filter(members, func(member cluster.EtcdMember) bool { return member.Fault == "" })
	return s.gauge("nodes ready", len(ready), len(nodes)) + "  " + s.gauge("etcd members healthy", len(healthy), len(members))
}

func (s *clusterScreen) typing() *field { return s.views[s.current].list.search.typing() }

func (s *clusterScreen) draw(width, height int) []string {
	var tabs, warnings []string
	for i, view := range s.views {
		if i == s.current {
			tabs = append(tabs, s.title("["+view.name+"]"))
		} else {
			tabs = append(tabs, s.dim(" "+view.name+" "))
		}
	}
	for _, warning := range s.warnings[:min(len(s.warnings), height/3)] {
		warnings = append(warnings, s.marked(s.warn, "!", warning, width)...)
	}
	if limit := max(2, height/4); len(warnings) > limit {
		warnings = append(warnings[:limit-1], s.warn("! There is more: "+cluster.Count(len(s.warnings), "warning")+" in all."))
	}
	var partial []string
	if s.facts.Partial != nil {
		partial = s.marked(s.accent, "◐", present.PartialRun(s.facts.Partial)+" Continue to pick up the rest.", width)
	}
	head := append([]string{""}, paragraphs(s.summary, partial, warnings, []string{strings.Join(tabs, " ")})...)
	view := s.views[s.current]
	return slices.Concat(head, view.list.draw(s.theme, view.table, nil, width, height-len(head)))
}

func (s *clusterScreen) bindings() []binding {
	view := s.views[s.current]
	turn := func(by int) func() { return func() { s.current = (s.current + by + len(s.views)) % len(s.views) } }
	return view.list.bindings(view.table, nil, func(int) []binding {
		keys := append([]binding{bind("enter", "continue", s.chooseTarget)}, sideways("table", turn(1), turn(-1))...)
		if len(s.warnings) > 0 {
			keys = append(keys, bind("!", "warnings", func() { s.showProse("Warnings", strings.Join(s.warnings, "\n\n")) }))
		}
		return append(keys, bind("r", "refresh", func() { load(s.wizard, "Reading the cluster", s.session.Gather, s.show) }), bind("esc", "back", s.back))
	})
}
