package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

type planReport struct {
	Cluster         string                `json:"cluster"`
	Name            string                `json:"name"`
	Hops            []plannedHop          `json:"hops"`
	Findings        []cluster.Finding     `json:"findings"`
	EstimateSeconds int                   `json:"estimateSeconds"`
	Schedule        cluster.AddonSchedule `json:"schedule"`
	Ticket          string                `json:"ticket,omitempty"`
	Saved           *savedPlanView        `json:"saved,omitempty"`
	Sittings        []cluster.Sitting     `json:"sittings,omitempty"`
}

type plannedHop struct {
	cluster.Hop
	EstimateSeconds int           `json:"estimateSeconds"`
	Drains          int           `json:"drains"`
	Steps           []plannedStep `json:"steps"`
}

type plannedStep struct {
	Phase  string           `json:"phase"`
	Node   string           `json:"node,omitempty"`
	Step   cluster.StepKind `json:"step"`
	Title  string           `json:"title"`
	Diff   string           `json:"diff,omitempty"`
	Script string           `json:"script,omitempty"`
	// Beside is the phase's own mark.
	Beside bool `json:"beside,omitempty"`
}

func newPlanCommand() *cobra.Command {
	var flags clusterFlags
	var save saveFlags
	var commands bool
	command := &cobra.Command{
		Use:   "plan",
		Short: "Show the path, its steps, and what will go wrong",
		Long: `Show the path with a row for each hop, what will go wrong on it, and how long it may take. --details adds each hop's steps.

It changes nothing in the cluster or in a node's configuration, and exits 3 if it finds a blocker.

With --out it also saves the plan, which kubehop upgrade --plan then carries out exactly. With --window it splits the path
into sittings, and gives the command for each.`,
		Example: `  kubehop plan -i inventory.yaml --to 1.37
  kubehop plan -i inventory.yaml --to latest --whole-stack --details
  kubehop plan -i inventory.yaml --to latest --commands
  kubehop plan -i inventory.yaml --to 1.37 -o json
  kubehop plan -i inventory.yaml --to 1.37 -o markdown > change-request.md
  kubehop plan -i inventory.yaml --to 1.37 --window 4h --ticket CHG-1042 --out plan.json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(flags.to.check(), flags.options.load(), save.check(command)); err != nil {
				return err
			}
			if err := flags.checkInventory(); err != nil {
				return err
			}
			if !flags.to.given() {
				return cluster.InputError("plan needs --to", "name the version to reach, such as --to 1.37 or --to latest")
			}
			return flags.inspect(command, func(ctx context.Context, opened session) error {
				preview, err := opened.Preview(ctx, flags.to.target, flags.options.withDefaults())
				if err != nil {
					return err
				}
				if err := save.book(ctx, command, &flags, opened, preview); err != nil {
					return err
				}
				if run := opened.Unfinished(); run != nil && run.IsPass() {
					defer fmt.Fprintln(command.ErrOrStderr(), "warning: "+present.UnfinishedPass(run))
				} else if run != nil {
					defer fmt.Fprintln(command.ErrOrStderr(), "warning: an upgrade of this cluster is unfinished; `kubehop resume` continues it")
				}
				return flags.showPreview(command, opened, preview, commands)
			})
		},
	}
	flags.register(command)
	flags.to.register(command)
	flags.options.register(command)
	flags.output.register(command, markdownFormat)
	flags.registerTicket(command, "put this `text`, such as a change's number, in the change request and the saved plan")
	save.register(command)
	flags.registerDetails(command)
	command.Flags().BoolVar(&commands, "commands", false, "also print exactly what root will run on each host")
	return command
}

func (f *clusterFlags) registerDetails(command *cobra.Command) {
	command.Flags().BoolVar(&f.details, "details", false, "also print a plan's steps, its nodes, and every finding in full")
}

// showPreview prints a preview, and fails if it has a blocker.
func (f *clusterFlags) showPreview(command *cobra.Command, opened session, preview *cluster.Preview, commands bool) (err error) {
	script := func(cluster.Step) string { return "" }
	if commands {
		script = opened.Script
	}
	switch f.output {
	case jsonFormat:
		err = writeJSON(command.OutOrStdout(), newPlanReport(preview, script))
	case markdownFormat:
		err = present.ChangeRequest(preview, script).WriteMarkdown(command.OutOrStdout())
	default:
		describe := present.Plan
		if f.details || commands {
			describe = present.PlanInFull
		}
		_ = describe(preview, script).WriteText(command.OutOrStdout()) // checkedOutput reports a failure, after any blocker
	}
	if preview.Approval != nil {
		return cmp.Or(err, blockersError(slices.Concat(preview.Findings, approval.RehearsalBlockers(preview.Approval.Plan, preview.Rehearsal))))
	}
	return cmp.Or(err, blockersError(preview.Findings))
}

func newPlanReport(preview *cluster.Preview, script func(cluster.Step) string) planReport {
	report := planReport{
		Cluster: preview.Facts.ID, Name: preview.Facts.Config.ClusterName,
		Hops:     orEmpty(cluster.Map(preview.Plans, func(plan cluster.HopPlan) plannedHop { return newPlannedHop(plan, script) })),
		Findings: orEmpty(preview.Findings), EstimateSeconds: int(math.Ceil(preview.Estimate().Seconds())),
		Schedule: cluster.AddonSchedule{Moves: orEmpty(preview.Schedule.Moves), Gaps: orEmpty(preview.Schedule.Gaps)},
		Ticket:   preview.Ticket, Sittings: preview.Sittings,
	}
	if saved := preview.Approval; saved != nil {
		report.Saved = &savedPlanView{File: saved.File, Digest: saved.Digest, Command: preview.Command}
	}
	return report
}

func newPlannedHop(plan cluster.HopPlan, script func(cluster.Step) string) plannedHop {
	hop := plannedHop{Hop: plan.Hop, EstimateSeconds: int(math.Ceil(plan.Estimate().Seconds())), Drains: plan.Drains(), Steps: []plannedStep{}}
	for _, phase := range plan.Phases {
		for _, task := range phase.Tasks {
			for _, step := range task.Steps {
				planned := plannedStep{Phase: phase.Name, Node: step.Node, Step: step.Kind, Title: step.Title, Script: script(step), Beside: phase.Beside}
				if step.Repair != nil {
					planned.Diff = step.Repair.Diff
				}
				hop.Steps = append(hop.Steps, planned)
			}
		}
	}
	return hop
}

func blockersError(findings []cluster.Finding) error {
	if blocked := present.Blocked(findings); blocked != "" {
		return cluster.Refusal(blocked, "follow each finding's fix, or accept it with --ignore ID")
	}
	return nil
}
