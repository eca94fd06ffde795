// Package retired knows which flags, feature gates and admission plugins each minor of Kubernetes no longer starts with.
// Start at In. The tables are in retired.yaml.
package retired

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

type Kind string

const (
	Flag   Kind = "flag"
	Gate   Kind = "feature gate"
	Plugin Kind = "admission plugin"
)

// Owners of settings, beside the components of the control plane.
const (
	Kubelet   = "kubelet"
	KubeProxy = "kube-proxy"
	Kubeadm   = "kubeadm"
)

// Setting is something that keeps its owner from starting, from one minor on.
type Setting struct {
	Kind  Kind
	Name  string
	Minor int
	// Locked marks a gate that still exists, but can no longer have the value that it was given.
	Locked bool
	// Successor is the new name of a flag that was only renamed.
	Successor string
	// Manual says what to do about a flag that must not simply be dropped.
	Manual string
	// CleanedBy is the minor whose kubeadm takes the flag out of kubeadm-flags.env.
	CleanedBy int
}

func (s Setting) String() string {
	if s.Kind == Flag {
		return "--" + s.Name
	}
	return s.Name
}

// words is a list that the tables write as one folded text.
type words []string

func (w *words) UnmarshalYAML(node *yaml.Node) error {
	*w = strings.Fields(node.Value)
	return nil
}

type tables struct {
	Flags []struct {
		Minor             int
		Owners, Names     words
		Successor, Manual string
		CleanedBy         int `yaml:"cleanedBy"`
	}
	Plugins, Gates, Locked map[int]words
	KubeadmGates           map[int]words `yaml:"kubeadmGates"`
}

//go:embed retired.yaml
var source []byte

var known = sync.OnceValue(func() (t tables) {
	if err := yaml.Unmarshal(source, &t); err != nil {
		panic("retired.yaml: " + err.Error()) // embedded, and read by every test
	}
	return t
})

// In returns the settings in one flag that some minor rejects. The owner is the component that is given the flag.
func In(owner string, flag kubeadmconfig.Flag) []Setting {
	kind := listKind(owner, flag)
	if kind == Flag {
		return retiredFlag(owner, flag.Name)
	}
	var found []Setting
	for item := range strings.SplitSeq(flag.Value, ",") {
		name, value := splitItem(item)
		setting := Setting{Kind: kind, Name: name}
		enabled, _ := strconv.ParseBool(value)
		switch locked := minorOf(known().Locked, name+"="+strconv.FormatBool(!enabled)); {
		case kind == Plugin:
			setting.Minor = minorOf(known().Plugins, name)
		case owner == Kubeadm:
			setting.Minor = minorOf(known().KubeadmGates, name)
		case locked != 0:
			setting.Minor, setting.Locked = locked, true
		default:
			setting.Minor = minorOf(known().Gates, name)
		}
		if setting.Minor != 0 {
			found = append(found, setting)
		}
	}
	return found
}

// listKind returns what the flag's value lists, or Flag if only its name matters.
func listKind(owner string, flag kubeadmconfig.Flag) Kind {
	switch {
	case flag.Name == "feature-gates" && owner != "etcd":
		return Gate
	case flag.Name == "enable-admission-plugins", flag.Name == "disable-admission-plugins":
		return Plugin
	}
	return Flag
}

func splitItem(item string) (name, value string) {
	name, value, _ = strings.Cut(item, "=")
	return strings.TrimPrefix(strings.TrimSpace(name), "kube:"), strings.TrimSpace(value)
}

func minorOf(table map[int]words, name string) int {
	for minor, names := range table {
		if slices.Contains(names, name) {
			return minor
		}
	}
	return 0
}

func retiredFlag(owner, name string) []Setting {
	for _, row := range known().Flags {
		matches := func(pattern string) bool {
			prefix, open := strings.CutSuffix(pattern, "*")
			spelled := strings.ReplaceAll(name, "_", "-") // the components take either
			return spelled == pattern || open && strings.HasPrefix(spelled, prefix)
		}
		if slices.Contains(row.Owners, owner) && slices.ContainsFunc(row.Names, matches) {
			return []Setting{{Kind: Flag, Name: name, Minor: row.Minor, Successor: row.Successor, Manual: row.Manual, CleanedBy: row.CleanedBy}}
		}
	}
	return nil
}

// Strip is the kubeadmconfig.Rule that takes the setting out of a flag, or renames it.
func (s Setting) Strip(flag kubeadmconfig.Flag) (after kubeadmconfig.Flag, keep bool) {
	if s.Kind == Flag {
		if flag.Name != s.Name {
			return flag, true
		}
		flag.Name = s.Successor
		return flag, s.Successor != ""
	}
	if listKind("", flag) != s.Kind {
		return flag, true
	}
	items := slices.DeleteFunc(strings.Split(flag.Value, ","), func(item string) bool {
		name, _ := splitItem(item)
		return name == s.Name
	})
	flag.Value = strings.Join(items, ",")
	return flag, len(items) > 0
}
