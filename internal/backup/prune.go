package backup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Retention says what a prune leaves.
type Retention struct {
	// Keep is how many of the newest stay, whatever their age.
	Keep int
	// Since spares whatever was taken after it.
	Since time.Time
}

// Spares returns why something stays that has so many newer ones before it, or nothing if it goes.
func (r Retention) Spares(taken time.Time, newer int) string {
	switch {
	case newer < r.Keep && newer == 0:
		return "the newest"
	case newer < r.Keep:
		return fmt.Sprintf("among the %d newest", r.Keep)
	case !r.Since.IsZero() && taken.After(r.Since):
		return "not old enough"
	}
	return ""
}

// Reasons returns for each of a cluster's backups, given oldest first, why it stays, or nothing if it goes.
// Only a way back counts towards Keep: a backup of this cluster from before a hop, which proves whole.
func (r Retention) Reasons(id string, all []*cluster.Saved, unfinished *cluster.Run) []string {
	reasons, newer := make([]string, len(all)), 0
	for i, saved := range slices.Backward(all) {
		switch {
		case saved.Cluster != id:
			reasons[i] = "another cluster's"
		case saved.MidHop:
			reasons[i] = r.Spares(saved.Taken, r.Keep)
		case newer < r.Keep && Verify(saved) != nil:
			reasons[i] = "damaged, so it does not count"
		default:
			if reasons[i] = r.Spares(saved.Taken, newer); newer < r.Keep {
				reasons[i] += " from before a hop"
			}
			newer++
		}
		if unfinished != nil && needs(unfinished, saved) {
			reasons[i] = "an unfinished run needs it"
		}
	}
	return reasons
}

// needs goes by names, as the state directory may have been moved. A rollback would also choose a backup that an
// earlier run took before the same hop.
func needs(run *cluster.Run, saved *cluster.Saved) bool {
	same := func(other cluster.Backup) bool { return filepath.Base(other.Dir) == filepath.Base(saved.Dir) }
	if run.Rollback != nil {
		return same(*run.Rollback)
	}
	return slices.ContainsFunc(run.Backups, same) || len(run.Left()) > 0 && !saved.MidHop && saved.Hop == run.Left()[0].Kubernetes
}

// Remove deletes a backup, which first loses its name so that no half of it is ever listed. It needs the cluster's lock.
func Remove(dir string) error {
	partial := filepath.Join(filepath.Dir(dir), partialName)
	if err := cmp.Or(os.RemoveAll(partial), os.Rename(dir, partial)); err != nil {
		return err
	}
	return os.RemoveAll(partial)
}
