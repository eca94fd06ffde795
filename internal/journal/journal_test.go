package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// halfWay returns a store whose run has finished the first of two hops and is draining w1.
func halfWay(t *testing.T) (Store, *Journal) {
	store := Store{Dir: t.TempDir()}
	journal, err := store.Journal("c1")
	must(t, err)
	t.Cleanup(journal.Close)
	route := []cluster.Hop{
		{Release: cluster.Release{Kubernetes: cluster.VersionOf("1.33.4")}}, {Release: cluster.Release{Kubernetes: cluster.VersionOf("1.34.3")}},
	}
	for i, record := range []Record{
		{Type: RunStarted, Run: &cluster.Run{ID: "r1", Route: route}},
		{Type: Confirmed},
		{Type: StepDone, Node: "w1", Step: cluster.StepDrain},
		{Type: HopDone},
		{Type: Confirmed},
		{Type: StepStarted, Node: "w1", Step: cluster.StepDrain, Message: "w1: drain <&>"},
	} {
		record.Time = time.Date(2026, 1, 1, 0, i, 0, 0, time.UTC)
		must(t, journal.Append(record))
	}
	return store, journal
}

func TestAJournalTellsWhereTheRunIs(t *testing.T) {
	store, written := halfWay(t)
	journal, err := store.Journal("c1")
	must(t, err)
	run := journal.Run()
	if !slices.Equal(run.Done, []time.Duration{2 * time.Minute}) || !run.Confirmed || run.Closed || run.LastStep != "w1: drain <&>" {
		t.Errorf("%+v", run)
	}
	if journal.Finished(cluster.Step{Node: "w1", Kind: cluster.StepDrain}) {
		t.Error("the last hop's drain counts for this one")
	}
	if info, err := os.Stat(written.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
	if runs, errs := store.Unfinished(); len(runs) != 1 || errs != nil {
		t.Error(runs, errs)
	}
	must(t, written.Append(Record{Type: HopDone}))
	if runs, _ := store.Unfinished(); runs != nil {
		t.Error(runs)
	}
}

func TestAJournalCutAnywhereOpensAndGoesOn(t *testing.T) {
	store, written := halfWay(t)
	store.Volatile = true
	whole := textOf(t, written)
	for cut := range len(whole) {
		for _, padding := range []int{0, 100} {
			must(t, os.WriteFile(written.path, append(whole[:cut:cut], make([]byte, padding)...), 0o600))
			journal, err := store.Journal("c1")
			must(t, err)
			must(t, journal.Append(Record{Type: RunClosed}))
			journal.Close()

			var records []Record
			err = load(written.path, func([]byte) {}, func(record Record) { records = append(records, record) })
			if want := max(1, bytes.Count(whole[:cut], []byte("\n"))); err != nil || len(records) != want {
				t.Fatalf("cut at %d: %d records, want %d: %v", cut, len(records), want, err)
			}
		}
	}
}

func TestADamagedOrNewerJournalIsRefusedAndKept(t *testing.T) {
	for _, test := range []struct{ old, new, says string }{
		{`"w1"`, `"w2"`, "journal.jsonl:4: the journal is damaged"},
		{"w1: drain", "w2: drain", "journal.jsonl:7: the journal is damaged"},
		{`"version":3`, `"version":4`, "has version 4"},
		{"kubehop-journal", "something", "journal.jsonl:1: the journal is damaged"},
	} {
		store, written := halfWay(t)
		damaged := bytes.Replace(textOf(t, written), []byte(test.old), []byte(test.new), 1)
		must(t, os.WriteFile(written.path, damaged, 0o600))
		_, err := store.Journal("c1")
		if cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: %v", test.new, err)
		}
		if now, _ := os.ReadFile(written.path); !bytes.Equal(now, damaged) {
			t.Error("the file was changed")
		}
	}
}

func TestAJournalDeletedUnderARunIsWrittenAgain(t *testing.T) {
	store, written := halfWay(t)
	must(t, os.RemoveAll(store.Dir))
	must(t, written.Append(Record{Type: Skipped, Node: "w1"}))
	journal, err := store.Journal("c1")
	must(t, err)
	if run := journal.Run(); len(run.Done) != 1 || !slices.Equal(run.Skipped, []string{"w1"}) {
		t.Errorf("%+v", run)
	}
}

func TestTheLocalLockNamesItsHolder(t *testing.T) {
	store := Store{Dir: filepath.Join(t.TempDir(), "new")}
	unlock, _, err := store.Lock("c1", cluster.Lock{User: "first"})
	must(t, err)
	if second, holder, err := store.Lock("c1", cluster.Lock{User: "second"}); second != nil || holder.User != "first" || err != nil {
		t.Error(holder, err)
	}
	unlock()
	unlock, _, err = store.Lock("c1", cluster.Lock{})
	must(t, err)
	unlock()
}
