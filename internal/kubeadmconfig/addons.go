package kubeadmconfig

import (
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The functions named Edits, here and in addons_config.go, return the strategic patch that gives an object back what kubeadm
// would take from it. That is empty for one that nobody has edited.

//go:embed stockaddons.yaml
var stockAddonsYAML []byte

type addonObjects struct {
	Deployment      appsv1.Deployment
	Service         corev1.Service
	DaemonSet       appsv1.DaemonSet
	ProxyKubeconfig string
}

var stockAddons = sync.OnceValue(func() (stock addonObjects) {
	if err := yaml.UnmarshalStrict(stockAddonsYAML, &stock); err != nil {
		panic(err) // the text is part of the program
	}
	return stock
})

// CoreDNSEdits compares the Deployment with what kubeadm makes of the patches. kubeadm keeps the number of replicas.
func CoreDNSEdits(live *appsv1.Deployment, patches []cluster.File) (string, error) {
	stock := stockAddons().Deployment
	next, err := patched(stock, CoreDNSTarget, patches)
	if err != nil {
		return "", err
	}
	running := &appsv1.Deployment{ObjectMeta: settingsIn(live.ObjectMeta), Spec: *live.Spec.DeepCopy()}
	running.Spec.Replicas, running.Spec.Selector = nil, next.Spec.Selector
	return workloadEdits(next, running, stock.Spec.Template.Spec, &next.Spec.Template, &running.Spec.Template)
}

// KubeProxyEdits compares the DaemonSet with what kubeadm makes of the patches.
func KubeProxyEdits(live *appsv1.DaemonSet, patches []cluster.File) (string, error) {
	stock := stockAddons().DaemonSet
	next, err := patched(stock, KubeProxyTarget, patches)
	if err != nil {
		return "", err
	}
	running := &appsv1.DaemonSet{ObjectMeta: settingsIn(live.ObjectMeta), Spec: *live.Spec.DeepCopy()}
	running.Spec.Selector = next.Spec.Selector
	return workloadEdits(next, running, stock.Spec.Template.Spec, &next.Spec.Template, &running.Spec.Template)
}

func patched[T any](stock T, target string, patches []cluster.File) (*T, error) {
	document, err := json.Marshal(stock)
	if err == nil {
		document, err = applyPatches(document, target, patches)
	}
	if err != nil {
		return nil, err
	}
	next := new(T)
	return next, json.Unmarshal(document, next)
}

// settingsIn returns an object's labels and annotations, less the notes that Kubernetes and its tools make.
func settingsIn(object metav1.ObjectMeta) metav1.ObjectMeta {
	annotations := maps.Clone(object.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc([]string{
			"deployment.kubernetes.io/", "deprecated.daemonset.", "kubectl.kubernetes.io/", "kubernetes.io/change-cause",
			"kubeadm.kubernetes.io/", "kubehop.io/",
		}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return metav1.ObjectMeta{Labels: maps.Clone(object.Labels), Annotations: annotations}
}

// workloadEdits returns the patch from kubeadm's next workload to the running one. It modifies their pod templates.
func workloadEdits[T any](next, running *T, stock corev1.PodSpec, nextPod, runningPod *corev1.PodTemplateSpec) (string, error) {
	name := stock.Containers[0].Name
	own, nextOwn := containerNamed(runningPod, name), containerNamed(nextPod, name)
	if own == nil || nextOwn == nil {
		return "", errors.New("it has no container named " + name)
	}
	runningPod.ObjectMeta, own.Image = settingsIn(runningPod.ObjectMeta), nextOwn.Image
	dropStockPlacement(&runningPod.Spec, stock)
	normalize(own)
	normalize(nextOwn)
	ports := own.Ports
	if !slices.ContainsFunc(ports, func(port corev1.ContainerPort) bool { return !slices.Contains(nextOwn.Ports, port) }) {
		ports = nil
	}
	own.Ports, nextOwn.Ports = nil, nil
	patch, err := patchBetween(next, running, func(path string, replaced bool) bool { return removedByHand(path, replaced, own) })
	if err != nil {
		return "", err
	}
	if ports != nil {
		for _, port := range stock.Containers[0].Ports { // from 1.34 the probes need these names
			named := func(other corev1.ContainerPort) bool { return other.Name == port.Name }
			if strings.HasSuffix(port.Name, "-probe") && !slices.ContainsFunc(ports, named) {
				ports = append(ports, port)
			}
		}
		patch.ensure("spec", "template", "spec").container(name)["ports"] = wholeList(ports)
	}
	if spec := patch.at("spec", "template", "spec"); spec["containers"] != nil {
		spec.container(name)
	}
	return patch.text()
}

func containerNamed(pod *corev1.PodTemplateSpec, name string) *corev1.Container {
	if i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &pod.Spec.Containers[i]
	}
	return nil
}

// dropStockPlacement clears the lists that a patch can only replace, where they hold what some release of kubeadm writes.
func dropStockPlacement(pod *corev1.PodSpec, stock corev1.PodSpec) {
	isStock := func(toleration corev1.Toleration) bool {
		return slices.ContainsFunc(stock.Tolerations, func(other corev1.Toleration) bool { return other.Key == toleration.Key })
	}
	reachesControlPlanes := slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.Key != "CriticalAddonsOnly" })
	if reachesControlPlanes && !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return !isStock(t) }) {
		pod.Tolerations = nil
	}
	if equality.Semantic.DeepDerivative(pod.Affinity, stock.Affinity) {
		pod.Affinity = nil
	}
}

// normalize gives one form to the settings that releases of kubeadm write in different ways.
func normalize(container *corev1.Container) {
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		for _, port := range container.Ports {
			if probe != nil && probe.HTTPGet != nil && probe.HTTPGet.Port == intstr.FromString(port.Name) {
				probe.HTTPGet.Port = intstr.FromInt32(port.ContainerPort)
			}
		}
	}
	if context := container.SecurityContext; context != nil && context.Capabilities != nil {
		for i, capability := range context.Capabilities.Drop {
			context.Capabilities.Drop[i] = corev1.Capability(strings.ToUpper(string(capability)))
		}
	}
	container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "" })
}

// removedByHand reports whether every kubeadm writes a missing field. Older releases and API servers leave out some others.
func removedByHand(path string, replaced bool, own *corev1.Container) bool {
	switch field := path[strings.LastIndex(path, ".")+1:]; field {
	case "httpGet", "rollingUpdate", "configMap", "hostPath": // one of several kinds, which must make way for another
		return replaced
	case "livenessProbe", "readinessProbe", "securityContext":
		return strings.Contains(path, ".containers.") && (own.LivenessProbe != nil || own.ReadinessProbe != nil)
	case "items":
		return true
	}
	return strings.Contains(path, ".containers.resources.") || strings.Contains(path, ".containers.securityContext.")
}
