package preflight

import (
	"cmp"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/containerd"
	"github.com/kubehop/kubehop/internal/retired"
)

var dockershim = check{
	id: cluster.FindingDockershim, severity: cluster.Blocker, title: "A node runs Docker through the kubelet's dockershim",
	severities: blockerOrInfo,
	loses:      "Docker is stopped and disabled, with whatever else runs in it, and some of its settings do not carry over.",
	about: "The kubelet of 1.24 has no dockershim. The node must first move to containerd, CRI-O or cri-dockerd. A node on cri-dockerd, " +
		"or one that stays below 1.24, is only reported with `--fix dockershim`, as information.",
	repair: "[Moves the node to containerd](runtimes.md#from-docker-to-containerd) in the drain that its kubelet needs anyway, " +
		"and puts Docker back if that does not work.",
	run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		hop, reached := in.kubeletReaching(node, firstMinorWithoutDockershim)
		moveAt, moves := in.work.LeavingDocker(in.Route, node)
		f := finding{
			Hop: hop, Message: "The kubelet of 1.24 cannot run Docker",
			Fix: "Move the node to containerd first: " +
				"https://kubernetes.io/docs/tasks/administer-cluster/migrating-from-dockershim/change-runtime-containerd/",
		}
		switch {
		case reached && node.UsesDockershim() && !in.isPass():
		case moves:
			f = finding{Severity: cluster.Info, Hop: moveAt.Kubernetes, Message: "The node moves from Docker to containerd", Fix: "Nothing."}
		default:
			return nil
		}
		if !hasBegunToLeaveDocker(node) {
			if survey.Docker == nil || survey.Docker.Fault != "" {
				return []finding{cannotLeaveDocker(f, node, cmp.Or(survey.Docker, &cluster.DockerSetup{Fault: "Docker was not asked"}).Fault)}
			}
			if _, err := containerd.TakeOver(node.Host, survey.Docker); err != nil {
				return []finding{cannotLeaveDocker(f, node, err.Error())}
			}
		}
		for _, later := range in.Route {
			version := in.work.RuntimeAt(later, node)
			if moves && later.Kubernetes.Minor() >= firstMinorWithCRIV1 && in.work.At(later, node).Kubelet && version.Less(containerdWithCRIV1) {
				f.Remedy = cluster.RemedyRuntime
				return []finding{cannotLeaveDocker(f, node, "its containerd "+version.String()+" is too old for 1.26: add --upgrade-runtime")}
			}
		}
		f.Repair = "move the node to containerd while it is drained"
		return []finding{f}
	}),
}

// hasBegunToLeaveDocker is true of a node that has passed these checks, and whose Docker may be stopped.
func hasBegunToLeaveDocker(node *cluster.Node) bool {
	return node.Host.HasJob(cluster.StepToContainerd)
}

func cannotLeaveDocker(f finding, node *cluster.Node, reason string) finding {
	if f.Severity == cluster.Info {
		f.Message, f.Fix = "The node cannot move from Docker to containerd", "Correct that, or leave it on Docker: --ignore dockershim:NODE"
	}
	f.Severity, f.Detail = cluster.Blocker, "kubehop cannot move "+node.Name+", as "+reason
	return f
}

// goesWithDocker reports whether a flag is left to the finding dockershim. The kubelet needs it until the node has moved.
func (in Input) goesWithDocker(s flagSource, setting retired.Setting) bool {
	if s.node == "" || s.owner != retired.Kubelet || setting.Minor != 24 || !slices.Contains(containerd.DockershimFlags(), setting.Name) {
		return false
	}
	return slices.ContainsFunc(in.Facts.Nodes, func(node *cluster.Node) bool { return node.Name == s.node && node.UsesDockershim() }) &&
		!in.Options.Accepts(cluster.FindingDockershim, s.node)
}
