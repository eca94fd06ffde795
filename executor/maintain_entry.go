package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
)

// PreviewPass works out the steps and findings of `kubehop maintain` from fresh facts. It changes nothing.
// The preview has one plan, which has no phases if there is nothing to do.
func (s *Session) PreviewPass(ctx context.Context, options cluster.Options) (*cluster.Preview, error) {
	if err := s.refuseOtherThanPass(); err != nil {
		return nil, err
	}
	facts, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	hop, err := s.passFor(facts, options)
	if err != nil {
		return nil, err
	}
	hideOtherReceipts(facts, hop)
	if err := s.found.Survey(ctx, facts, []cluster.Hop{hop}, options); err != nil {
		return nil, err
	}
	return s.Replan(&cluster.Preview{Facts: facts, BackupDir: s.backupDir()}, []cluster.Hop{hop}, options), nil
}

// passFor returns a new pass, or else the unfinished one, whose receipts then count.
func (s *Session) passFor(facts *cluster.Facts, options cluster.Options) (cluster.Hop, error) {
	version, newest := facts.APIServers()
	if version != newest || version.IsZero() {
		return cluster.Hop{}, cluster.RefusalUnchanged("the API servers do not all run one version of Kubernetes",
			"`kubehop status` shows them; bring them to one version with `kubehop upgrade` first")
	}
	hop := cluster.PassAt(version, strings.ToLower(rand.Text()[:10]))
	if open := s.Unfinished(); open != nil && open.IsPass() {
		hop.Pass = open.Route[0].Pass
		hop.Notes = []string{"this continues the unfinished maintenance: what it has done on a node is not done again"}
	}
	for _, text := range options.Nodes {
		if len(facts.Matching(text)) == 0 {
			return hop, cluster.InputError("--nodes "+text+" chooses no node", "`kubehop status` lists the nodes")
		}
	}
	hop.Chosen = slices.Sorted(maps.Keys(facts.Matching(options.Nodes...)))
	if options.ControlPlaneOnly {
		hop.Chosen = cluster.Map(facts.ControlPlanes(), func(node *cluster.Node) string { return node.Name })
	}
	return hop, nil
}

// Maintain carries out a preview of a pass. That is checked and planned again from fresh facts, then confirmed.
func (s *Session) Maintain(ctx context.Context, preview *cluster.Preview) (cluster.Summary, error) {
	hop := preview.Plans[0].Hop
	if len(preview.Plans[0].Phases) == 0 && len(cluster.BlockersUpTo(preview.Findings, hop.Kubernetes)) == 0 {
		s.events.emit(cluster.Event{Type: cluster.RunDone, Message: "nothing to do: no node needs any of this"})
		return cluster.Summary{Run: cluster.Run{Closed: true}}, nil
	}
	if err := s.lock(ctx); err != nil {
		return cluster.Summary{}, err
	}
	if err := s.refuseOtherThanPass(); err != nil {
		return cluster.Summary{}, err
	}
	if open := s.Unfinished(); open != nil && (open.Route[0].Pass != hop.Pass || s.journaled() != nil) {
		return cluster.Summary{}, s.passUnfinished()
	}
	return s.newMaintenance(s.draftPass(hop, preview.Options), false).takeHops(ctx)
}

// Pass makes the pass that the options ask for. It resumes an unfinished one that asked for the same, and refuses any other.
func (s *Session) Pass(ctx context.Context) (cluster.Summary, error) {
	if err := s.lock(ctx); err != nil {
		return cluster.Summary{}, err
	}
	options := cluster.DefaultOptions().With(s.config.Options)
	if current := s.journaled(); current != nil && current.IsPass() {
		if !asksForSameWork(current.Options, options) {
			return cluster.Summary{}, cluster.RefusalUnchanged("an unfinished maintenance has other nodes or other work", finishOrAbandon)
		}
		return s.Resume(ctx)
	}
	if hop, open := s.passOnHosts(); open && s.refuseOtherThanPass() == nil {
		// The preview needs every host and the API, which may be in the middle of that pass's reboot.
		if err := s.newMaintenance(s.draftPass(hop, options), false).recoverHosts(ctx); err != nil {
			return cluster.Summary{}, err
		}
	}
	preview, err := s.PreviewPass(ctx, options)
	if err != nil {
		return cluster.Summary{}, err
	}
	return s.Maintain(ctx, preview)
}

func asksForSameWork(a, b cluster.Options) bool {
	return a.Reboot == b.Reboot && a.UpgradeRuntime == b.UpgradeRuntime && a.CgroupV2 == b.CgroupV2 && a.File == b.File && choosesSameNodes(a, b)
}

func choosesSameNodes(a, b cluster.Options) bool {
	return a.ControlPlaneOnly == b.ControlPlaneOnly && slices.Equal(slices.Sorted(slices.Values(a.Nodes)), slices.Sorted(slices.Values(b.Nodes)))
}

