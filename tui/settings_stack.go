package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// stackSettings are the parts of --whole-stack. Each is offered only where it concerns this cluster and path. A change takes a new
// preview, as sources, boot loaders and charts are only looked at for what is to move.
func (s *pathScreen) stackSettings() []setting {
	if s.isPass() {
		return s.cgroupSetting()
	}
	return slices.Concat(s.etcdSetting(), s.runtimeSetting(), s.cgroupSetting(), s.addonSetting())
}

// wholeStack turns all the parts on or off. It is nil where none is offered.
func (s *pathScreen) wholeStack() []setting {
	if s.isPass() || len(s.stackSettings()) == 0 {
		return nil
	}
	state := "--whole-stack is " + s.bold("off")
	if unmoved := s.view().outgrown.Unmoved(s.options); len(unmoved) > 0 {
		state = s.warn("--whole-stack is off. Due on this path: " + strings.Join(unmoved, ", "))
	} else if s.movesWholeStack() {
		state = "--whole-stack is " + s.bold("on")
	}
	return []setting{{"W", state, state, []binding{bind("W", "move the whole stack, or not", s.change(s.switchWholeStack))}}}
}

func (s *pathScreen) movesWholeStack() bool {
	return s.options.UpgradeEtcd != "" && s.options.UpgradeRuntime != "" && s.options.CgroupV2 && s.options.UpgradeAddons
}

// switchWholeStack keeps the versions that the flags have named.
func (s *pathScreen) switchWholeStack(options *cluster.Options) {
	if s.movesWholeStack() {
		options.UpgradeEtcd, options.UpgradeRuntime, options.CgroupV2, options.UpgradeAddons = "", "", false, false
		return
	}
	given := s.config.Options
	*options = options.With(cluster.Options{WholeStack: true, UpgradeEtcd: given.UpgradeEtcd, UpgradeRuntime: given.UpgradeRuntime})
}

// versionChoice words --upgrade-etcd or --upgrade-runtime, in full and briefly.
func versionChoice(choice, asNeeded, without string) (state, brief string) {
	switch choice {
	case "":
		return without, "stays"
	case asNeeded:
		return "moves as needed", "moves"
	}
	return "moves to " + choice, "to " + choice
}

// switched turns such a choice off, or else on with the version that the flag has named.
func switched(choice, given, asNeeded string) string {
	if choice != "" {
		return ""
	}
	return cmp.Or(given, asNeeded)
}

func (s *pathScreen) etcdSetting() []setting {
	name, without := "etcd ", "lacks a patch"
	if s.facts.Config.ExternalEtcd {
		name, without = "External etcd ", "is left alone"
	} else if !s.view().outgrown.Etcd {
		return nil
	}
	state, brief := versionChoice(s.options.UpgradeEtcd, cluster.EtcdAsNeeded, without)
	if s.options.UpgradeEtcd == "" && !s.facts.Config.ExternalEtcd { // kubeadm moves a stacked etcd in any case
		brief = "unpatched"
		if slices.Contains(s.options.Fix, cluster.FindingEtcdMinimum) {
			state, brief = "is patched by a repair", "patched"
		}
	}
	key := bind("E", "upgrade etcd, or not", s.change(func(options *cluster.Options) {
		options.UpgradeEtcd = switched(options.UpgradeEtcd, s.config.Options.UpgradeEtcd, cluster.EtcdAsNeeded)
	}))
	return []setting{{"E", s.dim(name) + s.bold(state), s.dim("etcd ") + s.bold(brief), []binding{key}}}
}

func (s *pathScreen) runtimeSetting() []setting {
	given := s.config.Options
	if !s.view().outgrown.Runtime && s.options.UpgradeRuntime == "" && given.UpgradeRuntime == "" && !given.WholeStack {
		return nil
	}
	state, brief := versionChoice(s.options.UpgradeRuntime, cluster.RuntimeAsNeeded, "is left alone")
	key := bind("R", "upgrade the container runtime, or not", s.change(func(options *cluster.Options) {
		options.UpgradeRuntime = switched(options.UpgradeRuntime, given.UpgradeRuntime, cluster.RuntimeAsNeeded)
	}))
	return []setting{{"R", s.dim("Runtime ") + s.bold(state), s.dim("runtime ") + s.bold(brief), []binding{key}}}
}

func (s *pathScreen) cgroupSetting() []setting {
	if !s.view().hasCgroupV1 {
		return nil
	}
	state := s.dim("cgroup v1 ") + s.bold("stays")
	if s.options.CgroupV2 {
		state = s.bold("Reboot") + s.dim(" into cgroup v2")
	}
	key := bind("C", "switch to cgroup v2, or not", s.change(func(options *cluster.Options) { options.CgroupV2 = !options.CgroupV2 }))
	return []setting{{"C", state, state, []binding{key}}}
}

// addonSetting leaves out the add-ons that the configuration upgrades, which move in any case.
func (s *pathScreen) addonSetting() []setting {
	moves := cluster.Filter(s.preview.Schedule.Moves, func(move cluster.AddonMove) bool { return move.By != cluster.AddonMoverConfig })
	if len(moves) == 0 {
		return nil
	}
	state, brief := s.bold("move as needed"), "move"
	if !s.options.UpgradeAddons {
		state, brief = s.bold("stay")+s.warn(" ("+cluster.Count(len(moves), "upgrade")+" due)"), "stay"
	}
	key := bind("A", "upgrade the add-ons, or not", s.change(func(options *cluster.Options) { options.UpgradeAddons = !options.UpgradeAddons }))
	return []setting{{"A", s.dim("Add-ons ") + state, s.dim("add-ons ") + s.bold(brief), []binding{key}}}
}
