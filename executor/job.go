package executor

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/diagnose"
	"github.com/kubehop/kubehop/internal/plan"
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
		if err := r.holdingLock(ctx, step); err != nil {
			return err
		}
		token := rand.Text()
		if err := r.patiently(ctx, step, reconnectLimit, func() error { return r.config.Hosts.Start(ctx, step, token) }); err != nil {
			return err
		}
		state, output, err := r.follow(ctx, step)
		if err != nil || state == cluster.JobSucceeded {
			return err
		}
		known, _ := diagnose.Explain(output)
		if attempt == jobAttempts || state == cluster.JobFailed && !known.Passes {
			return &jobError{state, output}
		}
		if state == cluster.JobFailed {
			r.events.about(step, cluster.Warned, known.Cause+"; trying again")
			err = r.config.Clock.Sleep(ctx, time.Duration(attempt)*5*time.Second)
		} else {
			r.events.about(step, cluster.Warned, "the command was interrupted, as by a reboot; starting it again")
			if step.Kind.RunsKubeadm() {
				err = r.runJob(ctx, plan.Mend(step))
			}
		}
		if err != nil {
			return err
		}
	}
}

// follow relays a command's output from its first line, and returns how it ended with its last lines.
func (r *run) follow(ctx context.Context, step cluster.Step) (cluster.JobState, []string, error) {
	var output []string
	progress, heard := cluster.Progress{State: cluster.JobRunning}, r.config.Clock.Now()
	for progress.State == cluster.JobRunning {
		if err := r.patiently(ctx, step, reconnectLimit, func() error {
			next, err := r.config.Hosts.Follow(ctx, step, progress.Offset)
			if err == nil {
				progress = next
			}
			return err
		}); err != nil {
			return "", output, err
		}
		for _, line := range progress.Lines {
			r.events.about(step, cluster.StepOutput, line)
			heard = r.config.Clock.Now()
		}
		output = append(output, progress.Lines...)
		output = output[max(0, len(output)-keptLines):]
		if progress.State == cluster.JobRunning && r.config.Clock.Now().Sub(heard) > jobSilenceLimit {
			return "", output, &cluster.Problem{
				What: fmt.Sprintf("the command has printed nothing for %s, and is still running", jobSilenceLimit), Log: diagnose.Telling(output),
				Fix: "look at it with `systemctl status 'kubehop-*'` on the node; a resume reattaches to it",
			}
		}
	}
	return progress.State, output, nil
}
