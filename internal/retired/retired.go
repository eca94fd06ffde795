// Package retired knows which flags, feature gates and other settings each minor of Kubernetes no longer starts with.
// Start at In. The tables are in retired.yaml.
package retired

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

type Kind string

const (
	Flag       Kind = "flag"
	Gate       Kind = "feature gate"
	Plugin     Kind = "admission plugin"
	Controller Kind = "controller"
	APIVersion Kind = "API version"
	Field      Kind = "setting"
)

// Owners of settings, beside the components of the control plane.
const (
	Kubelet   = "kubelet"
	KubeProxy = "kube-proxy"
	Kubeadm   = "kubeadm"
)

// Setting is something that keeps its owner from starting, from one minor on.
type Setting struct {
	Kind Kind
	Name string
	// Value is set where the flag or field stays, and only this value goes.
	Value string
	Minor int
	// Locked marks a gate that still exists, but can no longer have the value that it was given.
	Locked bool
	// Redundant marks a gate that is given the very value to which it is locked before it goes.
	Redundant bool
	// Clashes marks a flag that still exists, but is refused beside its successor, which kubeadm then writes.
	Clashes bool
	// Unserved marks an API version with which the API server still starts, though it no longer serves it.
	Unserved bool
	// Successor is the new name of a flag that was only renamed. Gate is set too where it became an entry of --feature-gates.
	Successor, Gate string
	// SuccessorSince is the first minor that takes the successor, where that may be later than the start of a route.
	SuccessorSince int
	// Manual says what to do about a setting that must not simply be dropped.
	Manual string
	// CleanedBy is the minor whose kubeadm takes the flag out of kubeadm-flags.env.
	CleanedBy int
}

func (s Setting) String() string {
	text := s.Name
	if s.Kind == Flag && !strings.HasPrefix(s.Name, kubeadmconfig.EtcdVariable) {
		text = "--" + text
	}
	if s.Value != "" {
		text += "=" + s.Value
	}
	return text
}

// In returns the settings in one flag that some minor rejects. The owner is the component that is given the flag.
func In(owner string, flag kubeadmconfig.Flag) []Setting {
	kind := listKind(flag)
	if kind == Flag || owner == "etcd" {
		return retiredFlag(owner, flag)
	}
	var found []Setting
	for item := range strings.SplitSeq(flag.Value, ",") {
		name, value := splitItem(kind, item)
		if kind == APIVersion {
			found = append(found, retiredAPI(name, value)...)
		} else if setting := retiredItem(owner, kind, name, value); setting.Minor != 0 {
			found = append(found, setting)
		}
	}
	return found
}

// InKubelet returns the fields of a kubelet's configuration whose values some minor rejects.
func InKubelet(fields kubeadmconfig.KubeletSettings) (found []Setting) {
	for _, row := range known().KubeletFields {
		if fields.Text(strings.ReplaceAll(row.Path, ".", " ")) == row.Value {
			found = append(found, Setting{Kind: Field, Name: row.Path, Value: row.Value, Minor: row.Minor, Manual: row.Manual})
		}
	}
	return found
}

// listKind returns what the flag's value lists, or Flag if it is no list.
func listKind(flag kubeadmconfig.Flag) Kind {
	switch flag.Name {
	case "feature-gates":
		return Gate
	case "enable-admission-plugins", "disable-admission-plugins":
		return Plugin
	case "controllers":
		return Controller
	case "runtime-config":
		return APIVersion
	}
	return Flag
}

func splitItem(kind Kind, item string) (name, value string) {
	name, value, _ = strings.Cut(item, "=")
	name = strings.TrimSpace(name)
	switch kind {
	case Gate:
		name = strings.TrimPrefix(name, "kube:")
	case Controller:
		name = strings.TrimPrefix(name, "-") // one that is turned off must be known too
	case APIVersion:
		parts := strings.Split(name, "/") // a third part names one resource
		name = strings.Join(parts[:min(2, len(parts))], "/")
	}
	return name, strings.TrimSpace(value)
}

