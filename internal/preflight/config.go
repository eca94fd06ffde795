package preflight

import (
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var kubeletsDeferred = check{
	id: "kubelets-deferred", severity: cluster.Info, title: "Kubelets skip minors",
	about: "With `--kubelets fewest-drains` a node's kubelet moves only when kubeadm would refuse it, and at the end. " +
		"A hook around drains that names a hop makes it move at that hop too.",
	run: func(in Input) []finding {
		if in.Options.Kubelets != cluster.FewestDrains || len(in.onNodes().Route) < 2 {
			return nil
		}
		return []finding{{
			Message: "Kubelets skip minors: upstream's skew policy permits this, but its upgrade guide does not describe it",
			Fix:     "Nothing, or --kubelets every-hop to follow the guide.",
		}}
	},
}

var groupEmpty = check{
	id: "group-empty", severity: cluster.Blocker, title: "A group of the configuration holds no node",
	about: "Its limit would apply to no node. A name or a label is probably mistyped.",
	run: func(in Input) (found []finding) {
		for _, group := range in.Options.Groups {
			if len(in.Facts.Matching(group.Nodes...)) == 0 {
				found = append(found, finding{
					Objects: []string{group.Name}, Message: "These groups hold no node", Fix: "Correct their nodes in " + in.Options.File + ".",
				})
			}
		}
		return found
	},
}

var groupMemberUnknown = check{
	id: "group-member-unknown", severity: cluster.Blocker, title: "A name or selector in a group chooses no node",
	about: "The node that was meant would be drained together with the rest of its group. " +
		"A name is the node's, which need not be its host's in the inventory.",
	run: func(in Input) (found []finding) {
		for _, group := range in.Options.Groups {
			unknown := cluster.Filter(group.Nodes, func(text string) bool { return len(in.Facts.Matching(text)) == 0 })
			if len(unknown) > 0 && len(unknown) < len(group.Nodes) { // otherwise it is group-empty
				found = append(found, finding{
					Objects: unknown, Message: "These names and selectors in groups choose no node",
					Detail: "the group " + group.Name + " lists " + strings.Join(unknown, "; "),
					Fix:    "Correct them in " + in.Options.File + "; `kubectl get nodes --show-labels` lists what there is.",
				})
			}
		}
		return found
	},
}

var patchesMissing = check{
	id: "patches-missing", severity: cluster.Warning, title: "A node has no patches where the configuration says",
	about: "`patches` in the file behind `--config` names a directory on the nodes. kubeadm runs without patches where it is empty or missing.",
	run: onHosts(func(in Input, _ *cluster.Node, survey *cluster.HostSurvey) []finding {
		if in.Options.Patches == "" || len(survey.Patches) > 0 {
			return nil
		}
		return []finding{{Message: in.Options.Patches + " holds no patch on these nodes", Fix: "Copy the patches there, if the nodes need any."}}
	}),
}
