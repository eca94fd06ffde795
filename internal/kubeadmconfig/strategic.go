package kubeadmconfig

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

// strategicPatch is a strategic merge patch, or a mapping within one.
type strategicPatch map[string]any

// removalRule says whether a patch deletes the field at a dotted path. Replaced is set where it changes a field beside it.
type removalRule func(path string, replaced bool) bool

// patchBetween returns the patch that makes kubeadm's object like the running one, in a form that fits the next release too.
func patchBetween[T any](generated, running *T, removes removalRule) (strategicPatch, error) {
	from, errFrom := json.Marshal(generated)
	to, errTo := json.Marshal(running)
	raw, err := strategicpatch.CreateTwoWayMergePatch(from, to, new(T))
	var patch strategicPatch
	if errors.Join(errFrom, errTo, err, json.Unmarshal(raw, &patch)) != nil {
		return nil, errors.New("it cannot be compared with kubeadm's") // the library's error quotes the object, which may hold a secret
	}
	patch.prune("", removes)
	return patch, nil
}

// prune drops the directives, as those that order a list would not fit the next release's list, and the deletions that
// the rule does not want. It reports whether anything is left.
func (p strategicPatch) prune(prefix string, removes removalRule) bool {
	replaced := false
	for key, value := range p {
		replaced = replaced || value != nil && key != "name" && !strings.HasPrefix(key, "$")
	}
	for key, value := range p {
		path, keep := prefix+key, !strings.HasPrefix(key, "$")
		switch value := value.(type) {
		case nil:
			keep = keep && removes(path, replaced)
		case map[string]any:
			keep = keep && (len(value) == 0 && key != "resources" || strategicPatch(value).prune(path+".", removes))
		case []any:
			left := slices.DeleteFunc(value, func(item any) bool {
				fields, ok := item.(map[string]any)
				if !ok {
					return false
				}
				size := len(fields)
				if fields["$patch"] != nil || !strategicPatch(fields).prune(path+".", removes) {
					return true
				}
				return size > 1 && len(fields) == 1 && (fields["name"] != nil || fields["mountPath"] != nil) // only its key is left
			})
			p[key], keep = left, keep && len(left) > 0
		}
		if !keep {
			delete(p, key)
		}
	}
	return len(p) > 0
}

// at follows keys down through mappings. It returns nil where the path ends early.
func (p strategicPatch) at(keys ...string) strategicPatch {
	for _, key := range keys {
		p, _ = p[key].(map[string]any)
	}
	return p
}

// ensure is like at, but creates the mappings that are missing.
func (p strategicPatch) ensure(keys ...string) strategicPatch {
	for _, key := range keys {
		if p.at(key) == nil {
			p[key] = map[string]any{}
		}
		p = p.at(key)
	}
	return p
}

// container returns a container's entry in a pod spec, and puts that at the head of the list. A patch's containers go to
// the front of the pod's, and kubeadm takes the first for its own.
func (p strategicPatch) container(name string) strategicPatch {
	containers, _ := p["containers"].([]any)
	entry := map[string]any{"name": name}
	others := slices.DeleteFunc(containers, func(item any) bool {
		fields, _ := item.(map[string]any)
		if fields["name"] == name {
			entry = fields
		}
		return fields["name"] == name
	})
	p["containers"] = append([]any{entry}, others...)
	return entry
}

// wholeList returns a list that replaces the object's. Ports need that: they merge by number, and DNS has two of 53.
func wholeList[T any](items []T) (list []any) {
	for _, item := range items {
		list = append(list, item)
	}
	return append(list, map[string]string{"$patch": "replace"})
}

// text returns the patch as YAML, or nothing if it is empty.
func (p strategicPatch) text() (string, error) {
	if len(p) == 0 {
		return "", nil
	}
	text, err := yaml.Marshal(p)
	return string(text), err
}
