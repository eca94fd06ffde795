package preflight

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	masterRole       = "node-role.kubernetes.io/master"
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
)

var masterLabel = check{
	id: "master-label", severity: cluster.Warning, title: "A workload relies on the master label or taint",
	about: "kubeadm 1.24 takes the label `" + masterRole + "` off the control planes and adds the taint `" + controlPlaneRole +
		"`. Pods that select the first, or run there and tolerate only the old taint, cannot be scheduled again.",
	needs: []cluster.SurveyPart{cluster.PartPods},
	run: func(in Input) (found []finding) {
		hop, reached := in.hopReaching(24)
		if !reached {
			return nil
		}
		planes := cluster.Map(in.Facts.ControlPlanes(), func(node *cluster.Node) string { return node.Name })
		for _, pod := range livePods(in.Facts.Survey) {
			isCoreDNS := pod.Namespace == "kube-system" && pod.Labels["k8s-app"] == "kube-dns"
			onControlPlane := slices.Contains(planes, pod.Spec.NodeName)
			untolerated := onControlPlane && toleratesKey(pod, masterRole) && !toleratesKey(pod, controlPlaneRole) && !toleratesKey(pod, "")
			if !isCoreDNS && (untolerated || selectsMaster(pod)) {
				found = append(found, finding{
					Hop: hop.Kubernetes, Objects: []string{cluster.WorkloadNameOf(pod)},
					Message: "Pods rely on the master label or taint, which 1.24 replaces",
					Fix:     "Select and tolerate " + controlPlaneRole + " in them. Keep the old toleration until 1.25.",
				})
			}
		}
		return found
	},
}

func toleratesKey(pod *corev1.Pod, key string) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == key && t.Effect != corev1.TaintEffectNoExecute })
}

// selectsMaster reports whether every way in which the pod may be placed needs the master label.
func selectsMaster(pod *corev1.Pod) bool {
	if _, selects := pod.Spec.NodeSelector[masterRole]; selects {
		return true
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
			return e.Key == masterRole && (e.Operator == corev1.NodeSelectorOpExists || e.Operator == corev1.NodeSelectorOpIn)
		})
	})
}

// volumePlugin is a built-in volume type that is removed in a minor. If it has a CSI driver, its volumes migrate to that.
type volumePlugin struct {
	used   bool
	name   string
	minor  int
	driver string
}

func pluginsOf(s *corev1.PersistentVolumeSource, inline *corev1.VolumeSource) []volumePlugin {
	return cluster.Filter([]volumePlugin{
		{s.ScaleIO != nil || inline.ScaleIO != nil, "scaleIO", 22, ""},
		{s.Flocker != nil || inline.Flocker != nil, "flocker", 25, ""},
		{s.Quobyte != nil || inline.Quobyte != nil, "quobyte", 25, ""},
		{s.StorageOS != nil || inline.StorageOS != nil, "storageos", 25, ""},
		{s.Glusterfs != nil || inline.Glusterfs != nil, "glusterfs", 26, ""},
		{s.CephFS != nil || inline.CephFS != nil, "cephfs", 31, ""},
		{s.RBD != nil || inline.RBD != nil, "rbd", 31, ""},
		{s.Cinder != nil || inline.Cinder != nil, "cinder", 21, "cinder.csi.openstack.org"},
		{s.AWSElasticBlockStore != nil || inline.AWSElasticBlockStore != nil, "awsElasticBlockStore", 23, "ebs.csi.aws.com"},
		{s.GCEPersistentDisk != nil || inline.GCEPersistentDisk != nil, "gcePersistentDisk", 23, "pd.csi.storage.gke.io"},
		{s.AzureDisk != nil || inline.AzureDisk != nil, "azureDisk", 23, "disk.csi.azure.com"},
		{s.AzureFile != nil || inline.AzureFile != nil, "azureFile", 24, "file.csi.azure.com"},
		{s.VsphereVolume != nil || inline.VsphereVolume != nil, "vsphereVolume", 25, "csi.vsphere.vmware.com"},
		{s.PortworxVolume != nil || inline.PortworxVolume != nil, "portworxVolume", 31, "pxd.portworx.com"},
	}, func(plugin volumePlugin) bool { return plugin.used })
}

var inTreeVolume = check{
	id: "in-tree-volume", severity: cluster.Blocker, title: "A volume uses a built-in plugin that a hop removes",
	severities: blockerOrWarning,
	about: "Volumes such as `glusterfs` (1.26) and `rbd` or `cephfs` (1.31) cannot be mounted afterwards. Those of the cloud " +
		"providers are handed to a CSI driver instead, which is a blocker unless a CSIDriver or a CSINode shows it, or an " +
		"add-on of `--config` installs it first.",
	needs: []cluster.SurveyPart{cluster.PartPods, cluster.PartVolumes},
	run: func(in Input) (found []finding) {
		for _, volume := range in.Facts.Survey.Volumes {
			for _, plugin := range pluginsOf(&volume.Spec.PersistentVolumeSource, &corev1.VolumeSource{}) {
				found = append(found, plugin.findings(in, "pv/"+volume.Name)...)
			}
		}
		for _, pod := range livePods(in.Facts.Survey) {
			for i := range pod.Spec.Volumes {
				for _, plugin := range pluginsOf(&corev1.PersistentVolumeSource{}, &pod.Spec.Volumes[i].VolumeSource) {
					found = append(found, plugin.findings(in, podName(pod))...)
				}
			}
		}
		return found
	},
}

func (p volumePlugin) findings(in Input, object string) []finding {
	hop, reached := in.hopReaching(p.minor)
	if !reached {
		return nil
	}
	f := finding{
		Hop: hop.Kubernetes, Objects: []string{object}, Message: fmt.Sprintf("1.%d cannot mount volumes of type %s", p.minor, p.name),
		Fix: "Move the data to volumes of a CSI driver first.",
	}
	if p.driver == "" {
		return []finding{f}
	}
	f.Message = fmt.Sprintf("1.%d hands volumes of type %s to the CSI driver %s", p.minor, p.name, p.driver)
	if in.hasCSIDriver(p.driver, hop) {
		f.Severity, f.Fix = cluster.Warning, "Make sure that the driver runs on every node that mounts them."
		return []finding{f}
	}
	if unread := unreadParts(in, cluster.PartCSIDrivers); len(unread) > 0 {
		return unread
	}
	f.Message += ", which is not installed"
	f.Fix = "Install the driver before that hop. This shows it: kubectl get csidriver " + p.driver
	return []finding{f}
}

// hasCSIDriver reports whether the driver is installed, or will be by the time that the hop moves the control plane.
func (in Input) hasCSIDriver(driver string, by cluster.Hop) bool {
	if slices.Contains(in.Facts.Survey.CSIDrivers, driver) {
		return true
	}
	for _, hop := range in.Route {
		for _, addon := range in.Facts.Survey.AddonContents {
			early := hop.Kubernetes.Less(by.Kubernetes) || hop.Kubernetes == by.Kubernetes && addon.At == cluster.BeforeControlPlane
			if early && addon.Holds(hop) && slices.Contains(addon.CSIDrivers, driver) {
				return true
			}
		}
	}
	return false
}
