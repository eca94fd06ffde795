package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

// How upgrades and rollbacks renew certificates. One that is about to expire is renewed by a repair within the hop.
// Once one has expired, the cluster may be down and no hop can be planned, so a renewal runs first as a run of its own.

// revivalLimit is how long the workloads of a cluster that has been down get to start before a blocker counts.
const revivalLimit = 3 * time.Minute

// Reach brings the cluster to a target from wherever it is, through a renewal if --fix asks for one and the cluster needs it.
func (s *Session) Reach(ctx context.Context, target cluster.Target) (cluster.Summary, error) {
	if err := s.lockForUpgrade(ctx); err != nil {
		return cluster.Summary{}, err
	}
	if !s.RenewsFirst(ctx, s.config.Options) {
		return s.reach(ctx, target)
	}
	if err := s.refuseBeforeRenewal(ctx, target); err != nil {
		return cluster.Summary{}, err
	}
	s.events.note("certificates have expired, so they are renewed first; the upgrade is planned and checked once the API is back")
	renewed, err := s.renewBefore(ctx, target, cluster.DefaultOptions().With(s.config.Options))
	if err != nil || len(renewed.Done) == 0 {
		return renewed, err
	}
	s.settlesUntil = s.config.Clock.Now().Add(revivalLimit)
	s.events.note("the cluster is back; planning the upgrade")
	upgraded, err := s.reach(ctx, target)
	if upgraded.ID != "" && (!upgraded.Closed || len(upgraded.Done)+len(upgraded.Backups) > 0) {
		upgraded.Todo = slices.Concat(renewed.Todo, upgraded.Todo)
		return upgraded, err
	}
	if problem, explained := errors.AsType[*cluster.Problem](err); explained {
		problem.State = "the certificates are renewed and the cluster is back; the upgrade has not begun"
	}
	return renewed, err
}

// refuseBeforeRenewal gives those of an upgrade's refusals that need no API. Afterwards the cluster would have changed for
// nothing, and the renewal would have taken the unfinished run's place in the journal.
func (s *Session) refuseBeforeRenewal(ctx context.Context, target cluster.Target) error {
	if s.renewalUnfinished() != nil {
		return nil //nolint:nilerr // that renewal has passed these, and is continued
	}
	if err := cmp.Or(s.rollingBack(), s.passUnfinished()); err != nil {
		return err
	}
	if current, begun := s.journaled(), s.begunHop(); turnsAway(current, begun, target) {
		return finishFirst(begun)
	}
	if running := renewalOf(s.found.Known()).Kubernetes; below(target, running) {
		return cluster.RefusalUnchanged(fmt.Sprintf("Kubernetes %s to %s would be a downgrade", running, target.Kubernetes),
			"choose a later version; `kubehop certs renew` only renews the certificates")
	}
	return s.CheckTarget(ctx, target, s.config.Options)
}

// RenewsFirst reports whether an upgrade with these options begins with a renewal. It does not where nothing that has
// expired can be renewed: the upgrade's refusal then says why.
func (s *Session) RenewsFirst(ctx context.Context, options cluster.Options) bool {
	if !slices.Contains(options.Fix, cluster.FindingCertificateExpiry) {
		return false
	}
	if s.renewalUnfinished() != nil {
		return true
	}
	// A renewal that ends beside an unfinished upgrade leaves its receipts. They count only if no journal explains them.
	last := s.journal.Run()
	explained := last != nil && (!last.Closed || last.IsRenewal() && !last.Abandoned)
	if !explained && slices.ContainsFunc(s.found.Known(), (*cluster.Host).HadExpired) {
		return true
	}
	return slices.ContainsFunc(s.found.Certificates(ctx, s.found.Known()).Expired(), cluster.HostCertificate.Renewable)
}

// upgradeToFollow is for an operator who has resumed the renewal of an upgrade. No plan of that upgrade has been confirmed.
func upgradeToFollow(target cluster.Target) (todo []string) {
	if target.Kubernetes != "" || target.Distribution != "" {
		todo = append(todo, "The upgrade that was to follow has not begun: give its command again.")
	}
	return todo
}

// renew replaces the files that the step names, or else those that are due on its host now.
func (r *run) renew(ctx context.Context, step cluster.Step) error {
	if len(step.Renewing.Files) == 0 {
		var files []cluster.RenewedFile
		if err := r.retry(ctx, step, reconnectLimit, func() (err error) { files, err = r.dueOn(ctx, step.Host); return err }); err != nil {
			return err
		}
		if len(files) == 0 {
			r.events.about(step, cluster.StepOutput, "no certificate is due")
			return nil
		}
		step.Renewing = &cluster.Renewing{Files: files}
	}
	if err := r.note(journal.Record{Type: journal.Renewing, Node: step.Node, Renewing: step.Renewing.Files}); err != nil {
		return err
	}
	err := r.runJob(ctx, step)
	if err != nil && step.Name == cluster.AfterExpiry && !step.Quorum && ctx.Err() == nil && !isStop(err) {
		return r.withoutDeadWorker(ctx, step, err)
	}
	return err
}

