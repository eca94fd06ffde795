package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/journal"
)

// Upgrade follows a preview's route. Each hop is checked and planned again from fresh facts, then confirmed.
func (s *Session) Upgrade(ctx context.Context, preview *cluster.Preview) (cluster.Summary, error) {
	if len(preview.Plans) == 0 {
		return s.nothingToDo(preview.Facts), nil
	}
	if err := s.lockForUpgrade(ctx); err != nil {
		return cluster.Summary{}, err
	}
	if err := s.refuseOtherThanUpgrade(); err != nil {
		return cluster.Summary{}, err
	}
	if begun := s.begunHop(); !begun.IsZero() && begun != preview.Plans[0].Hop.Kubernetes {
		return cluster.Summary{}, finishFirst(begun)
	}
	current := s.draft(preview.Target, preview.Route(), preview.Options)
	current.Approval, current.Rehearsal = preview.Approval, preview.Rehearsal
	return s.newUpgrade(current, false, false).takeHops(ctx)
}

// refuseOtherThanUpgrade refuses to begin while a run of another procedure is unfinished.
func (s *Session) refuseOtherThanUpgrade() error {
	return cmp.Or(s.rollingBack(), s.passUnfinished(), s.renewalUnfinished())
}

// lockForUpgrade takes the lock, and before anything else puts back a ConfigMap that an earlier process left hidden.
func (s *Session) lockForUpgrade(ctx context.Context) error {
	first := s.lease == nil
	if err := s.lock(ctx); err != nil || !first {
		return err
	}
	if err := s.restoreHidden(ctx); errors.Is(err, errStaysHidden) && s.rollingBack() == nil {
		return err
	}
	return nil // an API that is down, or a kubeadm that still runs, is dealt with first
}

// Resume continues the unfinished run, if there is one.
func (s *Session) Resume(ctx context.Context) (cluster.Summary, error) {
	summary, err := s.resume(ctx, false)
	if summary.IsRenewal() && len(summary.Done) > 0 {
		summary.Todo = append(summary.Todo, upgradeToFollow(summary.Target)...)
	}
	return summary, err
}

func (s *Session) resume(ctx context.Context, onward bool) (cluster.Summary, error) {
	if err := s.lockForUpgrade(ctx); err != nil {
		return cluster.Summary{}, err
	}
	current := s.Unfinished()
	if err := s.outdated(s.journal.Run()); err != nil && current == nil {
		return cluster.Summary{}, err
	}
	if err := s.rollingBack(); err != nil && (current == nil || current.Rollback == nil) {
		return cluster.Summary{}, err
	}
	if current == nil {
		return s.nothingToDo(nil), nil
	}
	if err := s.mayResume(current); err != nil {
		return cluster.Summary{}, err
	}
	journaled := s.journaled() != nil
	if !s.optionsUsed {
		current.Options = current.Options.With(s.config.Options)
	}
	if file := current.Options.File; file != "" && file == s.config.BuiltInSettings.File {
		current.Options.Settings = s.config.BuiltInSettings
	} else if file != "" {
		var err error
		if current.Options.Settings, err = config.Load(file); err != nil { // the journal holds no hook's text
			return cluster.Summary{Run: *current}, err
		}
	}
	if err := s.resumeOnPlan(ctx, current); err != nil {
		return cluster.Summary{Run: *current}, err
	}
	if journaled {
		if s.catalog == nil {
			_ = s.useCatalog(current.Catalog) // only the summary's next steps need it
		}
		if err := s.record(journal.Record{Type: journal.RunResumed, Operator: s.operator(), Options: &current.Options, Ticket: s.config.Ticket}); err != nil {
			return cluster.Summary{Run: *current}, err
		}
	}
	switch {
	case current.Rollback != nil:
		return s.newRollback(*current, journaled).takeHops(ctx)
	case current.IsRenewal():
		return s.newRenewal(*current, journaled).takeHops(ctx)
	case current.IsPass():
		return s.newMaintenance(*current, journaled).takeHops(ctx)
	}
	return s.newUpgrade(*current, journaled, onward).takeHops(ctx)
}

// reach resumes a run with the target, and first finishes a hop that was begun elsewhere. It refuses to turn away from a
// half-finished run.
func (s *Session) reach(ctx context.Context, target cluster.Target) (cluster.Summary, error) {
	if err := s.refuseOtherThanUpgrade(); err != nil {
		return cluster.Summary{}, err
	}
	current, begun := s.journaled(), s.begunHop()
	var finished cluster.Summary
	switch {
	case current != nil && aimsAt(current, target):
		if err := passesThrough(current, target.Via); err != nil {
			return cluster.Summary{}, err
		}
		return s.Resume(ctx)
	case begun.IsZero():
	case turnsAway(current, begun, target):
		return cluster.Summary{}, finishFirst(begun)
	default:
		var err error
		if finished, err = s.resume(ctx, target.Minor() > begun.Minor()); err != nil {
			return finished, err
		}
	}
	preview, err := s.Preview(ctx, target, cluster.DefaultOptions().With(s.config.Options))
	if err != nil || len(preview.Plans) == 0 && finished.ID != "" {
		return finished, err
	}
	return s.Upgrade(ctx, preview)
}

