package preflight

import (
	"iter"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubehop/kubehop/internal/cluster"
)

// livePods returns the pods that have neither ended nor been deleted.
func livePods(survey *cluster.Survey) (pods []*corev1.Pod) {
	for i := range survey.Pods {
		pod := &survey.Pods[i]
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !ended && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// runningImages yields the image of every container of the live pods.
func runningImages(survey *cluster.Survey) iter.Seq2[*corev1.Pod, string] {
	return func(yield func(*corev1.Pod, string) bool) {
		for _, pod := range livePods(survey) {
			for i := range pod.Spec.Containers {
				if !yield(pod, pod.Spec.Containers[i].Image) {
					return
				}
			}
		}
	}
}

// imagePath returns an image without its tag and digest.
func imagePath(image string) string {
	image, _, _ = strings.Cut(image, "@")
	return strings.TrimSuffix(image, ":"+cluster.TagOf(image))
}

// programOf returns the last part of an image's path that tells one program from another.
func programOf(image string) string {
	return path.Base(strings.TrimSuffix(imagePath(image), "/controller"))
}

func nodeNameOf(pod *corev1.Pod) string { return pod.Spec.NodeName }

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// podIndex finds pods by their labels without visiting the whole cluster for each selector.
type podIndex map[podLabel][]*corev1.Pod

// podLabel with no key stands for the whole namespace.
type podLabel struct{ namespace, key, value string }

func indexPods(survey *cluster.Survey) podIndex {
	index := podIndex{}
	for _, pod := range livePods(survey) {
		all := podLabel{namespace: pod.Namespace}
		index[all] = append(index[all], pod)
		for key, value := range pod.Labels {
			label := podLabel{pod.Namespace, key, value}
			index[label] = append(index[label], pod)
		}
	}
	return index
}

// matching returns the pods that a selector picks. One that is nil or invalid picks none, as in Kubernetes.
func (index podIndex) matching(namespace string, written *metav1.LabelSelector) []*corev1.Pod {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil || written == nil {
		return nil
	}
	candidates := index[podLabel{namespace: namespace}]
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if value, exact := selector.RequiresExactMatch(requirement.Key()); exact {
			if fewer := index[podLabel{namespace, requirement.Key(), value}]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
	}
	return cluster.Filter(candidates, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
}
