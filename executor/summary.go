package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func (r *run) summarize(ctx context.Context) cluster.Summary {
	current := r.current()
	summary := cluster.Summary{Run: *current, Before: current.Route[0].From, After: current.Route[0].From, Took: r.config.Clock.Now().Sub(r.started)}
	summary.Closed = current.Closed || !r.inJournal && r.underWay().IsZero()
	for _, hop := range current.Route[:len(current.Done)] {
		summary.After = hop.Release
		if r.current().LeavesDistribution(hop) {
			summary.Todo = append(summary.Todo, fmt.Sprintf(
				"Apply the distribution's own changes for %s: none is configured here, so that version is not recorded in the cluster.", hop.Distribution))
		}
	}
	r.procedure.advise(ctx, &summary)
	if !current.IsRenewal() && len(current.Done) > 0 && ctx.Err() == nil && slices.Contains(r.journal.Begun(), cluster.StepRenew) {
		summary.Todo = append(summary.Todo, r.found.StaleCopies(ctx).Lines()...)
	}
	return summary
}

func (r *upgrade) advise(ctx context.Context, summary *cluster.Summary) {
	r.adviseOnSitting(summary)
	current := r.current()
	if len(current.Done) == 0 || ctx.Err() != nil || !current.Closed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if facts, err := r.found.Gather(ctx, r.found.Known(), 0); err == nil {
		summary.Todo = append(summary.Todo, leftovers(facts, current.Skipped)...)
		summary.OldKubelets = oldKubelets(facts, summary.After.Kubernetes)
		if r.renewedCertificates() {
			summary.Todo = append(summary.Todo, "kubeadm has renewed admin.conf. Replace your copies of it, such as ~/.kube/config, before they expire.")
		}
		request := r.request(ctx, facts, cluster.Target{}, current.Options)
		request.From = summary.After
		summary.Next, _, _ = route.Next(request) // with no answer, the summary names none
		summary.Next = slices.DeleteFunc(summary.Next, func(next cluster.Release) bool { return !onOffer(request.Offers, next, summary.After) })
	}
}

// onOffer drops the releases that only the tables know. A vendor's build is in no listing, and is taken at its word.
func onOffer(offers *cluster.Offers, next, present cluster.Release) bool {
	return offers == nil || next.Kubernetes == present.Kubernetes || next.Kubernetes.Build() != "" || slices.Contains(offers.Versions, next.Kubernetes)
}

func oldKubelets(facts *cluster.Facts, reached cluster.Version) (old []cluster.KubeletCount) {
	behind := cluster.Filter(facts.Nodes, func(node *cluster.Node) bool { return node.Kubelet.Less(reached) })
	for version, nodes := range cluster.Grouped(behind, func(node *cluster.Node) cluster.Version { return node.Kubelet }) {
		old = append(old, cluster.KubeletCount{Version: version, Nodes: len(nodes)})
	}
	return old
}

func leftovers(facts *cluster.Facts, skipped []string) (todo []string) {
	var cordoned []string
	for _, node := range facts.Nodes {
		switch {
		case slices.Contains(skipped, node.Name) && node.OurCordon:
			todo = append(todo, fmt.Sprintf("%s was skipped at %s and is cordoned; `kubehop upgrade` finishes it.", node.Name, node.Kubelet))
		case slices.Contains(skipped, node.Name):
			todo = append(todo, fmt.Sprintf("%s was skipped and is at %s; `kubehop upgrade` brings it up.", node.Name, node.Kubelet))
		case node.Cordoned:
			cordoned = append(cordoned, node.Name)
		}
	}
	if len(cordoned) > 0 {
		todo = append(todo, fmt.Sprintf("Cordoned by somebody else, and left so: %s.", cluster.List(cordoned)))
	}
	if partial := facts.Partial; partial != nil {
		left := fmt.Sprintf("%d nodes are left for later; `kubehop upgrade` upgrades them, from any machine.", partial.Left)
		if partial.Left == 1 {
			left = "1 node is left for later; `kubehop upgrade` upgrades it, from any machine."
		}
		todo = append(todo, left)
	}
	for _, record := range facts.Distributions {
		if !record.Ours {
			todo = append(todo, fmt.Sprintf("%s still says %s %s: kubehop does not edit another tool's records.", record.Source, record.Name, record.Version))
		}
	}
	return todo
}

// renewedCertificates is false where the control plane stayed as it was, or where kubeadm has no key to sign with.
func (r *run) renewedCertificates() bool {
	keyless := func(host *cluster.Host) bool { return host.Survey != nil && host.Survey.ExternalCA }
	return r.journal.MovesControlPlane() && !slices.ContainsFunc(r.facts.Hosts, keyless)
}

func (s *Session) nothingToDo(facts *cluster.Facts) cluster.Summary {
	summary, message := cluster.Summary{Run: cluster.Run{Closed: true}}, "there is no unfinished run"
	if facts != nil {
		summary.After = route.Current(facts, route.Request{From: cluster.Release{Distribution: s.config.Distribution}, Catalog: s.catalog})
		summary.Before, summary.ClusterName, summary.Endpoint = summary.After, facts.Config.ClusterName, facts.Config.Endpoint
		message = "the cluster is at " + summary.After.String() + " already"
	}
	s.events.emit(cluster.Event{Type: cluster.RunDone, Message: "nothing to do: " + message})
	return summary
}

func describeRoute(hops []cluster.Hop) string {
	if hops[0].IsPass() || hops[0].Renews {
		return "Kubernetes stays at " + hops[0].String()
	}
	return hops[0].From.String() + " -> " + strings.Join(cluster.Map(hops, cluster.Hop.String), " -> ")
}
