package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestTheCommandThatResumesARollbackKeepsItsConsents(t *testing.T) {
	command := newRollbackCommand()
	const given = "--yes --accept-data-loss --ignore no-drain:w1 --ignore no-drain:w2 --drain-timeout 20m --user ops"
	if err := command.ParseFlags(strings.Fields(given)); err != nil {
		t.Fatal(err)
	}
	summary := cluster.Summary{Run: cluster.Run{ID: "1", Inventory: "/my hosts.ini", Rollback: &cluster.Backup{}, Backups: []cluster.Backup{{}}}}
	var out strings.Builder
	err := conclude(&out, command, &summary, errors.New("it failed"))
	wantWords(t, err.Error(), "kubehop rollback -i '/my hosts.ini' --user ops --ignore no-drain:w1,no-drain:w2 --drain-timeout 20m0s --yes --accept-data-loss")
	if out.Len() > 0 {
		t.Errorf("a run that was never summed up got a summary:\n%s", &out)
	}
}

func TestAFailureAfterAFinishedRunIsTheLastEvent(t *testing.T) {
	for earlier, want := range map[cluster.EventType]int{cluster.RunDone: 2, cluster.RunFailed: 1} {
		var out strings.Builder
		printer := newEventPrinter(&out, jsonFormat, false)
		printer.print(cluster.Event{Type: earlier})
		printer.endWith(errors.New("no path"))
		printer.flush(t.Context())
		if lines := strings.Split(strings.TrimSpace(out.String()), "\n"); len(lines) != want || !strings.Contains(lines[want-1], "run-failed") {
			t.Errorf("after %s:\n%s", earlier, &out)
		}
	}
}
