package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

const removedWhere = "It looks in kubeadm-config, the ConfigMaps of the kubelet and kube-proxy, kube-proxy's DaemonSet, each node's patches, " +
	"and the kubelet's unit, drop-ins and environment files."

var removedFlag = removedSettings(retired.Flag, check{
	id: "removed-flag", title: "A flag is set that a hop removes",
	loses: "The component no longer does what the flag asked for, unless that had no effect or has a successor.",
	about: "A component does not start with a flag or a value that it no longer knows, and etcd 3.6 not with an experimental flag " +
		"beside the successor that kubeadm writes. " + removedWhere + " Flags that a kubeadm on the route removes by itself are left to it.",
	repair: "Removes the flag at the hop that drops it, or renames it if it has a successor. A flag whose job must move elsewhere has no repair.",
})

var removedGate = removedSettings(retired.Gate, check{
	id: "removed-gate", title: "A feature gate is set that a hop removes or locks",
	loses: "The feature is turned on or off against your setting, unless the gate is locked to the value that you gave it.",
	about: "A component does not start with a gate that it no longer knows, or with one that is locked to the other value. " +
		"kubeadm's own gates count too. " + removedWhere,
	repair: "Removes the gate at the hop that drops or locks it. kubeadm's `PublicKeysECDSA` becomes `encryptionAlgorithm`.",
})

var removedPlugin = removedSettings(retired.Plugin, check{
	id: "removed-admission-plugin", title: "An admission plugin is named that a hop removes",
	loses: "What the plugin enforced is no longer enforced.",
	about: "The API server does not start while a plugin that it no longer has is enabled or disabled. " +
		"Whatever the plugin enforced ends with it, so put its successor in place first.",
	repair: "Takes the plugin out of the list at the hop that drops it.",
})

var removedController = removedSettings(retired.Controller, check{
	id: "removed-controller", title: "--controllers names a controller that a hop removes",
	loses:  "The controller's work is no longer done, unless something else takes it over.",
	about:  "The controller manager does not start while a controller that it no longer has is turned on or off.",
	repair: "Takes the controller out of the list at the hop that drops it.",
})

var removedAPIVersion = removedSettings(retired.APIVersion, check{
	id: "removed-api-version", title: "--runtime-config names an API version that a hop removes",
	loses: "Clients that still use that API version fail.",
	about: "The API server does not start while a version that it no longer knows is turned on or off. It does start with some that it " +
		"has only stopped serving; those are reported at that one hop, if they are turned on. Move whatever uses the version first.",
	repair: "Takes the version out of the list at the hop that drops it. It does not turn a newer version on.",
})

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
				if setting.Kind == kind && !in.kubeadmCleans(s, setting) && !in.goesWithDocker(s, setting) {
					found = append(found, s.report(in, setting))
				}
			}
		}
		if kind == retired.Flag {
			found = append(found, adoptedUnderOldName(in)...)
		}
		if kind == retired.Flag || kind == retired.Gate {
			found = append(found, retiredInDaemonSet(in, kind)...)
		}
		return found
	}
	return c
}

// retiredInDaemonSet looks at kube-proxy's command, since --fix addon-drift carries hand edits to it across every hop.
func retiredInDaemonSet(in Input, kind retired.Kind) (found []finding) {
	if unread := unreadParts(in, cluster.PartKubeProxy); len(unread) > 0 || in.Facts.Survey.KubeProxy == nil {
		return unread
	}
	var flags kubeadmconfig.Flags
	for _, container := range in.Facts.Survey.KubeProxy.Spec.Template.Spec.Containers {
		if container.Name == retired.KubeProxy {
			flags = kubeadmconfig.ParseFlags(slices.Concat(container.Command, container.Args))
		}
	}
	for _, setting := range in.retiredOnRoute(retired.KubeProxy, flags) {
		if setting.Kind == kind {
			f := in.retiredFinding(retired.KubeProxy, setting)
			f.Detail = fmt.Sprintf("%s is set in the DaemonSet kube-proxy", setting)
			f.Fix = fmt.Sprintf("Before %s, %s: %s", f.Hop, repairOf(retired.KubeProxy, setting),
				command("kubectl", "-n", "kube-system", "edit", "daemonset", "kube-proxy"))
			found = append(found, f)
		}
	}
	return found
}

// retiredOnRoute returns the settings among the flags that some hop rejects.
func (in Input) retiredOnRoute(owner string, flags kubeadmconfig.Flags) (settings []retired.Setting) {
	for _, flag := range flags {
		settings = append(settings, retired.In(owner, flag)...)
	}
	if owner == string(cluster.EtcdPod) {
		settings = in.forPinnedEtcd(settings)
	}
	return in.onRoute(settings)
}

func (in Input) onRoute(settings []retired.Setting) []retired.Setting {
	return cluster.Filter(settings, func(setting retired.Setting) bool {
		_, reached := in.firstFrom(setting.Minor)
		if setting.Unserved { // it does no harm once that hop is behind
			_, reached = in.hopReaching(setting.Minor)
		}
		return reached
	})
}

