package node

import (
	"context"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// followLimit is the most output that one call of Follow takes, in bytes.
const followLimit = 256 << 10

// jobInput names the directory of a step's job. The script jobs/state says what is in it.
func jobInput(step cluster.Step) script.Input {
	kind, name := step.Job()
	name = strings.TrimSuffix(string(kind)+"."+name, ".")
	return script.Text("job", script.Dir(step.Version)+"/jobs/"+name)
}

// Script returns exactly what root runs for a step.
func (h *Hosts) Script(step cluster.Step) string { return script.ForStep(step) }

// Start runs a step's script detached, unless it is running or this attempt has been started before.
func (h *Hosts) Start(ctx context.Context, step cluster.Step, attempt string) error {
	input, err := h.jobInputFile(ctx, step)
	if err != nil {
		return err
	}
	runner, err := script.Render("jobs/run")
	if err != nil {
		return err
	}
	_, err = h.output(ctx, step.Host, "jobs/start", script.Text("root", script.Root), jobInput(step), script.Text("attempt", attempt),
		script.Text("script", h.Script(step)), script.Text("input", input), script.Text("runner", runner))
	return err
}

func (h *Hosts) State(ctx context.Context, step cluster.Step) (cluster.JobState, error) {
	state, err := h.output(ctx, step.Host, "jobs/status", jobInput(step))
	return cluster.JobState(strings.TrimSpace(state)), err
}

// Follow waits two seconds at most for the output that comes after offset.
func (h *Hosts) Follow(ctx context.Context, step cluster.Step, offset int64) (cluster.Progress, error) {
	found, err := h.probe(ctx, step.Host, "jobs/follow", jobInput(step), script.Number("offset", int(offset)), script.Number("limit", followLimit))
	if err != nil {
		return cluster.Progress{}, err
	}
	progress := readProgress(cluster.JobState(found.word("state")), found["output"], offset)
	progress.Exit, _ = strconv.Atoi(found.word("exit")) // there is none until the job has ended
	return progress, nil
}

// readProgress hands over whole lines, and leaves a line that is still being written for the next call.
func readProgress(state cluster.JobState, output string, offset int64) cluster.Progress {
	full := len(output) == followLimit
	if full {
		state = cluster.JobRunning
	}
	end := strings.LastIndexByte(output, '\n') + 1
	if state == cluster.JobRunning && (end > 0 || !full) {
		output = output[:end]
	}
	return cluster.Progress{Lines: printableLines(output), Offset: offset + int64(len(output)), State: state}
}

// Tidy removes the jobs and staged programs of every hop but those to keep, and what a rollback has left.
func (h *Hosts) Tidy(ctx context.Context, host string, keep ...cluster.Version) error {
	kept := strings.Join(cluster.Map(keep, script.Dir), " ")
	_, err := h.output(ctx, host, "jobs/tidy",
		script.Text("root", script.Root), script.Text("keep", kept), script.Text("restore_dir", script.RestoreDir))
	return err
}