// withoutDeadWorker lets the operator bring the control plane back although a worker, which comes first, cannot be renewed.
func (r *run) withoutDeadWorker(ctx context.Context, step cluster.Step, err error) error {
	problem := r.explain(ctx, step, err)
	if !r.givenUpOn(step) {
		problem.Fix += "; to go on without this node, whose pods may then be evicted, resume with --ignore " + cluster.FindingNotReady + ":" + step.Node
		return problem
	}
	r.events.about(step, cluster.NodeSkipped, "left out, as "+cluster.FindingNotReady+" was accepted: "+problem.What)
	return r.note(journal.Record{Type: journal.Skipped, Node: step.Node, Operator: r.operator()})
}

// dueOn reads the host, and those that may hold its CAs' keys. It does without one of the latter unless its key is needed.
func (r *run) dueOn(ctx context.Context, name string) ([]cluster.RenewedFile, error) {
	pki := r.found.Certificates(ctx, cluster.Filter(r.facts.Hosts, func(host *cluster.Host) bool {
		return host.Name == name || host.ControlPlane() || host.Member() != nil
	}))
	host := pki.Of(name)
	if host.Err != nil {
		return nil, host.Err
	}
	for _, c := range host.Certificates {
		if !c.Vital() || c.Renewable() || !c.ExpiredAt(pki.Time.Add(backup.LongestRollback)) || r.accepts(cluster.FindingNotRenewable, name) {
			continue
		}
		if i := slices.IndexFunc(pki.Hosts, func(other *cluster.HostCertificates) bool { return other.Err != nil }); i >= 0 && c.WhyNot == cluster.WhyNoKey {
			return nil, fmt.Errorf("looking for the key of the CA of %s on %s: %w", c.Path, pki.Hosts[i].Host.Name, pki.Hosts[i].Err)
		}
		return nil, &cluster.Problem{
			What: fmt.Sprintf("%s has expired or is about to, and cannot be renewed: %s", c.Path, c.WhyNot),
			Fix:  "put a valid certificate there and resume, or resume with --ignore " + cluster.FindingNotRenewable + ":" + name,
		}
	}
	return plan.DueFiles(pki, host, r.current().Started), nil
}

// withRenewalBlockers adds what would keep a repair from renewing certificates, of which the survey reads too little.
func (s *Session) withRenewalBlockers(ctx context.Context, facts *cluster.Facts, options cluster.Options, findings []cluster.Finding) []cluster.Finding {
	renews := func(f cluster.Finding) bool {
		return f.Repairing && (f.ID == cluster.FindingCertificateExpiry || f.ID == cluster.FindingNotRenewed)
	}
	if !slices.ContainsFunc(findings, renews) {
		return findings
	}
	hosts := cluster.Filter(facts.Hosts, func(host *cluster.Host) bool { return host.Err == nil })
	return append(cluster.Filter(preflight.Renewal(s.found.Certificates(ctx, hosts), options), cluster.Finding.Blocks), findings...)
}

// checkRestoredCertificates refuses a rollback whose backup has expired certificates that could not be renewed. The hosts'
// present files stand in for those of the backup, which have the same CAs and places.
func (s *Session) checkRestoredCertificates(ctx context.Context, back plan.RollbackInput, expired []backup.Expired) error {
	if len(expired) == 0 {
		return nil
	}
	pki := s.found.Certificates(ctx, back.Facts.Hosts)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	const since = "certificates in this backup have expired since, or will within two hours"
	if problem, refused := errors.AsType[*cluster.Problem](preflight.RefuseRenewal(preflight.Renewal(pki, back.Options))); refused {
		problem.What = since + ", and " + problem.What
		return problem.At(back.Saved.Dir)
	}
	var stuck []string
	for _, c := range pki.All() {
		was := back.Saved.Node(c.Host)
		needed := c.Vital() && !c.Renewable() && !back.Options.Accepts(cluster.FindingNotRenewable, c.Host.Name)
		withinKubeconfig := c.Role == cluster.CertificateAuthority && c.Embedded // what has expired there is the login
		if needed && !withinKubeconfig && was != nil && slices.Contains(expired, backup.Expired{Node: was.Name, Path: c.Path}) {
			stuck = append(stuck, fmt.Sprintf("%s:%s (%s)", was.Name, c.Path, c.WhyNot))
		}
	}
	if len(stuck) == 0 {
		return nil
	}
	return cluster.RefusalUnchanged(since+", and these cannot be renewed: "+cluster.List(stuck),
		"follow its RESTORE.md, and put valid ones in place before you start the control plane").At(back.Saved.Dir)
}

func renewalNote(expired []backup.Expired) string {
	nodes := slices.Compact(cluster.Map(expired, func(file backup.Expired) string { return file.Node }))
	return "Certificates in the backup have expired since, or are about to, on " + cluster.List(nodes) +
		". They are renewed once they are back in place, before anything starts with them."
}
