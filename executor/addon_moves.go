package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// The waits around the move of a recognised add-on: for somebody else to make it, and for its rollout.

// subjectsOf reads the installations that show how far a step's move has come.
func (r *run) subjectsOf(ctx context.Context, step cluster.Step) ([]cluster.InstalledAddon, error) {
	installed, err := r.config.API.InstalledAddons(ctx, r.current().Options.KnownAddons)
	return step.Move.Subjects(installed), err
}

// unmoved says what shows that nobody has begun a move, and is empty if somebody has.
func (r *run) unmoved(ctx context.Context, step cluster.Step) (string, error) {
	subjects, err := r.subjectsOf(ctx, step)
	switch {
	case err != nil:
		return "", err
	case len(subjects) == 0:
		return "it is not installed now", nil
	case slices.ContainsFunc(subjects, func(addon cluster.InstalledAddon) bool { return addon.HeadsFor(*step.Move) }):
		return "", nil
	}
	return describeInstalled(subjects[0]), nil
}

func describeInstalled(addon cluster.InstalledAddon) string {
	return fmt.Sprintf("%s/%s runs %s", addon.Namespace, addon.Workload, cmp.Or(addon.Version.String(), addon.Tag, "an unknown version"))
}

func (r *run) addonBegun(ctx context.Context, step cluster.Step) (bool, error) {
	unmoved, err := r.unmoved(ctx, step)
	return err == nil && unmoved == "", err
}

// awaitAddon waits for a change that kubehop must not make. Nothing of ours is in mid-step meanwhile, so it may end at any time.
func (r *run) awaitAddon(ctx context.Context, step cluster.Step) error {
	move, began := *step.Move, r.config.Clock.Now()
	limit := cmp.Or(r.current().Options.AddonWait, cluster.DefaultAddonWait)
	r.events.about(step, cluster.Noted, present.AddonRequest(move))
	var unmoved string
	err := r.watch(ctx, step, "", idleTick, limit, func() (_ string, err error) {
		if unmoved, err = r.unmoved(ctx, step); unmoved == "" {
			return "", err
		}
		rest := cluster.Phase{Tasks: []cluster.Task{{Steps: []cluster.Step{step}}}}
		pending := fmt.Sprintf("%s %s, until %s: %s", move.Addon.Name, move.Needs(), began.Add(limit).Format("15:04"), unmoved)
		return pending, cmp.Or(r.control.stopRequested(), r.fits("the upgrade of "+move.Addon.Name, rest))
	})
	if _, late := errors.AsType[*timeoutError](err); late && unmoved != "" {
		return &cluster.Problem{
			What: fmt.Sprintf("%s %s is needed now, and after %s %s", move.Addon.Name, move.Needs(), limit, unmoved),
			Fix: fmt.Sprintf("%s Then resume; to leave it as it is, resume with --ignore %s:%s",
				present.AddonRequest(move), cluster.FindingAddonMove, move.Addon.Name),
			Err: cluster.ErrAddonAwaited,
		}
	}
	// The operator has been at work in the cluster, and may have done more than was asked.
	r.stale.Store(err == nil && r.config.Clock.Now().Sub(began) > factsLifetime)
	return err
}

// awaitAddonHealth waits until every pod of an add-on is new and ready.
func (r *run) awaitAddonHealth(ctx context.Context, step cluster.Step) error {
	move := *step.Move
	if r.waivesReadiness(step) {
		r.events.about(step, cluster.Warned, fmt.Sprintf("%s is not waited for, as %s was accepted", move.Addon.Name, cluster.FindingNotReady))
		return nil
	}
	// Rook takes its daemons one by one, which may take hours. So the limit begins anew while a rollout shows something new.
	const mostRounds = 12
	seen := map[string]bool{}
	for round := 1; ; round++ {
		before := max(1, len(seen))
		err := r.watch(ctx, step, "", idleTick, r.rolloutLimit(step), r.lookAtRollout(ctx, step, seen))
		if _, late := errors.AsType[*timeoutError](err); !late || len(seen) <= before || round == mostRounds {
			return err
		}
	}
}

// lookAtRollout adds to seen each thing that the rollout is found to wait for.
func (r *run) lookAtRollout(ctx context.Context, step cluster.Step, seen map[string]bool) look {
	move := *step.Move
	return func() (string, error) {
		subjects, err := r.subjectsOf(ctx, step)
		if err != nil {
			return "", err
		}
		pending := "it is not installed now"
		if len(subjects) > 0 {
			i := slices.IndexFunc(subjects, func(addon cluster.InstalledAddon) bool { return !addon.Reached(move) })
			if i < 0 {
				return "", nil
			}
			pending = cmp.Or(subjects[i].Pending, describeInstalled(subjects[i]))
		}
		seen[pending] = true
		return "", cmp.Or[error](r.control.stopRequested(), &notReadyError{move.Addon.Name + " " + move.Needs() + ": " + pending, move.Addon.Name})
	}
}

// begunMoves returns the moves that an earlier attempt at the present hop has begun, and may not have proven.
func (r *run) begunMoves() []cluster.AddonMove {
	if !r.inJournal {
		return nil
	}
	return r.journal.UnprovenMoves()
}

// movesAddonsFirst reports whether a phase holds the moves that come before a hop's own work.
func movesAddonsFirst(phase cluster.Phase) bool {
	return phase.Has(func(step cluster.Step) bool { return step.Move != nil && step.Move.PrecedesBackup() })
}

// addonsGoingBack says which add-ons a restore takes back, and refuses if one of them allows no downgrade.
func (s *Session) addonsGoingBack(backupDir string, options cluster.Options) (notes []string, err error) {
	var refused []string
	for _, moves := range cluster.Grouped(s.journal.MovesSince(backupDir), func(move cluster.AddonMove) string { return move.Addon.Key() }) {
		first := moves[0]
		note := fmt.Sprintf("%s goes back to %s, as its upgrade began after the backup.", first.Addon.Name, first.From)
		if !first.Rollback {
			note += " Its project documents no downgrade, and what the new version has written outside etcd stays."
		}
		if !first.Rollback && !options.AcceptsAddon(cluster.FindingAddonDowngrade, first.Addon.Name) {
			refused = append(refused, first.Addon.Name)
		}
		notes = append(notes, note)
	}
	if len(refused) == 0 {
		return notes, nil
	}
	return notes, cluster.RefusalUnchanged(
		"the restore would downgrade add-ons whose projects document no downgrade: "+cluster.List(refused),
		fmt.Sprintf("resume the upgrade; or back up their data, and add --ignore %s:%s", cluster.FindingAddonDowngrade, refused[0]))
}
