package preflight

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/containerd"
)

// onTakeovers is onKubelets for the nodes that can leave Docker on this route, and are to.
func onTakeovers(inspect func(Input, kubeletSetup, *cluster.DockerSetup, containerd.Takeover) []finding) func(Input) []finding {
	return func(in Input) []finding {
		if !slices.Contains(in.Options.Fix, cluster.FindingDockershim) {
			return nil
		}
		return onKubelets(func(in Input, kubelet kubeletSetup) []finding {
			node, docker := kubelet.node, kubelet.node.Host.Survey.Docker
			hop, moves := in.work.LeavingDocker(in.Route, node)
			if !moves || docker == nil || docker.Fault != "" || hasBegunToLeaveDocker(node) {
				return nil
			}
			takeover, err := containerd.TakeOver(node.Host, docker)
			if err != nil {
				return nil // dockershim reports it
			}
			found := inspect(in, kubelet, docker, takeover)
			for i := range found {
				found[i].Hop = hop.Kubernetes
			}
			return found
		})(in)
	}
}

var dockerSetting = check{
	id: "docker-setting", severity: cluster.Blocker, title: "A setting of Docker's does not carry over to containerd",
	severities: blockerOrWarning,
	about: "Only with `--fix dockershim`. It is a blocker where pods may fail or be less confined, and otherwise a warning. " +
		"[The table](runtimes.md#what-carries-over) has each case.",
	run: onTakeovers(func(in Input, kubelet kubeletSetup, docker *cluster.DockerSetup, takeover containerd.Takeover) []finding {
		losses := slices.Concat(takeover.Lost, rootsLogins(in, docker), lostLogLimits(kubelet, docker), remoteFlagLeft(in, takeover))
		return cluster.Map(losses, func(loss containerd.Loss) finding {
			f := finding{Objects: []string{loss.Name}, Message: "A setting of Docker's does not carry over to containerd", Detail: loss.Detail, Fix: loss.Fix}
			if !loss.Grave {
				f.Severity = cluster.Warning
			}
			return f
		})
	}),
}

// rootsLogins are those of `docker pull`. Writing them into containerd's configuration would lend them to every pod.
func rootsLogins(in Input, docker *cluster.DockerSetup) []containerd.Loss {
	if len(docker.Logins) == 0 {
		return nil
	}
	own := cluster.RegistryOf(in.Facts.Config.ImageRepository + "/image")
	return []containerd.Loss{{
		Name: "logins", Grave: in.Options.Bundle == "" && slices.ContainsFunc(docker.Logins, func(login string) bool { return strings.Contains(login, own) }),
		Detail: "root has logged in to " + cluster.List(docker.Logins) + ", and containerd pulls the images of later hops without that",
		Fix:    "Pods keep the logins that the kubelet reads. For Kubernetes' own images, add the login under registry.configs in containerd's file.",
	}}
}

// remoteFlagLeft names now what removed-flag could only find after the move, in the middle of the run.
func remoteFlagLeft(in Input, takeover containerd.Takeover) (losses []containerd.Loss) {
	remote := containerd.RemoteFlags()[0]
	if _, reached := in.firstFrom(27); !reached || slices.Contains(in.Options.Fix, removedFlag.id) {
		return nil
	}
	for _, edit := range takeover.Edits {
		if edit.Path != cluster.KubeadmFlagsFile && strings.Contains(edit.After, remote) && !strings.Contains(edit.Before, remote) {
			losses = append(losses, containerd.Loss{
				Name: "container-runtime", Grave: true, Detail: edit.Path + " gets " + remote + ", which the kubelet of 1.27 refuses",
				Fix: "Add --fix removed-flag, which takes it out again at that hop.",
			})
		}
	}
	return losses
}

// lostLogLimits compares Docker's rotation of logs with the kubelet's, which takes over.
func lostLogLimits(kubelet kubeletSetup, docker *cluster.DockerSetup) []containerd.Loss {
	size, files := docker.LogOptions["max-size"], cmp.Or(docker.LogOptions["max-file"], "1")
	nextSize := cmp.Or(kubelet.setting("container-log-max-size", "containerLogMaxSize"), "10Mi")
	nextFiles := cmp.Or(kubelet.setting("container-log-max-files", "containerLogMaxFiles"), "5")
	have, haveErr := resource.ParseQuantity(strings.TrimSuffix(strings.ToUpper(size), "B") + "i")
	next, nextErr := resource.ParseQuantity(nextSize)
	if size == "" || haveErr == nil && nextErr == nil && have.Equal(next) && files == nextFiles {
		return nil
	}
	return []containerd.Loss{{
		Name:   "log-opts",
		Detail: fmt.Sprintf("Docker keeps %s of %s for each container's log, and the kubelet will keep %s of %s", files, size, nextFiles, nextSize),
		Fix:    "Set containerLogMaxSize and containerLogMaxFiles in the kubelet's ConfigMap.",
	}}
}

var dockerInUse = check{
	id: "docker-in-use", severity: cluster.Blocker, title: "Something beside the kubelet uses Docker",
	about: "Only with `--fix dockershim`, which stops and disables Docker. That ends the containers that are not the kubelet's, such as " +
		"a load balancer or an external etcd, and leaves a pod that mounts Docker's socket with nothing behind it.",
	run: onTakeovers(func(in Input, kubelet kubeletSetup, docker *cluster.DockerSetup, _ containerd.Takeover) []finding {
		found := unreadParts(in, cluster.PartPods)
		if len(docker.Containers) > 0 {
			found = append(found, finding{
				Objects: docker.Containers, Message: "Containers that are not the kubelet's would stop with Docker",
				Fix: "Run them in another way, such as static pods. If they may stop, accept this.",
			})
		}
		if pods := podsMounting(in, kubelet.node, "docker.sock", "dockershim.sock", "cri-dockerd.sock"); len(pods) > 0 {
			found = append(found, finding{
				Objects: pods, Message: "Pods mount Docker's socket", Fix: "Point them at containerd. If they can do without Docker, accept this.",
			})
		}
		return found
	}),
}

var dockerLogs = check{
	id: "docker-logs", severity: cluster.Warning, title: "The pods' log files change their format",
	severities: warningOrInfo,
	about: "Only with `--fix dockershim`. Docker writes JSON below `/var/lib/docker/containers`, and containerd the CRI's plain format " +
		"in `/var/log/pods`. It is a warning where a pod mounts the first, and otherwise information.",
	run: onTakeovers(func(in Input, kubelet kubeletSetup, docker *cluster.DockerSetup, _ containerd.Takeover) []finding {
		f := finding{
			Objects: podsMounting(in, kubelet.node, path.Join(docker.Root, "containers")), Message: "The pods' log files stop being Docker's JSON",
			Fix: "Let your log collector parse the CRI's format too.",
		}
		if len(f.Objects) == 0 {
			f.Severity = cluster.Info
		}
		return []finding{f}
	}),
}

// podsMounting names the pods on a node that mount a path of the host with one of these ends.
func podsMounting(in Input, node *cluster.Node, ends ...string) (names []string) {
	if in.Facts.Survey == nil {
		return nil
	}
	for _, pod := range livePods(in.Facts.Survey) {
		for _, volume := range pod.Spec.Volumes {
			if volume.HostPath != nil && pod.Spec.NodeName == node.Name &&
				slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(path.Clean(volume.HostPath.Path), end) }) {
				names = append(names, pod.Namespace+"/"+pod.Name)
			}
		}
	}
	return names
}
