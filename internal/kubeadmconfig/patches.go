package kubeadmconfig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The targets of a patch, beside the components of the control plane.
const (
	KubeletTarget   = "kubeletconfiguration"
	CoreDNSTarget   = "corednsdeployment"
	KubeProxyTarget = "kubeproxydaemonset"
)

// patchName is kubeadm's target[suffix][+type].extension.
var patchName = regexp.MustCompile(`^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|` +
	KubeletTarget + `|` + CoreDNSTarget + `|` + KubeProxyTarget + `)[^.+]*(?:\+(json|merge|strategic))?.*\.(?:json|yaml)$`)

// PatchTarget returns what kubeadm applies a file to, or nothing if it ignores the file.
func PatchTarget(file string) string {
	if match := patchName.FindStringSubmatch(path.Base(file)); match != nil {
		return match[1]
	}
	return ""
}

// OurPatch names the file that holds kubehop's patches of a type. The underscore sorts it after the usual suffixes.
func OurPatch(target, patchType string) string { return target + "_kubehop+" + patchType + ".yaml" }

// AppendDocument adds a patch to a file of patches.
func AppendDocument(text, document string) string {
	if strings.TrimSpace(text) == "" {
		return document
	}
	return strings.TrimRight(text, "\n") + "\n---\n" + document
}

// applyPatches does to a JSON document what kubeadm would.
func applyPatches(document []byte, target string, files []cluster.File) ([]byte, error) {
	for _, file := range files {
		match := patchName.FindStringSubmatch(path.Base(file.Path))
		if match == nil || match[1] != target {
			continue
		}
		for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(file.Text))); ; {
			patch, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				document, err = applyPatch(document, patch, match[2], target)
			}
			if err != nil {
				// The libraries' errors quote the patch, which may hold a secret.
				return nil, fmt.Errorf("the patch %s cannot be applied", file.Path)
			}
		}
	}
	return document, nil
}

func applyPatch(document, patch []byte, patchType, target string) ([]byte, error) {
	patch, err := yaml.YAMLToJSON(patch)
	switch {
	case err != nil || string(patch) == "null":
		return document, err
	case patchType == "json":
		return applyOperations(document, patch)
	case patchType == "merge" || target == KubeletTarget: // no list of a KubeletConfiguration has a merge key
		return jsonpatch.MergePatch(document, patch)
	case target == CoreDNSTarget:
		return strategicpatch.StrategicMergePatch(document, patch, appsv1.Deployment{})
	case target == KubeProxyTarget:
		return strategicpatch.StrategicMergePatch(document, patch, appsv1.DaemonSet{})
	}
	return strategicpatch.StrategicMergePatch(document, patch, corev1.Pod{})
}

func applyOperations(document, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, err
	}
	for _, operation := range operations {
		patched, err := jsonpatch.Patch{operation}.Apply(document)
		if err == nil {
			document = patched
		} else if operation.Kind() != "remove" { // parts of the document come from a pod that is patched already
			return nil, err
		}
	}
	return document, nil
}

// FlagPatch returns the JSON patch that appends flags to a component's command.
// A strategic patch would replace the whole command, and so freeze kubeadm's own flags.
func FlagPatch(flags Flags) string {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	operations := cluster.Map(flags, func(flag Flag) operation { return operation{"add", "/spec/containers/0/command/-", flag.String()} })
	text, _ := yaml.Marshal(operations) // strings always encode
	return string(text)
}

// Appendable reports whether a flag that is appended to the command overrides the occurrences before it.
func Appendable(component cluster.Component, running, generated Flags) bool {
	return len(generated) == 0 || len(running) == 1 && !accumulates(running[0].Name) &&
		(component == cluster.EtcdPod || !strings.Contains(running[0].Value+generated[0].Value, ","))
}

// VolumePatch returns the strategic patch that mounts a volume into a component.
func VolumePatch(component cluster.Component, volume Volume) string {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: string(component)}}}}
	volume.addTo(pod)
	text, _ := yaml.Marshal(map[string]corev1.PodSpec{"spec": pod.Spec}) // a PodSpec always encodes
	patch := strings.Replace(string(text), "    resources: {}\n", "", 1)
	if !volume.ReadOnly { // left out, it would not override a read-only mount
		patch = strings.Replace(patch, "\n  volumes:\n", "\n      readOnly: false\n  volumes:\n", 1)
	}
	return patch
}

// UnmountPatch returns the strategic patch that takes a volume away from a component.
func UnmountPatch(component cluster.Component, volume Volume) string {
	const patch = "spec:\n  containers:\n  - name: %s\n    volumeMounts:\n    - mountPath: %q\n      $patch: delete\n"
	return fmt.Sprintf(patch, component, volume.MountPath)
}
