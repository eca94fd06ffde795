package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

const removedWhere = "It looks in kubeadm-config, the ConfigMaps of the kubelet and kube-proxy, each node's patches, and the kubelet's " +
	"unit, drop-ins and environment files."

var removedFlag = removedSettings(retired.Flag, check{
	id: "removed-flag", title: "A flag is set that a hop removes",
	about: "A component does not start with a flag that it no longer knows. " + removedWhere +
		" Flags that a kubeadm on the route removes by itself are left to it.",
	repair: "Removes the flag at the hop that drops it, or renames it if it has a successor. A flag whose job must move elsewhere has no repair.",
})

var removedGate = removedSettings(retired.Gate, check{
	id: "removed-gate", title: "A feature gate is set that a hop removes or locks",
	about: "A component does not start with a gate that it no longer knows, or with one that is locked to the other value. " +
		"kubeadm's own gates count too. " + removedWhere,
	repair: "Removes the gate at the hop that drops or locks it.",
})

var removedPlugin = removedSettings(retired.Plugin, check{
	id: "removed-admission-plugin", title: "An admission plugin is named that a hop removes",
	about: "The API server does not start while a plugin that it no longer has is enabled or disabled. " +
		"Whatever the plugin enforced ends with it, so put its successor in place first.",
	repair: "Takes the plugin out of the list at the hop that drops it.",
})

// flagSource is a place from which one component gets flags.
type flagSource struct {
	place
	owner   string
	rewrite func(text string, rule kubeadmconfig.Rule) (string, error)
}

func yamlSource(at place, owner string, path ...string) flagSource {
	return flagSource{at, owner, func(text string, rule kubeadmconfig.Rule) (string, error) {
		return kubeadmconfig.RewriteYAML(text, path, rule)
	}}
}

// flagSourcesOf returns the places that kubeadm does not rewrite. It writes manifests and config.yaml anew, so those are left out.
func flagSourcesOf(in Input) (sources []flagSource, unchecked []finding) {
	sources = []flagSource{yamlSource(kubeadmConfigPlace(in), retired.Kubeadm, "featureGates")}
	for _, component := range cluster.Components() {
		sources = append(sources, yamlSource(kubeadmConfigPlace(in), string(component), kubeadmconfig.SectionPath(component)...))
	}
	if survey := in.Facts.Survey; survey != nil {
		sources = append(sources, yamlSource(kubeletConfigPlace(in), retired.Kubelet))
		if in.Facts.KubeProxy != nil {
			sources = append(sources,
				yamlSource(place{kind: cluster.EditConfigMap, path: "kube-proxy/config.conf", text: survey.KubeProxyConfig}, retired.KubeProxy))
		}
	}
	nodes, unchecked := surveyedNodes(in)
	for _, node := range nodes {
		sources = append(sources, flagSourcesOn(node)...)
	}
	return sources, append(unchecked, unreadParts(in, cluster.PartKubeletConfig, cluster.PartKubeProxyConfig)...)
}

func flagSourcesOn(node *cluster.Node) (sources []flagSource) {
	survey := node.Host.Survey
	for _, file := range survey.KubeletFlagFiles {
		sources = append(sources, flagSource{filePlace(node, file), retired.Kubelet, func(text string, rule kubeadmconfig.Rule) (string, error) {
			return kubeadmconfig.RewriteFlagFile(text, rule), nil
		}})
	}
	if file := survey.KubeletConfig; file.Path != "" && file.Path != cluster.KubeletConfigFile {
		sources = append(sources, yamlSource(filePlace(node, file), retired.Kubelet))
	}
	for _, file := range survey.Patches {
		target := kubeadmconfig.PatchTarget(file.Path)
		if _, runs := node.Host.Manifests[cluster.Component(target)]; runs {
			sources = append(sources, yamlSource(filePlace(node, file), target))
		} else if target == kubeadmconfig.KubeletTarget {
			sources = append(sources, yamlSource(filePlace(node, file), retired.Kubelet))
		}
	}
	return sources
}

// removedSettings completes the check for one kind of setting.
func removedSettings(kind retired.Kind, c check) check {
	c.severity, c.repairOrder = cluster.Blocker, repairRemovedSettings
	c.run = func(in Input) []finding {
		sources, found := flagSourcesOf(in)
		for _, s := range sources {
			var flags kubeadmconfig.Flags
			if _, err := s.rewrite(s.text, flags.Collect); err != nil {
				found = append(found, notChecked(fmt.Sprintf("%s cannot be read: %v", s.place, err), s.node))
			}
			for _, setting := range in.retiredOnRoute(s.owner, flags) {
				if setting.Kind == kind && !in.kubeadmCleans(s, setting) {
					found = append(found, s.report(in, setting))
				}
			}
		}
		return found
	}
	return c
}

