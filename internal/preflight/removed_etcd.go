package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
	"github.com/kubehop/kubehop/internal/route"
)

// etcd's flags differ from the others in two ways. Their successors arrive late, so a flag cannot always be renamed at the first
// hop. And which etcd a hop runs is decided by etcd.local.imageTag, where that is set.

// forPinnedEtcd returns etcd's settings as they stand under a pinned tag. One that only a newer minor of etcd rejects does no harm
// on any hop, and one that the pinned minor rejects does so from the first.
func (in Input) forPinnedEtcd(settings []retired.Setting) (rejected []retired.Setting) {
	pinned := cluster.VersionOf(in.Facts.Config.EtcdTag)
	if pinned.IsZero() {
		return settings
	}
	for _, setting := range settings {
		if pinned.Minor() < route.EtcdFor(cluster.VersionOf(fmt.Sprintf("1.%d.0", setting.Minor))).Minor() {
			continue
		}
		if !setting.Clashes { // a clash also takes the kubeadm that writes the successor
			setting.Minor = min(setting.Minor, in.Route[0].Kubernetes.Minor())
		}
		rejected = append(rejected, setting)
	}
	return rejected
}

// keepsOldName reports whether the first hop does not take the setting's successor yet.
func (in Input) keepsOldName(setting retired.Setting) bool {
	return in.Route[0].Kubernetes.Minor() < setting.SuccessorSince
}

// replaceEtcdFlag returns a ClusterConfiguration in which the successor of one of etcd's extraArgs does its job.
func replaceEtcdFlag(text string, setting retired.Setting) (string, error) {
	config, err := kubeadmconfig.Parse(text)
	if err != nil {
		return "", err
	}
	old := config.Etcd.Local.ExtraArgs.Named(setting.Name)
	if len(old) == 0 {
		return text, nil
	}
	text, err = kubeadmconfig.RewriteYAML(text, kubeadmconfig.SectionPath(cluster.EtcdPod), func(flag kubeadmconfig.Flag) (kubeadmconfig.Flag, bool) {
		return flag, flag.Name != setting.Name
	})
	if err != nil {
		return "", err
	}
	return kubeadmconfig.AddEtcdFlag(text, setting.Replace(old[len(old)-1]))
}

// adoptedUnderOldName reports the flags that --fix manifest-drift is about to put into the configuration, and that a later hop
// rejects. That hop finds them there and repairs them, so these findings carry no change.
func adoptedUnderOldName(in Input) (found []finding) {
	if !slices.Contains(in.Options.Fix, idManifestDrift) {
		return nil
	}
	planes, _ := controlPlanesOf(in) // manifest-drift reports what could not be read
	for _, m := range planes.manifests {
		for _, setting := range in.retiredOnRoute(string(m.component), m.running) {
			object := string(m.component) + "/" + setting.Name
			if kubeadmconfig.SameEffect(m.running.Named(setting.Name), m.next.Named(setting.Name)) || in.Options.SinglesOut(idManifestDrift, object) {
				continue
			}
			f := in.retiredFinding(string(m.component), setting)
			f.Nodes, f.Repair = []string{m.node.Name}, repairOf(string(m.component), setting)
			if losesNothingWithout(string(m.component), setting) {
				f.RepairLoses = cluster.LosesNothing
			}
			f.Detail = fmt.Sprintf("%s is set in %s, and --fix manifest-drift keeps it under that name", setting, m.component.Path())
			f.Fix = fmt.Sprintf("Pass --fix removed-flag too, which replaces it at the hop to %s.", f.Hop)
			found = append(found, f)
		}
	}
	return found
}