func (s *Session) draftPass(hop cluster.Hop, options cluster.Options) cluster.Run {
	current := s.draft(cluster.Target{}, []cluster.Hop{hop}, options)
	current.Procedure = cluster.ProcedureMaintain
	return current
}

// passOnHosts returns the pass that the control planes show to be unfinished, found without the API. A mark on only some
// of them is from a pass that had not yet changed anything, or that had done all its work.
func (s *Session) passOnHosts() (hop cluster.Hop, open bool) {
	planes := discover.ControlPlanes(s.found.Known())
	if len(planes) == 0 {
		return hop, false
	}
	hop, open = planes[0].Pass()
	if last := s.journal.Run(); last != nil && last.Closed && last.Route[0].Pass == hop.Pass {
		return hop, false
	}
	return hop, open && !slices.ContainsFunc(planes, func(host *cluster.Host) bool { return !host.InPass(hop) })
}

const (
	orAbandon       = ", or end it with `kubehop maintain --abandon`"
	finishOrAbandon = "finish it with `kubehop resume`" + orAbandon
)

// passUnfinished refuses to start anything else while a pass is unfinished, here or on another bastion.
func (s *Session) passUnfinished() error {
	if current := s.journaled(); current != nil && current.IsPass() {
		return cluster.RefusalUnchanged("a maintenance of this cluster is unfinished", finishOrAbandon)
	}
	if _, open := s.passOnHosts(); open {
		return cluster.RefusalUnchanged("the nodes show an unfinished maintenance, of which this state directory has no journal",
			"finish it by running `kubehop maintain` again with the same flags"+orAbandon)
	}
	return nil
}

func (s *Session) refuseOtherThanPass() error {
	if err := cmp.Or(s.rollingBack(), s.renewalUnfinished()); err != nil {
		return err
	}
	current := s.journaled()
	if current != nil && !current.IsPass() || !s.begunHop().IsZero() {
		return cluster.RefusalUnchanged("an upgrade of this cluster is unfinished",
			"finish it with `kubehop resume`, which also takes --upgrade-runtime, --cgroup-v2 and --reboot; its wizard lets you end it between two hops")
	}
	return nil
}

// mayResume refuses to go on with a run that this process would get wrong.
func (s *Session) mayResume(current *cluster.Run) error {
	switch given := s.config.Options; current.Kind() {
	case cluster.ProcedureRollback, cluster.ProcedureRenew:
		return nil
	case cluster.ProcedureUpgrade:
		return s.passUnfinished()
	case cluster.ProcedureMaintain:
		if s.journaled() == nil { // only the journal knows what it was to do
			return s.passUnfinished()
		}
		if given.Partial() && !s.optionsUsed && !choosesSameNodes(given, current.Options) {
			return cluster.InputError("an unfinished maintenance keeps its nodes", "resume it without --nodes and --control-plane-only"+orAbandon)
		}
		return nil
	}
	return cluster.InputError(fmt.Sprintf("the unfinished run is one of %q, which this kubehop does not know", current.Kind()),
		"use the kubehop that began it")
}

// passOutdated refuses the journal of a pass that another bastion has ended since: its receipts are gone with it.
func (s *Session) passOutdated(current *cluster.Run) error {
	hop, planes := current.Route[0], discover.ControlPlanes(s.found.Known())
	wasMarked := func(host *cluster.Host) bool {
		return s.journal.Finished(cluster.Step{Kind: cluster.StepBeginPass, Node: host.NodeName, Name: hop.Pass})
	}
	cleared := slices.ContainsFunc(planes, wasMarked) && !slices.Contains(s.journal.Begun(), cluster.StepTidy) &&
		!slices.ContainsFunc(planes, func(host *cluster.Host) bool { return host.InPass(hop) })
	moved := slices.ContainsFunc(planes, func(host *cluster.Host) bool { return cmp.Or(host.APIServer, hop.Kubernetes) != hop.Kubernetes })
	if other, open := s.passOnHosts(); cleared || moved || open && other.Pass != hop.Pass {
		return cluster.RefusalUnchanged("another run has worked on the cluster since this maintenance stopped",
			"start anew with `kubehop maintain`, if it is still needed")
	}
	return nil
}

// hideOtherReceipts takes out of the facts what earlier runs have left on the hosts. The pass's first step removes it there,
// but for the downloads of later releases.
func hideOtherReceipts(facts *cluster.Facts, hop cluster.Hop) {
	for _, host := range facts.Hosts {
		if !host.InPass(hop) {
			later := host.DownloadsAfter(hop.Kubernetes)
			host.Jobs = cluster.Filter(host.Jobs, func(job cluster.Job) bool { return slices.Contains(later, job.Version) })
		}
	}
}
