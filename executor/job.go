package executor

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/diagnose"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/script"
)

const (
	jobAttempts = 4
	// jobSilenceLimit outlasts kubeadm's own deadlines, apt's wait for its lock and a slow image pull.
	jobSilenceLimit = 30 * time.Minute
	keptLines       = 200
)

// jobError is a command that ended badly on a node.
type jobError struct {
	state  cluster.JobState
	output []string
}

func (e *jobError) Error() string {
	if e.state == cluster.JobFailed {
		return "the command failed"
	}
	return "the command was interrupted again and again"
}

func (r *run) runJob(ctx context.Context, step cluster.Step) error {
	return r.repeatJob(ctx, step, func() error { return nil })
}

// repeatJob runs a step's command to its end, after ready. It runs it again only after a reboot or a fault known to pass.
func (r *run) repeatJob(ctx context.Context, step cluster.Step, ready func() error) error {
	for attempt := 1; ; attempt++ {
		if err := ready(); err != nil {
			return err
		}
		progress, err := r.runOnce(ctx, step)
		state, output := progress.State, progress.Lines
		if err != nil || state == cluster.JobSucceeded {
			return err
		}
		known, _ := diagnose.Explain(output)
		if attempt == jobAttempts || state == cluster.JobFailed && !known.Transient {
			return &jobError{state, output}
		}
		if state == cluster.JobFailed {
			r.events.about(step, cluster.Warned, known.Cause+"; trying again")
			err = r.config.Clock.Sleep(ctx, time.Duration(attempt)*5*time.Second)
		} else {
			r.events.about(step, cluster.Warned, "the command was interrupted, as by a reboot; starting it again")
			if step.Kind.RunsKubeadm() {
				err = r.runJob(ctx, plan.RecoverKubeadm(step))
			}
		}
		if err != nil {
			return err
		}
	}
}

// runOnce starts a step's command and follows it to its end.
func (r *run) runOnce(ctx context.Context, step cluster.Step) (cluster.Progress, error) {
	if err := r.holdingLock(ctx, step); err != nil {
		return cluster.Progress{}, err
	}
	token := rand.Text()
	if err := r.retry(ctx, step, reconnectLimit, func() error { return r.config.Hosts.Start(ctx, step, token) }); err != nil {
		return cluster.Progress{}, err
	}
	return r.follow(ctx, step)
}

// follow relays a command's output from its first line, journals how it ended, and returns that with its last lines.
func (r *run) follow(ctx context.Context, step cluster.Step) (cluster.Progress, error) {
	var output []string
	began := r.config.Clock.Now()
	progress, heard, silenceLimit := cluster.Progress{State: cluster.JobRunning}, began, jobSilenceLimit
	if step.Hook != nil {
		silenceLimit += step.Hook.Timeout
	}
	for progress.State == cluster.JobRunning {
		// Silence counts up to the question, as this process may be held up for any time after the answer.
		asked := r.config.Clock.Now()
		if err := r.retry(ctx, step, reconnectLimit, func() error {
			next, err := r.config.Hosts.Follow(ctx, step, progress.Offset)
			if err == nil {
				progress = next
			}
			return err
		}); err != nil {
			return progress, err
		}
		for _, line := range progress.Lines {
			r.events.about(step, cluster.StepOutput, line)
			if gap, found := strings.CutPrefix(line, "warning: "); found && triesPrograms(step) {
				r.events.about(step, cluster.Warned, gap)
			}
			heard = r.config.Clock.Now()
		}
		r.noteAPIAway(ctx, step)
		output = append(output, progress.Lines...)
		output = output[max(0, len(output)-keptLines):]
		if progress.State == cluster.JobRunning && asked.Sub(heard) > silenceLimit {
			return progress, &cluster.Problem{
				What: fmt.Sprintf("the command has printed nothing for %s, and is still running", silenceLimit), Log: diagnose.RelevantLines(output),
				Fix: "look at it with `systemctl status 'kubehop-*'` on the node, and end it with `systemctl kill`; a resume reattaches to it",
			}
		}
	}
	progress.Lines = output
	return progress, r.noteEnd(step, progress, began)
}

// triesPrograms reports whether the step's script warns of a part of a trial that it had to leave out.
func triesPrograms(step cluster.Step) bool {
	return step.Runtime != nil || step.Kind == cluster.StepValidateFlags || step.Kind == cluster.StepStageEtcd && step.EtcdImage == ""
}

func (r *run) noteEnd(step cluster.Step, end cluster.Progress, began time.Time) error {
	record := journal.Record{Type: journal.Ended, Node: step.Node, Step: step.Kind, Name: step.Name, Message: step.Title, Took: r.config.Clock.Now().Sub(began)}
	if step.Kind.RunsKubeadm() && step.Install.Method != "" { // one that was reattached to has no flags
		record.Message = "kubeadm " + shellescape.QuoteCommand(script.KubeadmArgs(step))
	}
	if end.State == cluster.JobSucceeded || end.State == cluster.JobFailed {
		record.Exit = &end.Exit
	}
	return r.note(record)
}