func retiredItem(owner string, kind Kind, name, value string) Setting {
	setting := Setting{Kind: kind, Name: name}
	enabled, _ := strconv.ParseBool(value)
	switch locked := known().Locked.minorOf(name + "=" + strconv.FormatBool(!enabled)); {
	case kind == Plugin:
		setting.Minor = known().Plugins.minorOf(name)
	case kind == Controller:
		setting.Minor = known().Controllers.minorOf(name)
	case owner == Kubeadm:
		setting.Minor = known().KubeadmGates.minorOf(name)
	case locked != 0:
		setting.Minor, setting.Locked = locked, true
	default:
		setting.Minor = known().Gates.minorOf(name)
		setting.Redundant = known().Locked.minorOf(name+"="+strconv.FormatBool(enabled)) != 0
	}
	return setting
}

// retiredAPI may return several settings: a version can end, come back for another kind, and be forgotten years later.
func retiredAPI(name, value string) (found []Setting) {
	enabled, err := strconv.ParseBool(value)
	for _, minor := range slices.Sorted(maps.Keys(known().UnservedAPIs)) {
		if (enabled || err != nil) && slices.Contains(known().UnservedAPIs[minor], name) { // no value means true
			found = append(found, Setting{Kind: APIVersion, Name: name, Minor: minor, Unserved: true})
		}
	}
	if minor := known().UnknownAPIs.minorOf(name); minor != 0 {
		found = append(found, Setting{Kind: APIVersion, Name: name, Minor: minor})
	}
	return found
}

func retiredFlag(owner string, flag kubeadmconfig.Flag) []Setting {
	spelled := strings.ReplaceAll(flag.Name, "_", "-") // the components take either
	variable := owner == "etcd" && strings.HasPrefix(flag.Name, kubeadmconfig.EtcdVariable)
	if variable {
		spelled = strings.ToLower(spelled[len(kubeadmconfig.EtcdVariable):])
	}
	i := slices.IndexFunc(known().Flags, func(row flagRow) bool { return row.matches(owner, spelled, flag.Value) })
	if i < 0 {
		return nil
	}
	row := known().Flags[i]
	setting := Setting{
		Kind: Flag, Name: flag.Name, Minor: row.Minor, Clashes: row.Clashes, Manual: row.Manual, CleanedBy: row.CleanedBy,
		Successor: row.Successor, Gate: row.Gate, SuccessorSince: row.SuccessorSince,
	}
	if len(row.Values) > 0 {
		setting.Value = flag.Value
	}
	if row.Graduated {
		setting.Successor = strings.TrimPrefix(spelled, "experimental-")
	} else if row.Gate != "" {
		setting.Successor = "feature-gates"
	}
	if variable && setting.Successor != "" { // etcd refuses a variable whose flag is given too, and kubeadm gives some
		setting.Manual = "put " + setting.Replace(flag).String() + " into etcd's extraArgs once etcd takes it"
		setting.Successor, setting.Gate = "", ""
	}
	return []Setting{setting}
}

// Replace returns the flag that does what a renamed one did.
func (s Setting) Replace(flag kubeadmconfig.Flag) kubeadmconfig.Flag {
	flag.Name = s.Successor
	if s.Gate != "" {
		flag.Value = s.Gate + "=" + flag.Value
	}
	return flag
}

// Strip is the kubeadmconfig.Rule that takes the setting out of a flag, or renames it.
func (s Setting) Strip(flag kubeadmconfig.Flag) (after kubeadmconfig.Flag, keep bool) {
	if s.Kind == Flag {
		if flag.Name != s.Name || s.Value != "" && flag.Value != s.Value {
			return flag, true
		}
		return s.Replace(flag), s.Successor != ""
	}
	if listKind(flag) != s.Kind {
		return flag, true
	}
	items := slices.DeleteFunc(strings.Split(flag.Value, ","), func(item string) bool {
		name, _ := splitItem(s.Kind, item)
		return name == s.Name
	})
	flag.Value = strings.Join(items, ",")
	return flag, len(items) > 0
}
