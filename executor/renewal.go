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
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

// renewal is the procedure of `kubehop certs renew`. The order of its steps is in internal/plan/renewal.go.
type renewal struct {
	*run
	// agreed is set once the operator has said yes in this process.
	agreed bool
}

var errNothingDue = errors.New("no certificate is due")

func (s *Session) newRenewal(current cluster.Run, inJournal bool) *renewal {
	return newRun(s, current, inJournal, func(r *run) *renewal { return &renewal{run: r} })
}

func (r *renewal) attempt(ctx context.Context, hop cluster.Hop) error {
	if err := r.safePoint(ctx); err != nil {
		return err
	}
	preview, err := r.checkAndPlan(ctx, hop)
	if err != nil {
		return err
	}
	planned := preview.Plans[0]
	if len(planned.Phases) == 0 && !r.inJournal {
		return errNothingDue
	}
	r.events.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &planned, Message: hop.Reason})
	if !r.agreed {
		if err := r.confirm(ctx, preview); err != nil {
			return err
		}
	}
	if err := r.note(journal.Record{Type: journal.Planned, Plan: &planned}); err != nil {
		return err
	}
	for _, phase := range planned.Phases {
		if err := r.runPhase(ctx, hop, phase); err != nil {
			return err
		}
	}
	return nil
}

// checkAndPlan plans from what the hosts show, once their commands have ended and no blocker is left.
func (r *renewal) checkAndPlan(ctx context.Context, hop cluster.Hop) (*cluster.Preview, error) {
	for {
		if r.inJournal || slices.ContainsFunc(r.found.Known(), busy) || slices.ContainsFunc(r.found.Known(), (*cluster.Host).InRenewal) {
			if _, err := r.awaitIdleHosts(ctx); err != nil {
				return nil, err
			}
		} else {
			r.found.Inspect(ctx, discover.WorthAsking)
		}
		current := r.current()
		hosts := slices.DeleteFunc(r.found.Known(), r.wasSkipped)
		preview, err := r.previewRenewal(ctx, hosts, plan.RenewalInput{Hop: hop, Options: current.Options, Began: current.Started})
		if err != nil {
			return nil, err
		}
		r.facts = preview.Facts
		if !slices.ContainsFunc(preview.Findings, cluster.Finding.Blocks) {
			return preview, nil
		}
		if again, err := r.askAboutBlockers(ctx, hop, preview.Findings); err != nil {
			return nil, err
		} else if !again {
			return nil, r.refusal(ctx, preview.Findings)
		}
	}
}

func (r *renewal) refusal(ctx context.Context, findings []cluster.Finding) error {
	err := preflight.RefuseRenewal(findings)
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && !r.untouched() {
		problem.State = r.describeState(ctx)
	}
	return err
}

func (r *renewal) confirm(ctx context.Context, preview *cluster.Preview) error {
	planned := preview.Plans[0]
	if err := r.confirmPlan(ctx, cluster.HopQuestion{Plan: planned, Findings: preview.Findings, First: true}); err != nil {
		return err
	}
	r.agreed = true
	message := "finishing the renewal"
	if due := len(planned.RenewedFiles()); due > 0 {
		message = "renewing " + cluster.Count(due, "certificate")
	}
	r.events.emit(cluster.Event{Type: cluster.HopStarted, Message: message})
	if r.factsAreOld() {
		return errReplan
	}
	return nil
}

func (r *renewal) actions() map[cluster.StepKind]action {
	return map[cluster.StepKind]action{
		cluster.StepBackup: {r.hasBackup, r.backUpForRenewal},
		cluster.StepVerify: {never, r.verifyRenewal},
		cluster.StepTidy:   {r.holdsOtherReceipts, r.tidy},
	}
}

func (r *renewal) goal(cluster.Step) string { return "renewal of the certificates" }
func (r *renewal) skipsWorkers() bool       { return true }

func (r *renewal) wasSkipped(host *cluster.Host) bool {
	skipped := r.current().Skipped
	return len(skipped) > 0 && slices.Contains(skipped, cmp.Or(r.nodeOf(host), host.Name))
}

func (r *renewal) leavesOut(host *cluster.Host) bool {
	return r.wasSkipped(host) || host.Err != nil && r.accepts(cluster.FindingUnreachable, host.Name)
}

// end closes a renewal that has replaced no file, as nothing of it needs to be resumed.
func (r *renewal) end(_ context.Context, err error) (decided bool, result error) {
	problem, explained := errors.AsType[*cluster.Problem](err)
	switch {
	case errors.Is(err, errNothingDue):
		r.events.note("nothing to do: " + err.Error())
		return true, nil
	case err == nil, r.inJournal && slices.Contains(r.journal.Begun(), cluster.StepRenew), slices.ContainsFunc(r.found.Known(), (*cluster.Host).InRenewal):
		return false, nil
	case errors.Is(err, errDeclined):
	case explained && !isStop(err):
		result = asRefusal(problem)
	default:
		return false, nil
	}
	return true, errors.Join(result, r.note(journal.Record{Type: journal.RunClosed}))
}

