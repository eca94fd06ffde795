package tui

import (
	"slices"
	"testing"

	"filippo.io/age"

	"github.com/kubehop/kubehop/internal/cluster"
)

func newKey(t *testing.T) *age.X25519Identity {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestTheSettingsTakeAPublicKeyAndNothingElse(t *testing.T) {
	key := newKey(t)
	public := key.Recipient().String()
	o := atPath(t, newFakeSession(2), Config{}).sees("Backups are not encrypted")
	o.keys("x").pastes(key.String()).keys("enter").sees("this is a private key").seesNo(key.String()[20:40])
	o.pastes(public).keys("enter").sees("encrypted to 1 key")
	o.keys("x").sees(public).keys("enter").sees("Backups are not encrypted")
	o.keys("x").pastes(public).keys("enter", "enter").sees("[Findings]").keys("enter")
	if got := await(t, o.fake.started).Options.Recipients(); !slices.Equal(got, []string{public}) {
		t.Error(got)
	}
}

func TestTheBlockerOnBackupsInClearLeadsToAKey(t *testing.T) {
	public, fake := newKey(t).Recipient().String(), newFakeSession(2)
	fake.findings = []cluster.Finding{{ID: cluster.FindingUnencryptedBackup, Severity: cluster.Blocker, Message: "The key is exposed"}}
	o := atCluster(t, fake).toFindings().keys("x").pastes(public).keys("enter")
	o.until("the new preview", func() bool { return slices.Equal(o.preview.Options.Recipients(), []string{public}) })

	o = inRun(t, newFakeSession(2))
	answers := o.isAsked(cluster.FindingsQuestion{Hop: fake.route[0], Findings: fake.findings})
	o.sees("The key is exposed").keys("x").pastes(public).keys("enter")
	if answer := await(t, answers); answer.Choice != cluster.Retry || !slices.Equal(answer.Recipients, []string{public}) {
		t.Errorf("%+v", answer)
	}
}
