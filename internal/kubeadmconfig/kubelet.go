package kubeadmconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// KubeletSettings is a KubeletConfiguration of any release, as the JSON of each leaf by its path.
// The keys of a path are joined by a space, since some keys hold dots and slashes.
type KubeletSettings map[string]string

// ParseKubelet reads a KubeletConfiguration and applies the patches that are meant for it.
// Values that only say "unset" are left out: each release of kubeadm prints other ones.
func ParseKubelet(text string, patches []cluster.File) (KubeletSettings, error) {
	document, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		document, err = applyPatches(document, KubeletTarget, patches)
	}
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(document, &fields); err != nil {
		return nil, fmt.Errorf("not a KubeletConfiguration: %w", err)
	}
	settings := KubeletSettings{}
	settings.add("", fields)
	return settings, nil
}

func (s KubeletSettings) add(prefix string, fields map[string]json.RawMessage) {
	for key, raw := range fields {
		var inner map[string]json.RawMessage
		value := string(raw)
		switch {
		case json.Unmarshal(raw, &inner) == nil:
			s.add(prefix+key+" ", inner)
		case value == `""` && prefix+key != "resolvConf", value == `"0s"`: // an empty resolvConf turns the host's DNS off
		case strings.HasPrefix(prefix, "logging ") && strings.Trim(value, `"`) == "0":
		default:
			s[prefix+key] = value
		}
	}
}

// Text returns a setting without JSON's quotes.
func (s KubeletSettings) Text(path string) string { return strings.Trim(s[path], `"`) }

// LostIn returns the settings that next changes, or lacks where they are not kubeadm's defaults.
func (s KubeletSettings) LostIn(next, defaults KubeletSettings) KubeletSettings {
	lost := maps.Clone(s)
	maps.DeleteFunc(lost, func(path, value string) bool {
		if _, set := next[path]; !set {
			// kubeadm writes these two as well, but only in some releases or on some nodes.
			return value == defaults[path] || path == "cgroupDriver" && s.Text(path) == "systemd" ||
				path == "resolvConf" && s.Text(path) == "/run/systemd/resolve/resolv.conf"
		}
		ours, errOurs := time.ParseDuration(s.Text(path))
		theirs, errTheirs := time.ParseDuration(next.Text(path))
		return value == next[path] || errOurs == nil && errTheirs == nil && ours == theirs
	})
	return lost
}

// KubeletDefaults returns what every kubeadm writes on a node where the ConfigMap is silent.
func (c Config) KubeletDefaults() KubeletSettings {
	defaults := KubeletSettings{
		"apiVersion": `"kubelet.config.k8s.io/v1beta1"`, "kind": `"KubeletConfiguration"`,
		"authentication anonymous enabled": "false", "authentication webhook enabled": "true", "authorization mode": `"Webhook"`,
		"authentication x509 clientCAFile": strconv.Quote(c.pki("ca.crt")), "clusterDomain": strconv.Quote(c.Networking.DNSDomain),
		"healthzBindAddress": `"127.0.0.1"`, "healthzPort": "10248", "rotateCertificates": "true",
		"staticPodPath": strconv.Quote(cluster.ManifestDir),
	}
	first, _, _ := strings.Cut(c.Networking.ServiceSubnet, ",")
	if subnet, err := netip.ParsePrefix(first); err == nil {
		address := subnet.Masked().Addr()
		for range 10 {
			address = address.Next()
		}
		defaults["clusterDNS"] = `["` + address.String() + `"]`
	}
	return defaults
}

// Unset is the value of a setting that a patch is to remove.
const Unset = "null"

// ApplyTo returns a KubeletConfiguration with the settings in it.
func (s KubeletSettings) ApplyTo(text string) (string, error) {
	document, errDocument := yaml.YAMLToJSON([]byte(text))
	patch, errPatch := yaml.YAMLToJSON([]byte(s.Patch()))
	merged, errMerge := jsonpatch.MergePatch(document, patch)
	result, err := yaml.JSONToYAML(merged)
	return string(result), errors.Join(errDocument, errPatch, errMerge, err)
}

func (s KubeletSettings) Patch() string {
	root := strategicPatch{} // without directives, that is a merge patch
	for path, value := range s {
		keys := strings.Split(path, " ")
		last := len(keys) - 1
		root.ensure(keys[:last]...)[keys[last]] = json.RawMessage(value)
	}
	text, _ := yaml.Marshal(root) // every leaf was read as JSON
	return string(text)
}
