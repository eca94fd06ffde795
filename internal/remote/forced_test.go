package remote

import (
	"errors"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestACloudImageThatTurnsTheUserAwayIsQuoted(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1", func(f *fakeHost) {
		f.forced = `echo 'Please login as the user "admin" rather than the user "ops".'; exit 142`
	})
	err := d.barePool(Options{}, cp1).Run(t.Context(), "cp1", "true", nil)
	wantError(t, err, `Please login as the user "admin"`, "--user")
	if errors.Is(err, cluster.ErrLost) {
		t.Error("it is taken for a fault that passes")
	}
}

func TestALoginThatIsKilledKeepsItsLastWords(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1", func(f *fakeHost) { f.forced = `echo 'this bastion closes at six' >&2; exit 143` })
	err := d.barePool(Options{}, cp1).Run(t.Context(), "cp1", "true", nil)
	wantError(t, err, "closes at six")
	if !errors.Is(err, cluster.ErrLost) {
		t.Error("it is not taken for a fault that passes")
	}
}
