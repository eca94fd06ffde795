package node

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/install"
)

// A job is a directory with a script, its output and, once it has ended, its exit status. It runs as a systemd unit of
// its own, so that neither a lost connection nor logind's KillUserProcesses can kill kubeadm or dpkg.
const jobFunctions = `
root=` + install.Root + `
job_unit() { echo "kubehop-$(echo "${1##*/}" | cut -c1-100)-$(cat "$1/attempt" 2>/dev/null | tr -cd A-Z0-9)"; }
job_state() {
	if [ ! -d "$1" ]; then echo absent; return; fi
	unit=$([ -s "$1/exit" ] || systemctl is-active "$(job_unit "$1")" || true)
	case $(cat "$1/exit" 2>/dev/null)/$unit in
	0/*) echo succeeded ;;
	[1-9]*) echo failed ;;
	*/inactive | */failed | */unknown) echo interrupted ;;
	*) echo running ;; # also if systemd does not answer: a second copy must never start
	esac
}
`

// The exit status is written only after everything that the script changed is on disk.
const jobRunner = `cd "${0%/*}"
sh ./script </dev/null >log 2>&1
status=$?
sync -f /etc /usr/bin /var/lib 2>/dev/null || sync
echo $status >exit.new && mv exit.new exit
`

const startJob = `set -e
mkdir -p -m 755 "$root" "${job%/jobs/*}"
umask 077
mkdir -p "${job%/*}"
exec 9<"${job%/*}"
flock 9
[ "$(job_state "$job")" != running ] && [ "$(cat "$job/attempt" 2>/dev/null)" != "$attempt" ] || exit 0
mkdir -p "$job"
rm -f "$job/exit"
: >"$job/log"
printf %s "$script" >"$job/script"
printf %s "$input" >"$job/input"
printf %s "$runner" >"$job/run"
echo "$attempt" >"$job/attempt"
sync "$job/attempt" "$job" "${job%/*}" 2>/dev/null || true
systemd-run --unit "$(job_unit "$job")" /bin/sh "$job/run" 9<&-
`

const followLimit = 256 << 10

// The state is read before the output, so that no line of a finished job is missed.
const followJob = `
for _ in 1 2 3 4 5 6 7 8 9 10; do
	[ ! -e "$job/exit" ] && [ "$(stat -c %s "$job/log" 2>/dev/null || echo 0)" -le "$offset" ] || break
	sleep 0.2
done
job_state "$job" | put state
put_file exit "$job/exit"
tail -c "+$((offset + 1))" "$job/log" 2>/dev/null | head -c "$limit" | put output
`

func jobHeader(step cluster.Step) string {
	name := strings.TrimSuffix(string(step.Kind)+"."+step.Name, ".")
	return jobFunctions + "job=" + shellescape.Quote(install.Dir(step.Version)+"/jobs/"+name) + "\n"
}

// Script returns exactly what root runs for a step.
func (h *Hosts) Script(step cluster.Step) string { return install.Script(step) }

// Start runs a step's script detached, unless it is running or this attempt has been started before.
func (h *Hosts) Start(ctx context.Context, step cluster.Step, attempt string) error {
	var input string
	switch {
	case step.Repair != nil:
		input = step.Repair.After
	case step.Hook != nil:
		input = step.Hook.Run
	}
	values := fmt.Sprintf("attempt=%s\nscript=%s\ninput=%s\nrunner=%s\n",
		shellescape.Quote(attempt), shellescape.Quote(install.Script(step)), shellescape.Quote(input), shellescape.Quote(jobRunner))
	_, err := h.output(ctx, step.Host, jobHeader(step)+values+startJob)
	return err
}

// State returns how far a step's job has come.
func (h *Hosts) State(ctx context.Context, step cluster.Step) (cluster.JobState, error) {
	state, err := h.output(ctx, step.Host, jobHeader(step)+`job_state "$job"`)
	return cluster.JobState(strings.TrimSpace(state)), err
}

// Follow waits two seconds at most for the output that comes after offset.
func (h *Hosts) Follow(ctx context.Context, step cluster.Step, offset int64) (cluster.Progress, error) {
	found, err := h.probe(ctx, step.Host, jobHeader(step)+fmt.Sprintf("offset=%d limit=%d\n", offset, followLimit)+followJob)
	if err != nil {
		return cluster.Progress{}, err
	}
	progress := readProgress(cluster.JobState(found.word("state")), found.text("output"), offset)
	progress.Exit, _ = strconv.Atoi(found.word("exit")) // there is none until the job has ended
	return progress, nil
}

// readProgress hands over whole lines, and leaves a line that is still being written for the next call.
func readProgress(state cluster.JobState, output string, offset int64) cluster.Progress {
	full := len(output) == followLimit
	if full {
		state = cluster.JobRunning
	}
	if end := strings.LastIndexByte(output, '\n') + 1; state == cluster.JobRunning && (end > 0 || !full) {
		output = output[:end]
	}
	return cluster.Progress{Lines: printableLines(output), Offset: offset + int64(len(output)), State: state}
}

// Tidy removes kubehop's own files. A hop's directory is renamed first, so that it never seems half done.
func (h *Hosts) Tidy(ctx context.Context, host string, keep cluster.Version) error {
	_, err := h.output(ctx, host, jobFunctions+"keep="+shellescape.Quote(install.Dir(keep))+`
set -e
rm -rf "$root"/old-*
for hop in "$root"/v*; do [ ! -d "$hop" ] || [ "$hop" = "$keep" ] || mv "$hop" "$root/old-${hop##*/}"; done
rm -rf "$root"/old-* `+install.RestoreDir+`
rmdir "$root" 2>/dev/null || true`)
	return err
}
