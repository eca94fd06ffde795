// Package addon turns an operator's manifests into objects: start with Render. They may be Secrets, so no error quotes them.
package addon

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

const sizeLimit = 64 << 20

// Render reads a file, the YAML and JSON files of a directory, or a kustomize directory. It returns the objects in
// the order in which they are applied.
func Render(path string) ([]*unstructured.Unstructured, error) {
	objects, err := read(path)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, bad(path, "it holds no objects", "name a manifest, a directory with .yaml, .yml or .json files directly in it, or a kustomize directory")
	}
	if objects, err = withoutRepeats(path, objects); err != nil {
		return nil, err
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(rank(a), rank(b)) })
	return objects, nil
}

// Name returns an object's kind, namespace and name, as messages give them.
func Name(object *unstructured.Unstructured) string {
	return cluster.ObjectName(object.GetKind(), object.GetNamespace(), object.GetName())
}

// Defined returns the kinds whose CustomResourceDefinitions are among the objects.
func Defined(objects []*unstructured.Unstructured) (kinds []schema.GroupKind) {
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
			kinds = append(kinds, schema.GroupKind{Group: group, Kind: kind})
		}
	}
	return kinds
}

// rank puts first what other objects need, and last the webhooks, which would refuse objects until their pods run.
func rank(object *unstructured.Unstructured) int {
	switch object.GetKind() {
	case "Namespace", "CustomResourceDefinition":
		return 0
	case "ServiceAccount", "PriorityClass", "ConfigMap", "Secret", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding":
		return 1
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		return 3
	}
	return 2
}

func read(path string) ([]*unstructured.Unstructured, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(err)
	case !info.IsDir() && isKustomization(info.Name()):
		return kustomize(filepath.Dir(path))
	case !info.IsDir():
		return readFile(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(err)
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return isKustomization(entry.Name()) }) {
		return kustomize(path)
	}
	var objects []*unstructured.Unstructured
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || name[0] == '.' || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		more, err := readFile(filepath.Join(path, name))
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

func readFile(path string) ([]*unstructured.Unstructured, error) {
	text, err := textfile.Read(path, sizeLimit)
	if err != nil {
		return nil, unreadable(err)
	}
	objects, err := decode(text, linesOf(path))
	// In a manifest that can be read, a leftover may be part of a value. Indenting with it moves a key to the top, though.
	if err != nil || slices.ContainsFunc(objects, hasIndentedKey) {
		if leftover := textfile.FindLeftover(text); leftover != nil {
			return nil, bad(linesOf(path)(leftover.Line), leftover.What, leftover.Fix)
		}
	}
	return objects, err
}

func hasIndentedKey(object *unstructured.Unstructured) bool {
	for key := range object.Object {
		if strings.HasPrefix(key, "\u00a0") {
			return true
		}
	}
	return false
}

func linesOf(path string) func(line int) string {
	return func(line int) string { return fmt.Sprintf("%s:%d", path, line) }
}

// withoutRepeats refuses two versions of one object: applying the second would remove the fields of the first.
func withoutRepeats(path string, objects []*unstructured.Unstructured) (kept []*unstructured.Unstructured, err error) {
	seen := map[string]*unstructured.Unstructured{}
	for _, object := range objects {
		key := object.GroupVersionKind().Group + " " + Name(object)
		if first := seen[key]; first == nil {
			seen[key] = object
			kept = append(kept, object)
		} else if !reflect.DeepEqual(first, object) {
			return nil, bad(path, "it holds two different versions of "+Name(object), "keep one of them")
		}
	}
	return kept, nil
}

func unreadable(err error) error {
	return bad("", err.Error(), "check the add-on's path, which is relative to the configuration file")
}

func bad(where, what, fix string) error {
	return cluster.InputError(cluster.Printable(what), fix).At(cluster.Printable(where))
}
