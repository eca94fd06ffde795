package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/route"
)

// conclude ends this process's part: it closes a run that cannot or need not be resumed, and sums up.
func (r *run) conclude(ctx context.Context, err error) (cluster.Summary, error) {
	_, windowEnded := errors.AsType[*windowError](err)
	if deliberate := err == nil || windowEnded || errors.Is(err, errDeclined); deliberate && r.written && r.story().Rollback == nil {
		r.recordRest(ctx)
	}
	if r.story().Rollback != nil {
		_ = os.Remove(r.raisedSnapshot()) // a resumed run makes it again
	}
	err = r.outcome(ctx, err)
	ended := journal.Record{Type: journal.RunEnded, Exit: new(0)}
	if err != nil {
		ended.Exit, ended.Message = new(int(cluster.OutcomeOf(err))), cluster.WithoutLog(err.Error())
	}
	_ = r.note(ended) // only the report needs it, and the journal may be what failed
	summary := r.summarize(ctx)
	switch {
	case err == nil:
		r.events.emit(cluster.Event{Type: cluster.RunDone, Message: "done"})
	case cluster.OutcomeOf(err) == cluster.Stopped:
		r.events.emit(cluster.Event{Type: cluster.RunStopped, Message: err.Error()})
	default:
		r.events.emit(cluster.Event{Type: cluster.RunFailed, Message: err.Error()})
	}
	return summary, err
}

func (r *run) outcome(ctx context.Context, err error) error {
	failure, _ := errors.AsType[*stepError](err)
	problem, explained := errors.AsType[*cluster.Problem](err)
	window, _ := errors.AsType[*windowError](err)
	untouched := !r.changed.Load() && len(r.story().Done) == 0 && r.begunHop().IsZero()
	closeRun := func() error { return r.note(journal.Record{Type: journal.RunClosed}) }
	switch {
	case err == nil:
		return nil
	case cluster.OutcomeOf(context.Cause(ctx)) == cluster.Locked:
		return context.Cause(ctx)
	case ctx.Err() != nil:
		return &cluster.Problem{Outcome: cluster.Stopped, What: "left at once", State: "a command that was running on a node goes on there, and a resume reattaches to it"}
	case errors.Is(err, errDeclined) && r.begunHop().IsZero():
		r.tidyAll(ctx)
		return closeRun()
	case window != nil:
		return &cluster.Problem{Outcome: cluster.Stopped, What: "stopped: " + window.Error(), State: r.describeState(ctx)}
	case isStop(err):
		return &cluster.Problem{Outcome: cluster.Stopped, What: "stopped at a safe point", State: r.describeState(ctx)}
	case errors.Is(err, errLeftBehind):
		problem.Outcome = cluster.Failed
		r.tidyAll(ctx)
		return errors.Join(problem, closeRun())
	case !explained:
		return err
	case r.story().Rollback != nil && !r.written:
		problem.Outcome, problem.State = cluster.Refused, "nothing has changed"
		problem.Fix = strings.TrimSuffix(problem.Fix, "; then resume")
		if r.Unfinished() == nil && r.rollingBack() == nil { // otherwise the receipts are needed, and that run tidies
			r.tidyHosts(ctx)
		}
	case failure != nil && untouched && refusesHop(failure):
		// The release cannot be had or would not start. That is a refusal, and the operator may well choose another.
		problem.Outcome, problem.State = cluster.Refused, "nothing has changed"
		problem.Fix = strings.TrimSuffix(problem.Fix, "; then resume")
		r.tidyAll(ctx)
		return errors.Join(problem, closeRun())
	case failure != nil || !untouched && problem.Outcome == cluster.Refused:
		problem.Outcome = cluster.Failed
	}
	return err
}

// isStop reports whether a run has ended because it was told to.
func isStop(err error) bool {
	return errors.Is(err, errDeclined) || errors.Is(err, errStopped) || errors.Is(err, context.Canceled)
}

// tidyAll removes what was staged for a hop that will not happen.
func (r *run) tidyAll(ctx context.Context) {
	if r.written {
		r.tidyHosts(ctx)
	}
}

func (r *run) tidyHosts(ctx context.Context) {
	if r.facts == nil {
		return
	}
	forEach(r.facts.Hosts, func(_ int, host *cluster.Host) {
		if host.Err == nil && !r.isSkipped(host) {
			_ = r.config.Hosts.Tidy(ctx, host.Name, cluster.Version{}) // what stays is removed by the next run
		}
	})
}

func refusesHop(failure *stepError) bool {
	_, ended := errors.AsType[*jobError](failure)
	return ended && slices.Contains([]cluster.StepKind{cluster.StepStage, cluster.StepStageEtcd, cluster.StepJudge}, failure.step.Kind)
}

func (r *run) summarize(ctx context.Context) cluster.Summary {
	story := r.story()
	summary := cluster.Summary{Run: *story, Before: story.Route[0].From, After: story.Route[0].From, Took: r.config.Clock.Now().Sub(r.started)}
	summary.Closed = story.Closed || !r.written && r.begunHop().IsZero()
	for _, hop := range story.Route[:len(story.Done)] {
		summary.After = hop.Release
		if r.leavesDistribution(hop) {
			summary.Todo = append(summary.Todo, fmt.Sprintf(
				"Apply the distribution's own changes for %s: none is configured here, so that version is not recorded in the cluster.", hop.Distribution))
		}
	}
	if story.Restores && story.Closed {
		summary.Todo = append(summary.Todo, fmt.Sprintf(
			"What was replaced is kept on the hosts, in /var/backups/kubehop-rollback-%[1]s and beside etcd's data as before-rollback-%[1]s. Remove it once all is well.", story.ID))
	}
	if len(story.Done) == 0 || ctx.Err() != nil || !story.Closed || story.Rollback != nil {
		return summary
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if facts, err := r.gather(ctx, r.knownHosts(), 0); err == nil {
		summary.Todo = append(summary.Todo, leftovers(facts, story.Skipped)...)
		request := r.request(ctx, facts, cluster.Target{}, story.Options)
		request.From = summary.After
		summary.Next, _, _ = route.Next(request) // with no answer, the summary names none
		summary.Next = slices.DeleteFunc(summary.Next, func(next cluster.Release) bool { return !onOffer(request.Offers, next, summary.After) })
	}
	return summary
}

// onOffer drops the releases that only the tables know. A vendor's build is in no listing, and is taken at its word.
func onOffer(offers *cluster.Offers, next, present cluster.Release) bool {
	return offers == nil || next.Kubernetes == present.Kubernetes || next.Kubernetes.Build() != "" || slices.Contains(offers.Versions, next.Kubernetes)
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
		todo = append(todo, fmt.Sprintf("%d of the nodes are left for later; `kubehop upgrade` picks them up, from any bastion.", partial.Left))
	}
	for _, record := range facts.Distributions {
		if !record.Ours {
			todo = append(todo, fmt.Sprintf("%s still says %s %s: kubehop does not edit another tool's records.", record.Source, record.Name, record.Version))
		}
	}
	return append(todo, "kubeadm has renewed admin.conf. Replace your copies of it, such as ~/.kube/config, before they expire.")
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
	names := []string{hops[0].From.String()}
	for _, hop := range hops {
		names = append(names, hop.String())
	}
	return strings.Join(names, " -> ")
}
