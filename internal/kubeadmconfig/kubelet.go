package kubeadmconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
		case value == `""`, value == `"0s"`, value == "[]":
		case strings.HasPrefix(prefix, "logging ") && strings.Trim(value, `"`) == "0":
		default:
			s[prefix+key] = value
		}
	}
}

// Text returns a setting without JSON's quotes.
func (s KubeletSettings) Text(path string) string { return strings.Trim(s[path], `"`) }

// LostIn returns the settings that next lacks or changes.
func (s KubeletSettings) LostIn(next KubeletSettings) KubeletSettings {
	lost := maps.Clone(s)
	maps.DeleteFunc(lost, func(path, value string) bool {
		if _, set := next[path]; !set {
			return kubeadmFillsIn(path, s.Text(path))
		}
		ours, errOurs := time.ParseDuration(s.Text(path))
		theirs, errTheirs := time.ParseDuration(next.Text(path))
		return value == next[path] || errOurs == nil && errTheirs == nil && ours == theirs
	})
	return lost
}

// kubeadmFillsIn reports whether kubeadm writes the setting on a node where the ConfigMap is silent.
func kubeadmFillsIn(path, value string) bool {
	return path == "clusterDNS" || path == "clusterDomain" || slices.Contains([]string{
		"apiVersion=kubelet.config.k8s.io/v1beta1", "kind=KubeletConfiguration",
		"authentication anonymous enabled=false", "authentication webhook enabled=true", "authorization mode=Webhook",
		"authentication x509 clientCAFile=/etc/kubernetes/pki/ca.crt", "cgroupDriver=systemd",
		"healthzBindAddress=127.0.0.1", "healthzPort=10248", "rotateCertificates=true",
		"resolvConf=/run/systemd/resolve/resolv.conf", "staticPodPath=" + cluster.ManifestDir,
	}, path+"="+value)
}

// Patch returns the merge patch that applies the settings.
func (s KubeletSettings) Patch() string {
	root := map[string]any{}
	for path, value := range s {
		keys, parent := strings.Split(path, " "), root
		for _, key := range keys[:len(keys)-1] {
			child, ok := parent[key].(map[string]any)
			if !ok {
				child = map[string]any{}
				parent[key] = child
			}
			parent = child
		}
		parent[keys[len(keys)-1]] = json.RawMessage(value)
	}
	text, _ := yaml.Marshal(root) // every leaf was read as JSON
	return string(text)
}
