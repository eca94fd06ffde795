package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// newlyEncrypting is hosts on which encryption at rest was turned on after the checks.
type newlyEncrypting struct{ cluster.Hosts }

func (h newlyEncrypting) Archive(ctx context.Context, host *cluster.Host, to io.Writer) error {
	now := *host
	if now.Manifests = maps.Clone(host.Manifests); host.ControlPlane() {
		now.Manifests[cluster.APIServer] = "spec: {containers: [{command: [kube-apiserver, --encryption-provider-config=/enc/config.yaml]}]}"
	}
	return h.Hosts.Archive(ctx, &now, to)
}

func TestNoBackupInClearIsTakenOnStaleChecks(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		upgrade := func(ignore string) (cluster.Summary, error) {
			session, err := w.open(process{options: cluster.Options{Ignore: []string{ignore}}})
			if err != nil {
				w.Fatal(err)
			}
			defer session.Close()
			session.config.Hosts = newlyEncrypting{session.config.Hosts}
			return session.Reach(w.Context(), cluster.Target{Kubernetes: "1.33"})
		}
		summary, err := upgrade(cluster.FindingNoBackup)
		if !errors.Is(err, backup.ErrNeedsEncryption) || len(summary.Backups) > 0 ||
			!strings.Contains(err.Error(), "--backup-recipient") {
			w.Fatalf("%d backups, exit %d: %v", len(summary.Backups), cluster.OutcomeOf(err), err)
		}
		if summary, err := upgrade(cluster.FindingUnencryptedBackup); err != nil || len(summary.Backups) != 1 {
			w.Errorf("%d backups: %v", len(summary.Backups), err)
		}
	})
}

func TestRecipientsOutliveAResumeThatReadsTheConfigurationAgain(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	file := filepath.Join(t.TempDir(), "kubehop.yaml")
	if err := errors.Join(err, os.WriteFile(file, []byte("version: 1\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	inWorld(t, 1, 1, func(w *world) {
		w.FailNext("worker1", cluster.StepKubelet, "broken")
		options := cluster.Options{BackupRecipients: []string{key.Recipient().String()}, Settings: cluster.Settings{File: file}}
		if _, err := w.upgrade("1.34", process{options: options}); err == nil {
			w.Fatal("no failure")
		}
		summary, err := w.resume(process{})
		if err != nil || len(summary.Backups) != 2 {
			w.Fatalf("%d backups: %v", len(summary.Backups), err)
		}
		for _, taken := range summary.Backups {
			if saved, err := backup.Open(taken.Dir); err != nil || !saved.Encrypted() {
				w.Errorf("%s is not encrypted: %v", taken.Dir, err)
			}
		}
	})
}

func TestRetriesDoNotLetAHopBeginOnAnOldBackup(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		for began := time.Now(); time.Since(began) < journal.LongPause+10*time.Minute; time.Sleep(10 * time.Minute) {
			ctx, interrupt := context.WithCancel(w.Context())
			_, err := w.upgrade("1.33", process{ctx: ctx, on: func(_ *Session, event cluster.Event) {
				if event.Step == cluster.StepValidateFlags {
					interrupt()
				}
			}})
			if interrupt(); err == nil {
				w.Fatal("the run was not interrupted")
			}
		}
		began := time.Now()
		summary, err := w.resume(process{})
		if err != nil {
			w.Fatal(err)
		}
		if last := summary.Backups[len(summary.Backups)-1]; last.MidHop || began.Sub(last.Taken) > journal.LongPause {
			w.Errorf("the hop began on a backup that was %s old", began.Sub(last.Taken))
		}
	})
}

func TestAnEncryptedBackupIsRestoredWithItsKeyAndLeavesNothingInClear(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	keyFile, temporary := filepath.Join(t.TempDir(), "key.txt"), t.TempDir()
	if err := errors.Join(err, os.WriteFile(keyFile, []byte(key.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", t.TempDir())
	inWorld(t, 1, 1, func(w *world) {
		w.Setenv("TMPDIR", temporary)
		options := cluster.Options{BackupRecipients: []string{key.Recipient().String()}, Identities: []string{keyFile + ".moved"}}
		if _, err := w.upgrade("1.33", process{options: options}); err != nil {
			w.Fatal(err)
		}
		if _, err := w.rollBack(process{}, ""); !strings.Contains(fmt.Sprint(err), "--backup-identity") {
			w.Fatal(err)
		}
		wantNothingInClear := func(*Session, cluster.Event) {
			files, _ := filepath.Glob(filepath.Join(w.stateDir, "clusters", "*", "backups", "*.db"))
			more, _ := filepath.Glob(filepath.Join(w.stateDir, "clusters", "*", "backups", "*", "*.db"))
			if len(files)+len(more) > 0 {
				w.Errorf("in clear: %v %v", files, more)
			}
		}
		preview, err := w.rollBack(process{options: cluster.Options{Identities: []string{keyFile}}, on: wantNothingInClear}, "")
		if err != nil || !preview.Restores {
			w.Fatal(err)
		}
		all, err := backup.List(filepath.Dir(preview.Backup.Dir))
		if left, _ := os.ReadDir(temporary); err != nil || len(left) > 0 || len(all) != 2 || !all[1].BeforeRollback || !all[1].Encrypted() {
			w.Errorf("%d backups, and %v is left: %v", len(all), left, err)
		}
	})
}
