package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/present"
)

// saveFlags save a plan, and split it into sittings.
type saveFlags struct {
	out    string
	window time.Duration
}

// savedPlanView is a saved plan in `plan -o json`. Command is left out where the sittings have theirs.
type savedPlanView struct {
	File    string `json:"file"`
	Digest  string `json:"digest"`
	Command string `json:"command,omitempty"`
}

func (f *saveFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.out, "out", "", "save the plan in this `file`, for approval and for upgrade --plan")
	command.Flags().Var(parsedValue[time.Duration]{&f.window, "duration", plan.ParseWindow}, "window",
		"split the path into sittings that each fit a window of this length, such as 4h")
}

func (f *saveFlags) check(command *cobra.Command) error {
	switch {
	case f.out != "":
		return approval.CheckDestination(f.out)
	case command.Flags().Changed("out"): // as from a variable that is not set
		return cluster.InputError("--out names no file", "give it a path, or leave it out")
	}
	return nil
}

// book splits a preview and saves it, as far as the flags ask, and adds the commands that carry it out.
func (f *saveFlags) book(ctx context.Context, command *cobra.Command, flags *clusterFlags, opened session, preview *cluster.Preview) (err error) {
	preview.Ticket, preview.Window = flags.ticket, f.window
	if f.window > 0 {
		if preview.Sittings, err = plan.Sittings(preview, f.window); err != nil {
			return err
		}
	}
	if f.out != "" {
		if preview.Approval, err = opened.SavePlan(ctx, preview, f.out); err != nil {
			return err
		}
	}
	upgrade := flags.upgradeCommand(command)
	if preview.Approval != nil {
		upgrade = upgrade + " " + shellescape.QuoteCommand([]string{"--plan", f.out, "--plan-digest", preview.Approval.ShortDigest()})
		if len(preview.Sittings) == 0 {
			preview.Command = upgrade
		}
	}
	for i := range preview.Sittings {
		which := fmt.Sprintf("--sitting %d", i+1)
		if preview.Approval == nil {
			which = sittingFlags(flags, preview, i)
		}
		preview.Sittings[i].Command = upgrade + " " + which + " --stop-by " + present.Window(f.window)
	}
	return nil
}

// sittingFlags says in flags what a saved plan would: every release that is still ahead, the options, and where to stop.
func sittingFlags(flags *clusterFlags, preview *cluster.Preview, i int) string {
	hops := preview.Route()
	goal, words := hops[len(hops)-1], []string{}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, shellescape.Quote(value))
		}
	}
	var via []string
	for version, alike := range cluster.Grouped(hops, func(hop cluster.Hop) cluster.Version { return hop.Kubernetes }) {
		ahead := i == 0 || preview.Sittings[i-1].End.Precedes(alike[0])
		if ahead && hops[0].From.Kubernetes.Less(version) && !alike[0].Finishing && version != goal.Kubernetes {
			via = append(via, version.String())
		}
	}
	add("--to", goal.Kubernetes.String())
	add("--via", strings.Join(via, ","))
	add("--catalog", flags.to.catalog)
	add("--to-distribution", goal.Distribution)
	if i == 0 {
		add("--from-distribution", flags.to.fromDistribution)
	}
	words = append(words, cluster.Without(present.Flags(preview.Options), present.Flags(cluster.DefaultOptions()))...)
	add("--ticket", flags.ticket)
	add("--stop-after", preview.Sittings[i].End.String())
	return strings.Join(words, " ")
}

// upgradeCommand begins a command that upgrades the same cluster.
func (f *clusterFlags) upgradeCommand(command *cobra.Command) string {
	if command.Name() == "demo" && f.stateDir == "" {
		return strings.TrimSpace("kubehop demo " + simulationFlags(command))
	}
	return nextCommand(command, "upgrade", f.inventory)
}

// simulationFlags repeats the flags that say which cluster the demo simulates.
func simulationFlags(command *cobra.Command) string {
	var words []string
	for _, name := range []string{"scenario", "from", "control-planes", "workers"} {
		if flag := command.Flags().Lookup(name); flag.Changed {
			words = append(words, "--"+name, flag.Value.String())
		}
	}
	return shellescape.QuoteCommand(words)
}

// mostTicketRunes leaves room for a tracker's URL.
const mostTicketRunes = 200

func (f *clusterFlags) registerTicket(command *cobra.Command, usage string) {
	command.Flags().Var(parsedValue[string]{&f.ticket, "text", func(text string) (string, error) {
		if text = strings.TrimSpace(text); text != present.OneLine(text) || len([]rune(text)) > mostTicketRunes {
			return "", errors.New("use one line of up to 200 characters, with no password in it")
		}
		return text, nil
	}}, "ticket", usage)
}
