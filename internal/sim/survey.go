package sim

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// storedKubeletConfig is the ConfigMap kubelet-config, from which kubeadm writes each node's file.
const storedKubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
`

func (a api) Survey(ctx context.Context, route []cluster.Hop, options cluster.Options) (survey *cluster.Survey, err error) {
	err = a.onAPI(ctx, Op{Name: "Survey"}, func() error {
		survey = a.cluster.survey()
		a.cluster.surveyStorage(survey, options)
		survey.Installed = a.cluster.installedAddons()
		survey.AddonContents, survey.HelmObjects = a.cluster.addonContents(options.Addons), slices.Clone(a.cluster.helmObjects)
		survey.DryRuns = a.cluster.dryRuns(route, options.Addons)
		return nil
	})
	return survey, err
}

func (c *Cluster) survey() *cluster.Survey {
	survey := &cluster.Survey{KubeletConfigMap: "kubelet-config", KubeletConfig: cmp.Or(c.kubeletConfig, storedKubeletConfig)}
	survey.KubeProxyConfig = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: iptables\n"
	for _, n := range c.nodes {
		if c.byName[n.name] != nil {
			survey.Nodes = append(survey.Nodes, n.surveyed())
		}
	}
	for _, w := range c.workloads {
		for _, p := range w.pods {
			if !p.terminating {
				survey.Pods = append(survey.Pods, p.surveyed())
			}
		}
		if w.MinAvailable > 0 {
			survey.Budgets = append(survey.Budgets, w.budget())
		}
	}
	return survey
}

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

func (n *node) surveyed() corev1.Node {
	object := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{corev1.LabelHostname: n.name}}}
	maps.Copy(object.Labels, n.labels)
	object.Spec.Unschedulable, object.Status.NodeInfo.KernelVersion = n.cordoned, "6.8.0"
	object.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
	if n.controlPlane {
		object.Labels[controlPlaneRole] = ""
		object.Spec.Taints = []corev1.Taint{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
	}
	return object
}

func (p *pod) surveyed() corev1.Pod {
	controller := p.controller()
	object := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: p.owner.Namespace, Name: p.name, UID: types.UID(p.uid), Labels: map[string]string{"app": p.owner.Name},
		OwnerReferences: []metav1.OwnerReference{{Kind: controller.Kind, Name: controller.Name, Controller: new(true)}},
	}}
	object.Spec = p.owner.placement()
	if p.owner.Kind == "Deployment" {
		object.Labels["pod-template-hash"] = p.templateHash()
	}
	object.Spec.Containers = []corev1.Container{{Name: p.owner.Name, Image: "registry.demo.invalid/" + p.owner.Name + ":1"}}
	object.Status.Phase = corev1.PodPending
	if p.node != nil {
		object.Spec.NodeName, object.Status.Phase = p.node.name, corev1.PodRunning
	}
	if p.serving() {
		object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return object
}

func (w *workload) placement() (spec corev1.PodSpec) {
	if w.Pinned != "" {
		spec.NodeSelector = map[string]string{corev1.LabelHostname: w.Pinned}
	}
	if w.Pool != "" {
		spec.NodeSelector = map[string]string{"pool": w.Pool}
	}
	if w.OnControlPlanes {
		spec.Tolerations = []corev1.Toleration{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
	}
	if w.Apart {
		term := corev1.PodAffinityTerm{LabelSelector: w.selector(), TopologyKey: corev1.LabelHostname}
		apart := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: apart}
	}
	return spec
}

func (w *workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.Name}}
}

func (w *workload) budget() policyv1.PodDisruptionBudget {
	return policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:     w.selector(),
			MinAvailable: new(intstr.FromInt(w.MinAvailable)),
		},
		Status: policyv1.PodDisruptionBudgetStatus{
			ExpectedPods: int32(w.Replicas), DesiredHealthy: int32(w.MinAvailable), CurrentHealthy: int32(w.available()),
			DisruptionsAllowed: int32(max(0, w.available()-w.MinAvailable)),
		},
	}
}
