package node

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

const lockFile = "/var/lib/kubehop/lock"

var (
	firstRun     = cluster.Lock{Token: "FIRST", StateDir: "here", User: `o'brien "$USER"`}
	sameBastion  = cluster.Lock{Token: "SECOND", StateDir: "here"}
	otherBastion = cluster.Lock{Token: "THIRD", StateDir: "there"}
)

func (m *machine) claim(lock cluster.Lock, takeOver bool, want cluster.Lock) {
	m.Helper()
	if got, err := m.hosts.Claim(m.Context(), "cp1", lock, takeOver); err != nil || got != want {
		m.Errorf("%s claimed, and the holder is %+v, not %s: %v", lock.Token, got, want.Token, err)
	}
}

func (m *machine) ageLock(age time.Duration) {
	then := time.Now().Add(-age)
	m.check(os.Chtimes(m.Root+lockFile, then, then))
}

func TestALockHoldsUntilItExpiresAndIsRenewedOnlyByItsHolder(t *testing.T) {
	m := newMachine(t)
	m.claim(firstRun, false, firstRun)
	m.claim(otherBastion, false, firstRun)
	m.ageLock(cluster.LockLifetime)
	m.claim(firstRun, false, firstRun)
	m.claim(otherBastion, false, firstRun)

	m.ageLock(cluster.LockLifetime / 2)
	m.claim(otherBastion, false, firstRun)
	m.claim(firstRun, false, firstRun)
	if info, err := os.Stat(m.Root + lockFile); err != nil || time.Since(info.ModTime()) >= cluster.LockLifetime/2 {
		t.Errorf("a live lock was not renewed: %v", err)
	}
	m.ageLock(cluster.LockLifetime + time.Second)
	m.claim(otherBastion, false, otherBastion)
	m.claim(firstRun, false, otherBastion)
}

func TestALockIsTakenOverOnlyFromTheSameStateDirectory(t *testing.T) {
	m := newMachine(t)
	m.claim(firstRun, false, firstRun)
	m.claim(otherBastion, true, firstRun)
	m.claim(sameBastion, false, firstRun)
	m.claim(sameBastion, true, sameBastion)
}

func TestALockIsReleasedOnlyByItsHolder(t *testing.T) {
	m := newMachine(t)
	m.claim(firstRun, false, firstRun)
	m.check(m.hosts.Release(t.Context(), "cp1", sameBastion))
	m.claim(otherBastion, false, firstRun)
	for range 2 {
		m.check(m.hosts.Release(t.Context(), "cp1", firstRun))
	}
	if left := m.Must("ls /var/lib"); left != "" {
		t.Errorf("left: %s", left)
	}
}

func TestADamagedLockStandsAndAnEmptyOneDoesNot(t *testing.T) {
	m := newMachine(t)
	m.Write(lockFile, `{"token":`)
	if _, err := m.hosts.Claim(t.Context(), "cp1", firstRun, true); err == nil || !strings.Contains(err.Error(), "expires by itself") {
		t.Error(err)
	}
	m.Write(lockFile, "")
	m.claim(firstRun, false, firstRun)
}

func TestSimultaneousClaimsAgreeOnOneHolder(t *testing.T) {
	m := newMachine(t)
	for _, token := range []string{"A", "B", "C", "D"} {
		text, err := script.Render("lock/claim", lockInputs(
			script.Text("token", token), script.Text("state_dir", token), script.Bool("take_over", false), script.Text("record", token))...)
		m.check(err)
		m.Write("/claims/"+token, text)
	}
	m.Tool("mv", `sleep 0.1; exec /bin/mv "$@"`) // widens the gap between reading the lock and writing it
	holders := strings.Fields(m.Must(`for claim in /claims/*; do sh "$claim" & done; wait`))
	if len(holders) != 4 || len(slices.Compact(slices.Clone(holders))) != 1 {
		t.Errorf("holders: %q", holders)
	}
}