// Unfinished returns the run that can be resumed, or nil. Without a journal it is the hop that the hosts show.
func (s *Session) Unfinished() *cluster.Run {
	if current := s.journaled(); current != nil {
		return current
	}
	begun := s.begunHop()
	if pass, open := s.passOnHosts(); open && begun.IsZero() {
		return new(s.draftPass(pass, cluster.DefaultOptions()))
	}
	if begun.IsZero() {
		return nil
	}
	hop := cluster.Hop{
		Release: cluster.Release{Kubernetes: begun}, From: cluster.Release{Kubernetes: begun}, Finishing: true,
		Reason: "an earlier upgrade to this version was not finished",
	}
	for _, host := range s.found.Known() {
		for _, version := range []cluster.Version{host.Kubelet.Version, host.APIServer} {
			if host.NodeName != "" && !version.IsZero() && version.Less(hop.From.Kubernetes) {
				hop.From.Kubernetes = version
			}
		}
	}
	return new(s.draft(cluster.Target{Kubernetes: begun.String()}, []cluster.Hop{hop}, cluster.DefaultOptions().With(s.config.Options)))
}

// LastRun returns the latest run in this state directory, finished or not, or nil.
func (s *Session) LastRun() *cluster.Run { return s.journal.Run() }

func (s *Session) journaled() *cluster.Run {
	if current := s.journal.Run(); current != nil && !current.Closed && s.outdated(current) == nil {
		return current
	}
	return nil
}

// begunHop returns the version that the hosts are part of the way to, found without the API.
func (s *Session) begunHop() (begun cluster.Version) {
	hosts := s.found.Known()
	for _, host := range hosts {
		if begun.Less(host.InterruptedAt) {
			begun = host.InterruptedAt
		}
		for _, job := range host.Jobs {
			if job.Kind.Upgrades() && begun.Less(job.Version) {
				begun = job.Version
			}
		}
	}
	if slices.ContainsFunc(hosts, func(host *cluster.Host) bool { return begun.Less(host.APIServer) }) {
		return cluster.Version{} // only files on a worker that an earlier run skipped
	}
	return begun
}

func (s *Session) draft(target cluster.Target, hops []cluster.Hop, options cluster.Options) cluster.Run {
	now := s.config.Clock.Now()
	return cluster.Run{
		ID: now.UTC().Format("20060102-150405"), Cluster: s.place, Inventory: s.config.InventoryPath, Catalog: s.config.Catalog,
		Operator: s.operator(), Started: now, Target: target, Route: hops, Options: options, ControlPlanes: s.controlPlaneMachines(),
		Ticket: s.config.Ticket, Simulated: s.config.Simulated,
	}
}

// aimsAt reports whether a target, however it was typed, is where the run is going.
func aimsAt(current *cluster.Run, target cluster.Target) bool {
	goal := current.Route[len(current.Route)-1]
	same := func(typed, before, reached string) bool {
		return typed == "" || typed == before || cluster.Names(typed, reached)
	}
	return same(target.Kubernetes, current.Target.Kubernetes, goal.Kubernetes.String()) &&
		same(target.Distribution, current.Target.Distribution, goal.Distribution)
}

// passesThrough refuses a --via that the route of an unfinished run does not take.
func passesThrough(current *cluster.Run, via []string) error {
	for _, pin := range via {
		if !slices.ContainsFunc(current.Route, func(hop cluster.Hop) bool {
			return cluster.Names(pin, hop.Kubernetes.String()) || cluster.Names(pin, hop.From.Kubernetes.String()) ||
				cluster.Names(pin, hop.Distribution)
		}) {
			return cluster.Refusal("an unfinished run has this target, and its route does not pass --via "+pin,
				"leave --via out to go on with that run; the wizard of `kubehop resume` lets you end it between two hops")
		}
	}
	return nil
}

// onlyFinishes reports whether a run was begun for a hop that it found half done, and so stands in no later target's way.
func onlyFinishes(current *cluster.Run) bool {
	return len(current.Route) == 1 && current.Route[0].Finishing
}

// turnsAway reports whether going to the target would leave a hop half done, or another target's run behind in the middle of one.
func turnsAway(current *cluster.Run, begun cluster.Version, target cluster.Target) bool {
	if begun.IsZero() || current != nil && aimsAt(current, target) {
		return false
	}
	return current != nil && !onlyFinishes(current) || below(target, begun)
}

func below(target cluster.Target, version cluster.Version) bool {
	if exact := cluster.VersionOf(target.Kubernetes); !exact.IsZero() {
		return exact.Less(version)
	}
	return target.Minor() != 0 && target.Minor() < version.Minor()
}

func finishFirst(begun cluster.Version) error {
	return cluster.Refusal(fmt.Sprintf("an unfinished run with another target has left the cluster part of the way to %s", begun),
		"finish that hop with `kubehop resume`; its wizard lets you stop before the next one")
}