func (r *renewal) advise(ctx context.Context, summary *cluster.Summary) {
	if len(summary.Done) == 0 || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	objects, _ := r.config.API.Objects(ctx) // with no answer, the summary still names the rest
	if unready := cluster.Filter(objects.Nodes, func(node *cluster.Node) bool { return !node.Ready }); len(unready) > 0 {
		summary.Todo = append(summary.Todo, "These nodes are not Ready: "+cluster.List(namesOf(unready))+".")
	}
	if left := cluster.Filter(r.found.Known(), r.leavesOut); len(left) > 0 {
		names := cluster.Map(left, func(host *cluster.Host) string { return host.Name })
		summary.Todo = append(summary.Todo, "These hosts were left out: "+cluster.List(names)+". Run `kubehop certs renew` again once they are back.")
	}
	summary.Todo = append(summary.Todo, r.found.StaleCopies(ctx).Lines()...)
}

// hasBackup takes a backup of any age once files have been replaced: a later one would lack the old certificates.
func (r *renewal) hasBackup(context.Context, cluster.Step) (bool, error) {
	return slices.ContainsFunc(r.current().Backups, func(taken cluster.Backup) bool {
		fresh := r.config.Clock.Now().Sub(taken.Taken) <= journal.LongPause
		return (fresh || slices.Contains(r.journal.Begun(), cluster.StepRenew)) && backup.Exists(taken)
	}), nil
}

func (r *renewal) backUpForRenewal(ctx context.Context, step cluster.Step) error {
	hop := r.current().Route[0]
	request := backup.Request{From: hop.From, Hop: hop.Kubernetes}
	if err := r.retry(ctx, step, reconnectLimit, func() (err error) { request.BeforeRenewal, err = r.readCertificates(ctx); return err }); err != nil {
		return err
	}
	if !r.facts.Etcd.HasQuorum() {
		r.events.about(step, cluster.Noted, "etcd does not answer, so its database is copied from a member's disk")
	}
	return r.takeBackup(ctx, step, request)
}

// holdsOtherReceipts keeps a host from being tidied while it has the receipts of an unfinished upgrade or maintenance.
func (r *renewal) holdsOtherReceipts(_ context.Context, step cluster.Step) (bool, error) {
	return slices.ContainsFunc(r.facts.Hosts, func(host *cluster.Host) bool {
		other := func(job cluster.Job) bool { return !job.Kind.OfRenewal() && job.Kind != cluster.JobDownload }
		return host.Name == step.Host && slices.ContainsFunc(host.Jobs, other)
	}), nil
}

// verifyRenewal reads every certificate again, and wants every server well. It gives the nodes time to become Ready,
// which may take more than certificates.
func (r *renewal) verifyRenewal(ctx context.Context, step cluster.Step) error {
	if err := r.retry(ctx, step, reconnectLimit, func() error { return r.requireNoneDue(ctx) }); err != nil {
		return err
	}
	if err := r.wait(ctx, step, healthLimit, func() (string, error) { return r.serversPending(ctx, func(string) bool { return true }), nil }); err != nil {
		return err
	}
	return r.waitAtMost(ctx, step, healthLimit, func() (string, error) {
		objects, err := r.config.API.Objects(ctx)
		for _, node := range objects.Nodes {
			if !node.Ready && r.expectsReady(node.Name) {
				return node.Name + " to be Ready", nil
			}
		}
		return "", err
	})
}

// expectsReady is false for a node that the renewal has left out, or has not touched and found unready on a live cluster.
func (r *renewal) expectsReady(name string) bool {
	if r.accepts(cluster.FindingNotReady, name) || slices.Contains(r.current().Skipped, name) {
		return false
	}
	revived := r.journal.Started(cluster.Step{Kind: cluster.StepRevive, Node: name})
	return slices.ContainsFunc(r.facts.Nodes, func(node *cluster.Node) bool {
		return node.Name == name && node.Host != nil && (node.Ready || r.facts.APIDown || revived)
	})
}

// readCertificates fails unless every host that takes part can be read.
func (r *renewal) readCertificates(ctx context.Context) (*cluster.PKI, error) {
	pki := r.found.Certificates(ctx, slices.DeleteFunc(slices.Clone(r.facts.Hosts), r.wasSkipped))
	for _, host := range pki.Hosts {
		if host.Err != nil && !r.accepts(cluster.FindingUnreachable, host.Host.Name) {
			return nil, fmt.Errorf("the certificates of %s: %w", host.Host.Name, host.Err)
		}
	}
	return pki, nil
}

func (r *renewal) requireNoneDue(ctx context.Context) error {
	pki, err := r.readCertificates(ctx)
	if err != nil {
		return err
	}
	for _, host := range pki.Hosts {
		if due := plan.DueFiles(pki, host, r.current().Started); len(due) > 0 {
			return &cluster.Problem{
				What: fmt.Sprintf("%s on %s is not a renewed certificate", due[0].Path, host.Host.Name),
				Fix:  "see whether a configuration tool has put the old one back, then resume",
			}
		}
	}
	return nil
}

// afterFailure runs no hook, as a renewal has none.
func (r *renewal) afterFailure(context.Context, cluster.Hop, error) {}

func (r *renewal) describeState(ctx context.Context) string {
	api := "the API answers"
	if err := r.callAtTheEnd(ctx, func(ctx context.Context) error {
		_, err := r.config.API.Objects(ctx)
		return err
	}); err != nil {
		api = "the API does not answer"
	}
	if r.untouched() {
		return "no certificate has been replaced; " + api
	}
	return "some certificates may still be the old ones, and each fits its key; " + api
}