// retiredOnRoute returns the settings among the flags that some hop rejects.
func (in Input) retiredOnRoute(owner string, flags kubeadmconfig.Flags) (settings []retired.Setting) {
	for _, flag := range flags {
		for _, setting := range retired.In(owner, flag) {
			if _, reached := in.firstFrom(setting.Minor); reached {
				settings = append(settings, setting)
			}
		}
	}
	return settings
}

// kubeadmCleans reports whether a kubeadm of the route takes the setting out of kubeadm-flags.env by itself.
func (in Input) kubeadmCleans(s flagSource, setting retired.Setting) bool {
	return s.path == cluster.KubeadmFlagsFile &&
		slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool { return hop.Kubernetes.Minor() == setting.CleanedBy })
}

func (s flagSource) report(in Input, setting retired.Setting) finding {
	hop, _ := in.firstFrom(setting.Minor)
	f := finding{
		Hop: hop, Nodes: []string{s.node}, Objects: []string{s.owner + "/" + setting.Name},
		Message: fmt.Sprintf("%s 1.%d no longer has the %s %s", s.owner, setting.Minor, setting.Kind, setting),
		Detail:  fmt.Sprintf("%s is set in %s", setting, s.place),
	}
	if setting.Locked {
		f.Message = fmt.Sprintf("%s 1.%d locks the %s %s to the other value", s.owner, setting.Minor, setting.Kind, setting)
	}
	action := fmt.Sprintf("remove %s's %s %s", s.owner, setting.Kind, setting)
	if setting.Successor != "" {
		action = fmt.Sprintf("rename %s's %s to --%s", s.owner, setting, setting.Successor)
	}
	if setting.Manual != "" {
		f.Fix = fmt.Sprintf("Before %s, %s, and %s: %s", hop, action, setting.Manual, s.editHint())
		return f
	}
	f.Fix = fmt.Sprintf("Before %s, %s: %s", hop, action, s.editHint())
	f.changes = []change{{place: s.place, summary: action, apply: func(text string) (string, error) { return s.rewrite(text, setting.Strip) }}}
	return f
}

// without returns the flags with the settings taken out, or renamed.
func without(flags kubeadmconfig.Flags, settings []retired.Setting) (left kubeadmconfig.Flags) {
	for _, flag := range flags {
		keep := true
		for i := 0; keep && i < len(settings); i++ {
			flag, keep = settings[i].Strip(flag)
		}
		if keep {
			left = append(left, flag)
		}
	}
	return left
}

// onlyRunning returns the retired settings that run now, and that kubeadm will not write again.
func (in Input) onlyRunning(owner string, running, next kubeadmconfig.Flags) []retired.Setting {
	kept := in.retiredOnRoute(owner, next)
	return slices.DeleteFunc(in.retiredOnRoute(owner, running), func(s retired.Setting) bool { return slices.Contains(kept, s) })
}

var removedSettingDropped = check{
	id: "removed-setting-dropped", severity: cluster.Blocker, title: "A setting that a hop removes is only in a manifest",
	about: "kubeadm writes the manifests anew at the first hop, so the setting goes then, and it is never adopted. " +
		"Where that hop is the one that removes it, and nothing has to take its place, this is only information.",
	run: func(in Input) []finding {
		planes, found := controlPlanesOf(in)
		for _, m := range planes.manifests {
			for _, setting := range in.onlyRunning(string(m.component), kubeadmconfig.FlagsOf(m.Running), kubeadmconfig.FlagsOf(m.Next)) {
				if setting.Successor != "" {
					continue // manifest-drift reports it, under its new name
				}
				first := in.Route[0].Kubernetes
				f := finding{
					Hop: first, Nodes: []string{m.node.Name}, Objects: []string{string(m.component) + "/" + setting.Name},
					Message: fmt.Sprintf("kubeadm will drop %s's %s %s, which 1.%d rejects", m.component, setting.Kind, setting, setting.Minor),
					Fix:     fmt.Sprintf("Nothing can keep %s beyond 1.%d. To keep it until then, add it to kubeadm-config.", setting, setting.Minor-1),
				}
				if setting.Manual != "" {
					f.Fix = fmt.Sprintf("Nothing can keep %s: %s, then pass --ignore removed-setting-dropped.", setting, setting.Manual)
				} else if first.Minor() >= setting.Minor {
					f.Severity, f.Fix = cluster.Info, "Nothing: it would keep the new version from starting."
				}
				found = append(found, f)
			}
		}
		return found
	},
}
