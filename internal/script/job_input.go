package script

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// NeedsHost reports whether JobInput needs the host as it is when the job starts. The plan's facts would not do: repairs,
// kubeadm and a recovery all change the node's files.
func NeedsHost(step cluster.Step) bool {
	s := source{method: methodOf(step)}
	return s.add(stepFile(step)) == nil && slices.Contains(s.files, "lib/settings")
}

// JobInput returns the file that is delivered beside a step's script. It may hold secrets, and is never shown or stored.
// More holds what only this step needs.
func JobInput(step cluster.Step, host *cluster.Host, more ...Input) string {
	switch {
	case step.Repair != nil:
		return step.Repair.After
	case step.Hook != nil:
		return step.Hook.Run
	case !NeedsHost(step):
		return ""
	}
	// A worker has no manifest, and a broken one must not stop the rollback that replaces it.
	manifest, _ := cluster.ParseManifest(host.Manifests[cluster.APIServer])
	port := manifest.Flag("secure-port")
	settings := []Input{
		Text("endpoint", Endpoint(host)),
		Text("snapshotter", host.Runtime.Snapshotter),
		Text("api_server", net.JoinHostPort(manifest.Flag("advertise-address"), port)),
		Text("api_port", port),
		Bool("other_api_servers", step.OtherAPIServers),
		Bool("may_restart_kubelet", step.MayRestartKubelet),
	}
	settings = slices.Concat(settings, registryInputs(host.Runtime), restartInputs(step, host))
	if step.Kind.RunsKubeadm() {
		settings = append(settings, Text("proxies", proxies(manifest)))
	}
	if step.Kind == cluster.StepEtcd {
		settings = append(settings, Text("etcd_manifest", withImage(host.Manifests[cluster.EtcdPod], step.EtcdImage)))
	}
	return assignments(append(settings, more...))
}

// Endpoint returns the socket of a host's container runtime.
func Endpoint(host *cluster.Host) string {
	return cmp.Or(host.Runtime.Endpoint, "unix:///run/containerd/containerd.sock")
}

// withImage returns etcd's manifest with another image and no other change, or nothing if that cannot be done.
func withImage(text, image string) string {
	before, err := cluster.ParseManifest(text)
	if err != nil || before.Spec.Containers[0].Image == "" {
		return ""
	}
	text = strings.ReplaceAll(text, before.Spec.Containers[0].Image, image)
	if after, err := cluster.ParseManifest(text); err != nil || after.Spec.Containers[0].Image != image {
		return ""
	}
	return text
}

var proxyVariable = regexp.MustCompile(`(?i)^[a-z_]\w*_proxy$`)

// proxies returns a line NAME=VALUE for each of a static pod's proxy variables.
func proxies(manifest cluster.Manifest) string {
	var lines []string
	for _, container := range manifest.Spec.Containers {
		for _, variable := range container.Env {
			if proxyVariable.MatchString(variable.Name) && variable.Value != "" {
				lines = append(lines, variable.Name+"="+strings.ReplaceAll(variable.Value, "\n", " "))
			}
		}
	}
	return strings.Join(lines, "\n")
}
