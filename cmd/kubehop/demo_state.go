package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
)

// A state directory is a demo's or a real one, and never both. The stored cluster in it makes it a demo's.

func isDemos(store journal.Store) bool {
	_, err := os.Lstat(filepath.Join(store.Dir, sim.FileName))
	return err == nil
}

// findSimulation runs before every command that opens a session, and turns it to the demo's cluster if the state directory has one.
func (f *clusterFlags) findSimulation(command *cobra.Command, _ []string) error {
	store, _ := f.store() // a command that needs it reports the error
	if store.Dir == "" || !isDemos(store) {
		return nil
	}
	if command.Flags().Changed("inventory") {
		return cluster.InputError("this is the state directory of a demo, which takes no inventory",
			"for the simulated cluster leave -i out; for a real one, choose another --state-dir").At(store.Dir)
	}
	s, err := loadSimulation(store)
	if err != nil {
		return err
	}
	f.simulate(s)
	f.to.catalog = cmp.Or(f.to.catalog, s.scenario.Catalog)
	if name := command.Name(); name != "resume" && name != "rollback" { // these have the settings of their run
		f.options.builtIn = s.scenario.Settings
	}
	if dryRun, _ := command.Flags().GetBool("dry-run"); dryRun || command.Flags().Lookup("yes") == nil { // it changes nothing
		return nil
	}
	return s.client.Cluster().Hold()
}

// checkInventory finds a bad inventory before anything connects.
func (f *clusterFlags) checkInventory() (err error) {
	if f.simulation == nil {
		_, err = loadInventory(f.inventory)
	}
	return err
}

func loadSimulation(store journal.Store) (*simulation, error) {
	if holdsRealRun(store) {
		return nil, cluster.InputError("this state directory has a real cluster's journal, and a demo's "+sim.FileName,
			"move "+sim.FileName+" out of it").At(store.Dir)
	}
	scenario, stored, client, err := sim.Load(store.Dir)
	store.Volatile = stored.Instant
	return &simulation{scenario: scenario, client: client, store: store, instant: stored.Instant}, err
}

func holdsRealRun(store journal.Store) bool {
	ids, _ := store.ClusterIDs() // what cannot be read is reported when its cluster is opened
	for _, id := range ids {
		if opened, err := store.Journal(id); err == nil && opened.Run() != nil && !opened.Run().Simulated {
			return true
		}
	}
	return false
}

// checkFreeForDemo refuses a directory that real runs use or may come to use, and one that holds anything else.
func checkFreeForDemo(dir string) error {
	const fix = "give the demo a new directory, such as --state-dir ~/kubehop-demo"
	usual, _ := new(clusterFlags).store() // with no home there is none
	for above := resolved(dir); ; above = filepath.Dir(above) {
		if store := (journal.Store{Dir: above}); usual.Dir != "" && above == resolved(usual.Dir) || holdsRealRun(store) {
			return cluster.InputError(above+" is a state directory of real clusters, and a demo writes nothing there", fix)
		}
		if above == filepath.Dir(above) {
			break
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cluster.InputError("--state-dir: "+err.Error(), fix)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), sim.FileName+".") { // left by a demo that was killed as it started
			return cluster.InputError(fmt.Sprintf("the directory is not a demo's, and is not empty: it has %q", entry.Name()), fix).At(dir)
		}
	}
	return nil
}

// resolved follows the links in as much of an absolute path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}
