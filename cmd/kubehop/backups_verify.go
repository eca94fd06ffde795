package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func newVerifyCommand() *cobra.Command {
	var identities []string
	command := new(clusterFlags).runOnBackups(&cobra.Command{
		Use:   "verify [DIR...]",
		Short: "Compare every file of the backups with its checksum",
		Long: `Compare every file of the named backups, or of all, with its checksum. It exits 3 if one is damaged.

That needs no private key. If a key can decrypt an encrypted backup, its files are also decrypted in memory and checked.
It exits 3 too if keys are named with --backup-identity, and none of them opens a backup.`,
		Example: `  kubehop backups verify
  kubehop backups verify --backup-identity key.txt /mnt/usb/20260102-030405-before-v1.36.8`,
	}, func(ctx context.Context, s backupSet, dirs []string) error { return s.verify(ctx, dirs, identities) })
	registerBackupIdentity(command, &identities)
	return command
}

func (s backupSet) verify(ctx context.Context, dirs, identities []string) error {
	var ask cluster.Asker
	if len(identities) > 0 { // a key that nobody named is used only if it needs no question
		ask = terminalAsker()
	}
	keys, err := backup.LoadKeys(ctx, identities, ask)
	if err != nil {
		return err
	}
	all, errs := s.open(dirs)
	items := cluster.Map(errs, unreadable)
	for _, saved := range all {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		item, err := s.verifyOne(saved, keys, len(identities) > 0)
		items, errs = append(items, item), append(errs, err)
	}
	return s.finish(items, errors.Join(errs...))
}

// open returns the backups in the directories, or with none given all that the command covers.
func (s backupSet) open(dirs []string) (all []*cluster.Saved, errs []error) {
	for _, dir := range dirs {
		if saved, err := backup.Open(dir); err != nil {
			errs = append(errs, err)
		} else {
			all = append(all, saved)
		}
	}
	if len(dirs) > 0 {
		return all, errs
	}
	for _, id := range s.ids {
		more, unopened, err := backup.Scan(s.store.BackupDir(id))
		all, errs = append(all, more...), append(errs, unopened...)
		if err != nil {
			errs = append(errs, err)
		}
	}
	return all, errs
}

func (s backupSet) verifyOne(saved *cluster.Saved, keys *backup.Keys, mustDecrypt bool) (present.Stored, error) {
	item, err := present.StoredBackup(saved), backup.Verify(saved)
	if err == nil && saved.Encrypted() {
		err = backup.VerifyContents(saved, keys)
		item.Decrypted = err == nil
		if errors.Is(err, backup.ErrNoKey) && !mustDecrypt {
			err = nil
		}
	}
	switch {
	case errors.Is(err, backup.ErrNoKey):
		item.Result, item.Reason = present.NoKey, unreadable(err).Reason
	case err != nil:
		item.Result, item.Reason = present.Damaged, unreadable(err).Reason
	case s.hosts != nil && !(backup.ClusterState{ID: s.ids[0]}).Owns(saved):
		item.Result, err = present.Foreign, &cluster.Problem{Outcome: cluster.Refused, Where: saved.Dir, What: "this backup is another cluster's"}
	default:
		item.Result = present.Whole
	}
	return item, err
}
