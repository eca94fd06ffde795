package cluster

import (
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"
)

// AddonEditsKey is where hand edits to CoreDNS and kube-proxy wait while kubeadm overwrites those: NAME/KEY of a
// ConfigMap in kube-system. They are kept in the cluster so that a resume from any bastion can put them back.
const AddonEditsKey = "kubehop-addon-edits/edits"

const addonEditsFormat = 1

// AddonEdits is the text under AddonEditsKey.
type AddonEdits struct {
	FormatVersion int         `json:"formatVersion"`
	Edits         []AddonEdit `json:"edits"`
}

// AddonEdit is a strategic merge patch, in YAML, for an object in kube-system.
type AddonEdit struct {
	Object string `json:"object"` // KIND/NAME, as kubectl takes it
	Patch  string `json:"patch"`
}

// ParseAddonEdits reads the saved edits. An empty text holds none.
func ParseAddonEdits(text string) (AddonEdits, error) {
	saved := AddonEdits{FormatVersion: addonEditsFormat}
	// The parser's message may quote a container's environment.
	if yaml.UnmarshalStrict([]byte(text), &saved) != nil || saved.FormatVersion != addonEditsFormat {
		return AddonEdits{}, fmt.Errorf("the ConfigMap kube-system/%s is damaged, or from a newer kubehop", AddonEditsKey)
	}
	return saved, nil
}

// SaveIn returns the text of the saved edits with this one in place of any other for its object.
func (e AddonEdit) SaveIn(text string) (string, error) {
	saved, err := ParseAddonEdits(text)
	if err != nil {
		return "", err
	}
	saved.Edits = append(slices.DeleteFunc(saved.Edits, func(other AddonEdit) bool { return other.Object == e.Object }), e)
	raw, err := yaml.Marshal(saved)
	return string(raw), err
}
