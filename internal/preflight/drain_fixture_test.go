package preflight

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// deploy adds a Deployment in the namespace shop, with a ready pod on each of the nodes.
// The pods that it returns may be changed until the next call.
func deploy(in Input, name string, nodes ...string) []corev1.Pod {
	survey := in.Facts.Survey
	for i, node := range nodes {
		survey.Pods = append(survey.Pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: fmt.Sprint(name, "-", i), Labels: map[string]string{"app": name, "pod-template-hash": "5d8"},
				OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: name + "-5d8", Controller: new(true)}},
			},
			Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
				Image:     "registry.example.com/" + name + ":1",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
			}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		})
	}
	return survey.Pods[len(survey.Pods)-len(nodes):]
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

// protect adds a budget for a Deployment, with the status that Kubernetes would give it.
func protect(in Input, app string, minAvailable int32) *policyv1.PodDisruptionBudget {
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DesiredHealthy: minAvailable}
	for i := range in.Facts.Survey.Pods {
		if pod := &in.Facts.Survey.Pods[i]; pod.Labels["app"] == app {
			status.ExpectedPods++
			if cluster.PodReady(pod) {
				status.CurrentHealthy++
			}
		}
	}
	status.DisruptionsAllowed = max(0, status.CurrentHealthy-minAvailable)
	budgets := &in.Facts.Survey.Budgets
	*budgets = append(*budgets, policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: app}, Status: status,
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: selecting(app), MinAvailable: new(intstr.FromInt32(minAvailable))},
	})
	return &(*budgets)[len(*budgets)-1]
}

// pinVolume gives the pod a local volume on its node.
func pinVolume(in Input, pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{
		{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}},
	}
	here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}}
	in.Facts.Survey.Volumes = append(in.Facts.Survey.Volumes, corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
		ClaimRef: &corev1.ObjectReference{Namespace: pod.Namespace, Name: pod.Name},
		NodeAffinity: &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}}},
		},
	}})
}

func spread(pod *corev1.Pod) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: selecting(pod.Labels["app"]), TopologyKey: corev1.LabelHostname},
		},
	}}
}

func addEmptyDir(pod *corev1.Pod) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
}
