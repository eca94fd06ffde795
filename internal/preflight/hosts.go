package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

func hostChecks() []group {
	groups := []group{
		{title: "Hosts", checks: []check{
			kubeadmMissing(), kubeletOutsidePackage(), programMissing(),
			diskSpace(), clockOffset(), swapOn(), rebootUnsafe(), kernelTooOld(), kernelConfigMissing(),
		}},
		{title: "Supply", checks: slices.Concat(packageChecks(), []check{imageUnavailable(), imageRepository().plain(), bundleIncomplete()})},
		{title: "Removed flags, feature gates and admission plugins", destructive: true, checks: []check{
			removedFlag().plain(), removedGate().plain(), removedPlugin().plain(), removedSettingDropped(),
		}},
		{title: "Drift", destructive: true, checks: []check{
			manifestDrift().plain(), etcdDataDir().plain(), strayManifest().plain(), kubeletDrift().plain(),
			configPending(), imageDrift().plain(), addonDrift().plain(), patchesMissing(),
		}},
		{title: "Traps of particular releases", checks: []check{
			dockershim(), runtimeTooOld(), containerdOne(), criSocket(), cgroupDriver().plain(), cgroupV1().plain(), cgroupV1Kept(),
			masterLabel(), inTreeProvider(), inTreeVolume(), etcdMinimum(), pkiUnmounted(), staticPodReferences(), emptyFlagsFile(),
		}},
		{title: "Certificates", checks: []check{certificateExpiry().plain(), certificateNotRenewed().plain(), kubeconfigCopy()}},
	}
	for _, group := range groups {
		for i, check := range group.checks {
			group.checks[i].run = func(in Input) []cluster.Finding {
				if in = in.onNodes(); len(in.Route) == 0 {
					return nil
				}
				return check.run(in)
			}
		}
	}
	return groups
}

// onNodes drops the hops that only move a distribution: no check of hosts concerns them.
func (in Input) onNodes() Input {
	in.Route = slices.DeleteFunc(slices.Clone(in.Route), func(hop cluster.Hop) bool { return !hop.TouchesNodes() })
	return in
}

// firstFrom returns the route's first version of 1.minor or later, wherever the cluster stands now.
func (in Input) firstFrom(minor int) (cluster.Version, bool) {
	for _, hop := range in.Route {
		if hop.Kubernetes.Minor() >= minor {
			return hop.Kubernetes, true
		}
	}
	return cluster.Version{}, false
}

// kubeletReaching is firstFrom for a node whose kubelet is still older.
func (in Input) kubeletReaching(node *cluster.Node, minor int) (cluster.Version, bool) {
	version, reached := in.firstFrom(minor)
	return version, reached && node.Kubelet.Minor() < minor
}

// surveyedNodes returns the run's nodes whose hosts were surveyed, and a finding for others that were reached.
func surveyedNodes(in Input) (nodes []*cluster.Node, unchecked []cluster.Finding) {
	for _, node := range in.Facts.Nodes {
		switch {
		case lacksHost(node): // a finding of its own
		case len(in.Route) > 0 && in.work.At(in.Route[0], node).Untouched:
		case node.Host.SurveyErr != nil:
			unchecked = append(unchecked, notChecked(node.Name+" could not be surveyed: "+node.Host.SurveyErr.Error(), node.Name))
		case node.Host.Survey == nil:
			unchecked = append(unchecked, notChecked("the host was not surveyed", node.Name))
		default:
			nodes = append(nodes, node)
		}
	}
	return nodes, unchecked
}

// onHosts makes a check's run from a look at one node. Its findings need not name the node.
func onHosts(look func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []cluster.Finding) func(Input) []cluster.Finding {
	return func(in Input) []cluster.Finding {
		nodes, found := surveyedNodes(in)
		for _, node := range nodes {
			for _, finding := range look(in, node, node.Host.Survey) {
				finding.Nodes = []string{node.Name}
				found = append(found, finding)
			}
		}
		return found
	}
}
