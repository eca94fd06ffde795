package kubeadmconfig

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// pod returns the manifest that kubeadm would write in place of the running one, before any patch.
// What differs between releases of kubeadm, such as the probes' paths, is taken from the running pod.
func (c Config) pod(component cluster.Component, m Machine, running *corev1.Pod) *corev1.Pod {
	running = running.DeepCopy()
	own := running.Spec.Containers[0]
	maps.DeleteFunc(running.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "kubeadm.kubernetes.io/") })
	maps.DeleteFunc(running.Labels, func(key, _ string) bool { return key != "component" && key != "tier" })
	pod := &corev1.Pod{
		TypeMeta:   running.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Name: running.Name, Namespace: running.Namespace, Labels: running.Labels, Annotations: running.Annotations},
		Spec: corev1.PodSpec{
			HostNetwork: running.Spec.HostNetwork, SecurityContext: running.Spec.SecurityContext,
			Priority: running.Spec.Priority, PriorityClassName: running.Spec.PriorityClassName,
			Containers: []corev1.Container{{
				Name: own.Name, Image: own.Image, ImagePullPolicy: own.ImagePullPolicy, Ports: own.Ports, SecurityContext: own.SecurityContext,
				Command:       append([]string{string(component)}, c.flags(component, m, FlagsOf(running)).Words()...),
				Env:           slices.DeleteFunc(own.Env, func(env corev1.EnvVar) bool { return !c.keepsEnv(component, env) }),
				Resources:     stockResources(component, own.Resources),
				LivenessProbe: own.LivenessProbe, ReadinessProbe: own.ReadinessProbe, StartupProbe: own.StartupProbe,
			}},
		},
	}
	for _, probe := range []*corev1.Probe{own.LivenessProbe, own.ReadinessProbe, own.StartupProbe} {
		if probe != nil { // kubeadm's are always plain requests
			probe.ProbeHandler = corev1.ProbeHandler{HTTPGet: cmp.Or(probe.HTTPGet, &corev1.HTTPGetAction{})}
			probe.HTTPGet.HTTPHeaders = nil
		}
	}
	if probe := own.LivenessProbe; probe != nil {
		probe.FailureThreshold, probe.InitialDelaySeconds, probe.PeriodSeconds, probe.TimeoutSeconds = 8, 10, 10, 15
	}
	for _, volume := range c.volumes(component, VolumesOf(running)) {
		volume.addTo(pod)
	}
	return pod
}

// keepsEnv reports whether a variable survives: through extraEnvs, or as a proxy that kubehop hands to kubeadm.
func (c Config) keepsEnv(component cluster.Component, env corev1.EnvVar) bool {
	if slices.Contains(c.Section(component).ExtraEnvs, Flag{Name: env.Name, Value: env.Value}) {
		return true
	}
	return component != cluster.EtcdPod && strings.HasSuffix(strings.ToLower(env.Name), "_proxy")
}

func stockResources(component cluster.Component, running corev1.ResourceRequirements) corev1.ResourceRequirements {
	stock := map[corev1.ResourceName]string{corev1.ResourceCPU: "100m"}
	switch component {
	case cluster.APIServer:
		stock[corev1.ResourceCPU] = "250m"
	case cluster.ControllerManager:
		stock[corev1.ResourceCPU] = "200m"
	case cluster.EtcdPod:
		stock[corev1.ResourceMemory], stock[corev1.ResourceEphemeralStorage] = "100Mi", "100Mi"
	}
	requests := corev1.ResourceList{}
	for name, amount := range stock {
		if _, requested := running.Requests[name]; requested { // etcd's requests have come and gone
			requests[name] = resource.MustParse(amount)
		}
	}
	return corev1.ResourceRequirements{Requests: requests}
}

func (c Config) volumes(component cluster.Component, running []Volume) []Volume {
	if component == cluster.EtcdPod {
		data := c.Etcd.Local.DataDir
		return []Volume{
			{Name: "etcd-data", HostPath: data, MountPath: data},
			{Name: "etcd-certs", HostPath: c.pki("etcd"), MountPath: c.pki("etcd")},
		}
	}
	extra := c.Section(component).ExtraVolumes
	volumes := slices.DeleteFunc(running, func(volume Volume) bool {
		replaced := slices.ContainsFunc(extra, func(other Volume) bool { return other.Name == volume.Name })
		return replaced || !c.stockVolume(volume)
	})
	return append(volumes, extra...)
}

// stockVolume reports whether some release of kubeadm mounts the volume by itself, on some operating system.
func (c Config) stockVolume(volume Volume) bool {
	if volume.HostPath != volume.MountPath {
		return false
	}
	switch volume.Name {
	case "k8s-certs":
		return volume.HostPath == c.CertificatesDir
	case "ca-certs", "kubeconfig", "flexvolume-dir":
		return true
	case "etc-pki", "etc-pki-ca-trust", "etc-pki-tls-certs", "etc-ca-certificates", "usr-share-ca-certificates", "usr-local-share-ca-certificates":
		return volume.Name == strings.ReplaceAll(strings.TrimPrefix(volume.HostPath, "/"), "/", "-")
	}
	return c.Etcd.External != nil && strings.HasPrefix(volume.Name, "etcd-certs-")
}

// Stock returns a manifest with only what the configuration decides: the command and the volumes.
func (c Config) Stock(component cluster.Component, m Machine, image string) string {
	bare := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: string(component), Namespace: "kube-system"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: string(component), Image: image}}},
	}
	text, _ := json.Marshal(c.pod(component, m, bare)) // a Pod always encodes
	return string(text)
}
