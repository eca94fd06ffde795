package tui

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
)

// setting is a choice on the path screen: how it stands, in full and for a screen with little room, and the keys that change it.
type setting struct {
	label, state, brief string
	keys                []binding
}

// runSettings say how the run goes about its work.
func (s *pathScreen) runSettings() []setting {
	all := []setting{s.confirmSetting()}
	if s.view().workers > 0 {
		all = append(all, s.waveSetting())
		if !s.isPass() {
			all = append(all, s.kubeletSetting())
		}
	}
	return append(all, s.rebootSetting(), s.backupSetting())
}

// drawSettings uses two columns where they fit.
func (s *pathScreen) drawSettings(width int) []string {
	const column = 38
	lines, beside := s.drawWholeStack(), false
	for _, setting := range slices.Concat(s.stackSettings(), s.runSettings()) {
		text := s.accent(setting.label) + " " + setting.state
		if beside && column+ansi.StringWidth(text) <= width {
			lines[len(lines)-1] = pad(lines[len(lines)-1], column) + text
			beside = false
		} else {
			lines = append(lines, text)
			beside = ansi.StringWidth(text) < column
		}
	}
	return lines
}

// drawBriefSettings puts each kind of setting on a line, as far as it fits.
func (s *pathScreen) drawBriefSettings(width int) []string {
	lines := s.drawWholeStack()
	for _, kind := range [][]setting{s.stackSettings(), s.runSettings()} {
		for i, setting := range kind {
			text, last := s.accent(setting.label)+" "+setting.brief, len(lines)-1
			if i > 0 && ansi.StringWidth(lines[last]+text)+gutter <= width {
				lines[last] += "  " + text
			} else {
				lines = append(lines, text)
			}
		}
	}
	return lines
}

func (s *pathScreen) drawWholeStack() []string {
	return cluster.Map(s.wholeStack(), func(whole setting) string { return s.accent(whole.label) + " " + whole.state })
}

func (s *pathScreen) confirmSetting() setting {
	keys, often := []binding{bind("P", "prompt how often", s.cycleConfirm)}, s.bold(string(s.options.Confirm))
	if s.isPass() && s.options.Confirm == cluster.ConfirmHop {
		return setting{"P", s.dim("Ask ") + s.bold("once"), s.dim("ask ") + s.bold("once"), keys}
	}
	return setting{"P", s.dim("Ask before each ") + often, s.dim("ask each ") + often, keys}
}

// cycleConfirm changes no check and no step, so nothing is planned again.
func (s *pathScreen) cycleConfirm() {
	order := []cluster.Confirm{cluster.ConfirmHop, cluster.ConfirmNode, cluster.ConfirmStep}
	s.options.Confirm = order[(slices.Index(order, s.options.Confirm)+1)%len(order)]
	s.preview.Options.Confirm = s.options.Confirm
}

func (s *pathScreen) wave() int {
	workers := s.view().workers
	return min(workers, s.options.MaxUnavailable.Of(workers))
}

// waveSetting says so where the canary, budgets or spare room keep the waves smaller than the operator allows.
func (s *pathScreen) waveSetting() setting {
	limited := ""
	if widest := s.view().widestWave; 0 < widest && widest < s.wave() && !s.tuning.running {
		limited = s.warn(fmt.Sprintf(" (%d can)", widest))
	}
	state := s.dim("Drain ") + s.bold(cluster.Count(s.wave(), "worker")) + s.dim(" at a time")
	return setting{"+ -", state + limited, s.bold(fmt.Sprint(s.wave())) + s.dim(" at once") + limited, []binding{
		bind("+ =", "larger waves", func() { s.resizeWave(max(1, s.wave()/4)) }),
		bind("-", "smaller waves", func() { s.resizeWave(-max(1, s.wave()/5)) }),
	}}
}

func (s *pathScreen) resizeWave(by int) {
	if size := max(1, min(s.wave()+by, s.view().workers)); size != s.wave() {
		s.options.MaxUnavailable = cluster.Quota{Value: size}
		s.tune()
	}
}

func (s *pathScreen) kubeletSetting() setting {
	state, brief := "at every hop", s.dim("drain ")+s.bold("each hop")
	if s.options.Kubelets == cluster.FewestDrains {
		state, brief = "only when they must", s.bold("fewest")+s.dim(" drains")
	}
	return setting{"m", s.dim("Kubelets move ") + s.bold(state), brief, []binding{bind("m", "kubelet mode: every-hop or fewest-drains", s.switchKubelets)}}
}

func (s *pathScreen) switchKubelets() {
	mode := cluster.FewestDrains
	if s.options.Kubelets == cluster.FewestDrains {
		mode = cluster.EveryHop
	}
	// The mode decides how far workers that are left out let the route go, and whether those that lag need a hop of their own.
	_, newest := s.facts.APIServers()
	if s.options.Partial() || slices.ContainsFunc(s.facts.Nodes, func(node *cluster.Node) bool { return node.Kubelet.Less(newest) }) {
		s.change(func(options *cluster.Options) { options.Kubelets = mode })()
		return
	}
	s.options.Kubelets = mode
	s.tune()
}

func (s *pathScreen) rebootSetting() setting {
	keys := []binding{bind("b", "reboot while drained, or not", func() {
		s.options.Reboot = !s.options.Reboot
		s.tune()
	})}
	if s.options.Reboot {
		return setting{"b", s.bold("Reboot") + s.dim(" each drained node"), s.bold("reboots"), keys}
	}
	return setting{"b", s.bold("No") + s.dim(" reboots"), s.bold("no") + s.dim(" reboot"), keys}
}
