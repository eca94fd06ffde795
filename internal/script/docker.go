package script

import (
	"cmp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/containerd"
)

func dockerInputs(step cluster.Step) []Input {
	move := cmp.Or(step.Docker, &cluster.DockerMove{})
	var dropped, added []string
	if move.Dockershim {
		dropped, added = containerd.DockershimFlags(), containerd.RemoteFlags()
	}
	if move.Earlier && step.Version.Minor() >= 27 { // kubeadm 1.26 will have taken it out again
		added = cluster.Without(added, []string{"--container-runtime=remote"})
	}
	return []Input{Text("subnets", move.Subnets), Text("dropped_flags", strings.Join(dropped, " ")), Text("added_flags", strings.Join(added, " "))}
}

// TakeoverInputs returns the part of a job's input with which a node leaves Docker.
func TakeoverInputs(takeover containerd.Takeover, docker *cluster.DockerSetup) []Input {
	calls := []string{"true"}
	for _, call := range takeover.Teardown {
		calls = append(calls, `"$1" `+shellescape.QuoteCommand([]string{call.Plugin, call.Config}))
	}
	return []Input{
		EditsInput(takeover.Edits), Text("cni_dir", takeover.CNIDir), Text("docker_proxies", strings.Join(docker.Proxies, "\n")),
		{"each_plugin", "each_plugin() { " + strings.Join(calls, "\n") + "; }"},
	}
}
