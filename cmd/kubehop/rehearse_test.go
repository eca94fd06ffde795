package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/kubehop/kubehop/internal/journal"
)

func TestAStoredRehearsalOpensWhole(t *testing.T) {
	store := journal.Store{Dir: "testdata/stored/rehearsal-1"}
	id := onlyCluster(t, store)
	stored, err := store.Rehearsal(id)
	text, readErr := os.ReadFile(store.Dir + "/clusters/" + id + "/rehearsal.json")
	if err != nil || readErr != nil || stored == nil || stored.Passed() {
		t.Fatal(stored, err, readErr)
	}
	wantWhole(t, bytes.Replace(text, []byte(`"version": 1,`), nil, 1), stored)
}
