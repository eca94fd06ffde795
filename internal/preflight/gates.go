package preflight

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

var gateChecks = []check{storageUnhealthy, networkCheck, probeFailing}

var storageUnhealthy = check{
	id: cluster.FindingStorage, severity: cluster.Blocker, title: "Storage or a database is not healthy",
	severities: []cluster.Severity{cluster.Warning},
	about: "A warning for each Longhorn volume, CephCluster and CloudNativePG Cluster that is unhealthy before the run. Between drains, " +
		"the [storage gate](drains.md#storage) then waits only until it is no worse. If their health cannot be read, that blocks: " +
		"`--ignore not-checked:storage-unhealthy` goes on without a system that does not answer.",
	run: func(in Input) (found []finding) {
		if len(in.drains) == 0 {
			return nil
		}
		if unread := unreadParts(in, cluster.PartStorage); len(unread) > 0 {
			return unread
		}
		message := "These volumes or databases are unhealthy already, so drains wait only until they are no worse than now"
		if in.hasBegun() {
			message = "These volumes or databases are unhealthy; the next drain waits until they have recovered from this run"
		}
		for _, store := range in.Facts.Survey.Stores {
			if len(store.Faults) > 0 {
				found = append(found, finding{
					Severity: cluster.Warning, Objects: []string{store.Name}, Message: message,
					Detail: fmt.Sprintf("%s %s: %s", store.System.Title(), store.Name, cluster.DescribeFaults(store.Faults)),
					Fix:    "Repair them first, or let them recover: a drain takes another copy away.",
				})
			}
		}
		return found
	},
}

var networkCheck = check{
	id: cluster.FindingNetwork, severity: cluster.Warning, title: "The network check cannot pass",
	about: "After each hop [a new pod must resolve a name and reach a Service](drains.md#the-network), as far as one did before the run. " +
		"`plan` starts no pod: it asks admission about one in a dry run, and tries both from the nodes themselves. " +
		"`--ignore network-check` does without the check, and `--ignore network-check:NODE` makes it on another node.",
	run: func(in Input) (found []finding) {
		if !in.Options.ChecksNetwork() {
			return nil
		}
		found = unreadParts(in, cluster.PartProof)
		if survey := in.Facts.Survey; survey != nil && survey.ProofRefusal != "" {
			found = append(found, finding{
				Message: "The API refuses the pod that checks the network, so that check is skipped", Detail: survey.ProofRefusal,
				Fix: "Let pods with the label " + cluster.ProofLabel + " into kube-system.",
			})
		}
		for _, result := range in.Facts.Network {
			switch {
			case result.Stage == cluster.NetworkNothing:
				found = append(found, notChecked("could not ask the network from "+result.Node+": "+result.Fault, result.Node))
			case result.Stage < cluster.NetworkReaches:
				found = append(found, finding{
					Nodes: []string{result.Node}, Detail: result.Fault,
					Message: "These nodes cannot " + result.Stage.Next() + " of the cluster; if a new pod cannot either, that part of the check is skipped",
					Fix:     "Look at the cluster's DNS, its network plugin and its proxy first.",
				})
			}
		}
		return found
	},
}

var probeFailing = check{
	id: cluster.FindingProbe, severity: cluster.Blocker, title: "A probe fails",
	severities: blockerOrWarning,
	about: "One of your [probes](drains.md#probes) has failed three times in a row, so it cannot show whether a hop harms the application. " +
		"It is a warning while a node of an unfinished run is out of service. If you accept it, the probe is still shown, but the run does not wait for it.",
	run: func(in Input) (found []finding) {
		for _, probe := range in.Options.Probes {
			fault, tried := in.Facts.Probes[probe.Name]
			if !tried {
				found = append(found, notChecked("the probe "+probe.Name+" was not tried"))
			}
			if fault == "" {
				continue
			}
			f := finding{
				Objects: []string{probe.Name}, Message: "These probes fail", Detail: fmt.Sprintf("%s (%s): %s", probe.Name, probe.Target, fault),
				Fix: "Correct the application, or the probe in " + in.Options.File + ".",
			}
			if in.recovering() {
				f.Severity = cluster.Warning // the application may need that node, which only the run brings back
			}
			found = append(found, f)
		}
		return found
	},
}
