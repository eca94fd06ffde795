package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

var mixedControlPlane = check{
	id: "unfinished-upgrade", severity: cluster.Warning, title: "An upgrade by other means was not finished",
	about: "The control plane's components and `kubeadm-config` do not all name one version, and no hop of kubehop's explains it.",
	run: func(in Input) []finding {
		_, newest := in.Facts.APIServers()
		if newest.IsZero() || slices.ContainsFunc(in.Facts.Nodes, in.midHop) {
			return nil
		}
		var found []finding
		differs := func(what string, version cluster.Version, nodes ...string) {
			if !version.IsZero() && version.Core() != newest.Core() {
				found = append(found, finding{
					Nodes: nodes, Message: fmt.Sprintf("An earlier upgrade was not finished: not all of the control plane is at %s", newest),
					Detail: fmt.Sprintf("%s is at %s", what, version),
					Fix:    "Make sure that nobody is upgrading the cluster right now, and find out why that upgrade stopped.",
				})
			}
		}
		differs("kubeadm-config", in.Facts.Config.Version)
		for _, node := range in.Facts.ControlPlanes() {
			for _, component := range cluster.VersionedComponents() {
				differs(fmt.Sprintf("%s on %s", component, node.Name), node.Pods[component].Version(), node.Name)
			}
		}
		return found
	},
}

var furyctlUnfinished = check{
	id: "furyctl-unfinished", severity: cluster.Blocker, title: "furyctl is in the middle of an upgrade",
	about: "furyctl deletes the ConfigMap `furyctl-upgrade-state` when an upgrade ends. It is still there.",
	needs: []cluster.SurveyPart{cluster.PartFuryctlUpgrade},
	run: func(in Input) []finding {
		if in.Facts.Survey.FuryctlUpgrade == "" {
			return nil
		}
		return []finding{{
			Objects: []string{"kube-system/furyctl-upgrade-state"}, Message: "furyctl has begun an upgrade and not finished it",
			Detail: in.Facts.Survey.FuryctlUpgrade,
			Fix:    "furyctl apply --upgrade  # to finish it; or, if it is abandoned:\nkubectl -n kube-system delete configmap furyctl-upgrade-state",
		}}
	},
}

var recordGoesStale = check{
	id: "record-goes-stale", severity: cluster.Warning, title: "Another tool will still record the old version",
	about: "furyctl keeps the version that it installed in Secrets of its own. kubehop does not rewrite them, " +
		"so furyctl's next run would still want the old release.",
	run: func(in Input) (found []finding) {
		for _, record := range in.Facts.Distributions {
			if !record.Ours && slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool { return hop.Release != hop.From }) {
				found = append(found, finding{
					Objects: []string{record.Source},
					Message: fmt.Sprintf("Another tool's record will still say %s %s after the upgrade", record.Name, record.Version),
					Fix:     "Before that tool runs again (furyctl apply), set the new version in its configuration and read its dry run.",
				})
			}
		}
		return found
	},
}

// nodeControllers says what the controllers do that act on nodes by themselves, by the last part of their image.
var nodeControllers = map[string]string{
	"cluster-autoscaler":            "may remove a drained node",
	"draino":                        "drains nodes",
	"flatcar-linux-update-operator": "drains and reboots nodes",
	"karpenter":                     "may remove a drained node",
	"kured":                         "drains and reboots nodes",
	"system-upgrade-controller":     "drains and upgrades nodes",
}

var nodeController = check{
	id: "node-controller", severity: cluster.Warning, title: "A controller cordons, reboots or removes nodes by itself",
	about: "kured, the cluster autoscaler, Karpenter, system-upgrade-controller, Draino or Flatcar's update operator runs. " +
		"It may take a second node while kubehop has one down.",
	needs: []cluster.SurveyPart{cluster.PartPods},
	run: func(in Input) (found []finding) {
		seen := map[cluster.Workload]bool{}
		for pod, image := range runningImages(in.Facts.Survey) {
			name := programOf(image)
			if nodeControllers[name] == "" || seen[cluster.WorkloadOf(pod)] {
				continue
			}
			workload := cluster.WorkloadOf(pod)
			seen[workload] = true
			found = append(found, finding{
				Objects: []string{workload.WorkloadName()},
				Message: "Controllers that act on nodes by themselves may interfere with the upgrade",
				Detail:  name + " " + nodeControllers[name], Fix: pauseCommand(workload),
			})
		}
		return found
	},
}

func pauseCommand(w cluster.Workload) string {
	switch w.Kind {
	case "DaemonSet":
		return kubectlOn(w, "patch", "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"paused":"true"}}}}}`) +
			"  # afterwards, the same with null for \"true\""
	case "Deployment", "StatefulSet":
		return kubectlOn(w, "scale", "--replicas", "0") + "  # and back afterwards"
	}
	return "# Stop " + w.String() + " until the upgrade has ended."
}

var clusterAPI = check{
	id: "cluster-api", severity: cluster.Blocker, title: "Cluster API owns the nodes",
	about: "Cluster API upgrades by replacing machines. It would put the old version back, or delete a node that is down for its upgrade.",
	run: func(in Input) (found []finding) {
		for _, node := range in.Facts.Nodes {
			if node.Annotations["cluster.x-k8s.io/machine"] != "" {
				found = append(found, finding{
					Nodes: []string{node.Name}, Message: "Cluster API owns these nodes, and would undo an upgrade in place",
					Fix: "Upgrade from the management cluster: raise the version of the KubeadmControlPlane, then of each MachineDeployment.",
				})
			}
		}
		return found
	},
}
