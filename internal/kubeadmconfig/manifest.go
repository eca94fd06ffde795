package kubeadmconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Manifest is a static pod as it runs, beside what kubeadm would put in its place.
type Manifest struct {
	Running *corev1.Pod
	// Unpatched is what the configuration alone yields, and Next that with the node's patches.
	Unpatched, Next *corev1.Pod
}

// Compare reads a component's manifest and works out its successor.
func (c Config) Compare(component cluster.Component, m Machine, text string) (Manifest, error) {
	running, err := parsePod(text)
	if err != nil {
		return Manifest{}, fmt.Errorf("%s.yaml: %w", component, err)
	}
	if component == cluster.EtcdPod && m.Address == "" {
		return Manifest{}, errors.New("etcd.yaml cannot be judged without the address in kube-apiserver.yaml")
	}
	unpatched := c.pod(component, m, running)
	document, err := json.Marshal(unpatched)
	if err == nil {
		document, err = applyPatches(document, string(component), m.Patches)
	}
	if err != nil {
		return Manifest{}, err
	}
	next, err := parsePod(string(document))
	return Manifest{Running: running, Unpatched: unpatched, Next: next}, err
}

// Rest returns the strategic patch that keeps whatever else was changed by hand, beside flags and VolumesOf.
// It is empty if there is nothing.
func (m Manifest) Rest() (string, error) {
	running, next := withoutFlagsAndVolumes(m.Running), withoutFlagsAndVolumes(m.Next)
	next.Spec.Containers[0].Image = running.Spec.Containers[0].Image
	from, errFrom := json.Marshal(next)
	to, errTo := json.Marshal(running)
	raw, err := strategicpatch.CreateTwoWayMergePatch(from, to, corev1.Pod{})
	var patch map[string]any
	if err = errors.Join(errFrom, errTo, err, json.Unmarshal(raw, &patch)); err != nil {
		return "", errors.New("the manifest cannot be compared with kubeadm's")
	}
	if !prune(patch) {
		return "", nil
	}
	if spec, ok := patch["spec"].(map[string]any); ok && spec["containers"] != nil {
		// A patch's containers go to the front, and kubeadm takes the first for the component.
		own := running.Spec.Containers[0].Name
		containers, _ := spec["containers"].([]any)
		if first, _ := containers[0].(map[string]any); first["name"] != own {
			spec["containers"] = append([]any{map[string]any{"name": own}}, containers...)
		}
	}
	text, err := yaml.Marshal(patch)
	return string(text), err
}

func withoutFlagsAndVolumes(pod *corev1.Pod) *corev1.Pod {
	volumes := VolumesOf(pod)
	compared := func(name string) bool {
		return slices.ContainsFunc(volumes, func(volume Volume) bool { return volume.Name == name })
	}
	pod = pod.DeepCopy()
	own := &pod.Spec.Containers[0]
	own.Command, own.Args = nil, nil
	own.VolumeMounts = slices.DeleteFunc(own.VolumeMounts, func(m corev1.VolumeMount) bool { return m.SubPath == "" && compared(m.Name) })
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return compared(v.Name) })
	return pod
}

// prune leaves in a patch only what it adds or changes, and reports whether anything is left. Directives that order
// a list would not fit the next release's list, and a deletion undoes a patch that has yet to be applied.
func prune(patch map[string]any) bool {
	for key, value := range patch {
		keep := value != nil && !strings.HasPrefix(key, "$")
		switch value := value.(type) {
		case map[string]any:
			keep = keep && (len(value) == 0 && key != "resources" || prune(value))
		case []any:
			left := slices.DeleteFunc(value, func(item any) bool {
				fields, ok := item.(map[string]any)
				if !ok {
					return false
				}
				size := len(fields)
				return fields["$patch"] != nil || !prune(fields) || size > 1 && len(fields) == 1 && fields["name"] != nil && key == "containers"
			})
			patch[key], keep = left, keep && len(left) > 0
		}
		if !keep {
			delete(patch, key)
		}
	}
	return len(patch) > 0
}