// kubeadmCleans reports whether a kubeadm of the route takes the setting out of kubeadm-flags.env by itself.
func (in Input) kubeadmCleans(s flagSource, setting retired.Setting) bool {
	return s.path == cluster.KubeadmFlagsFile &&
		slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool { return hop.Kubernetes.Minor() == setting.CleanedBy })
}

// retiredFinding begins the finding for a setting, at the hop that rejects it.
func (in Input) retiredFinding(owner string, setting retired.Setting) finding {
	hop, _ := in.firstFrom(setting.Minor)
	f := finding{Hop: hop, Objects: []string{owner + "/" + setting.Name}}
	switch {
	case setting.Locked:
		f.Message = fmt.Sprintf("%s 1.%d locks the %s %s to the other value", owner, setting.Minor, setting.Kind, setting)
	case setting.Unserved:
		f.Message = fmt.Sprintf("%s 1.%d no longer serves the %s %s", owner, setting.Minor, setting.Kind, setting)
	case setting.Clashes:
		f.Message = fmt.Sprintf("%s does not start with %s beside its successor, which kubeadm 1.%d writes", owner, setting, setting.Minor)
	case owner == string(cluster.EtcdPod):
		f.Message = fmt.Sprintf("The etcd of 1.%d no longer has the %s %s", setting.Minor, setting.Kind, setting)
	default:
		f.Message = fmt.Sprintf("%s 1.%d no longer has the %s %s", owner, setting.Minor, setting.Kind, setting)
	}
	return f
}

// repairOf says in words what takes the setting out.
func repairOf(owner string, setting retired.Setting) string {
	switch {
	case setting.Gate != "":
		return fmt.Sprintf("replace %s's %s with the feature gate %s", owner, setting, setting.Gate)
	case setting.Successor != "":
		return fmt.Sprintf("rename %s's %s to --%s", owner, setting, setting.Successor)
	}
	return fmt.Sprintf("remove %s's %s %s", owner, setting.Kind, setting)
}

func (s flagSource) report(in Input, setting retired.Setting) finding {
	f := in.retiredFinding(s.owner, setting)
	f.Nodes, f.Detail = []string{s.node}, fmt.Sprintf("%s is set in %s", setting, s.place)
	action := repairOf(s.owner, setting)
	if setting.Manual != "" {
		f.Fix = fmt.Sprintf("Before %s, %s, and %s: %s", f.Hop, action, setting.Manual, s.editHint())
		return f
	}
	if losesNothingWithout(s.owner, setting) {
		f.RepairLoses = cluster.LosesNothing
	}
	apply := func(text string) (string, error) { return s.rewrite(text, setting.Strip) }
	switch {
	case s.owner == string(cluster.EtcdPod) && s.path == cluster.KubeadmConfigKey && setting.Successor != "":
		apply = func(text string) (string, error) { return replaceEtcdFlag(text, setting) }
	case s.owner == retired.Kubeadm && setting.Name == ecdsaGate:
		config, _ := kubeadmconfig.Parse(s.text) // the repair fails on the same error, and is then not offered
		action += ", and set encryptionAlgorithm to " + keyTypeOf(config)
		f.changes = []change{{place: s.place, summary: action, apply: keepKeyType}}
	}
	f.Fix = fmt.Sprintf("Before %s, %s: %s", f.Hop, action, s.editHint())
	if setting.SuccessorSince == setting.Minor {
		f.Fix += "\nThe etcd that runs before that hop does not take the successor, so run no older kubeadm after this edit."
	}
	f.changes = append(f.changes, change{place: s.place, summary: action, apply: apply})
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

// retiredFromDrift returns the settings that drift leaves to the checks of this file, or compares under their new names.
func (in Input) retiredFromDrift(owner string, flags kubeadmconfig.Flags) []retired.Setting {
	return slices.DeleteFunc(in.retiredOnRoute(owner, flags), in.keepsOldName)
}

// onlyRunning returns the retired settings that run now, and that kubeadm will not write again.
func (in Input) onlyRunning(owner string, running, next kubeadmconfig.Flags) []retired.Setting {
	kept := in.retiredOnRoute(owner, next)
	return slices.DeleteFunc(in.retiredFromDrift(owner, running), func(s retired.Setting) bool { return slices.Contains(kept, s) })
}

var removedSettingDropped = check{
	id: "removed-setting-dropped", severity: cluster.Blocker, title: "A setting that a hop removes is only in a manifest",
	severities: blockerOrInfo,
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
					Message: fmt.Sprintf("kubeadm will drop %s's %s %s, which 1.%d no longer has", m.component, setting.Kind, setting, setting.Minor),
					Fix:     fmt.Sprintf("Nothing can keep %s beyond 1.%d. To keep it until then, add it to kubeadm-config.", setting, setting.Minor-1),
				}
				if setting.Manual != "" {
					f.Fix = fmt.Sprintf("Nothing can keep %s: %s, then pass --ignore removed-setting-dropped.", setting, setting.Manual)
				} else if first.Minor() >= setting.Minor {
					f.Severity, f.Fix = cluster.Info, "Nothing: the new version does not have it."
				}
				found = append(found, f)
			}
		}
		return found
	},
}
