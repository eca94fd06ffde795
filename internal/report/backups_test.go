package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABackupIsFoundInAMovedStateDirectoryAndIsGoneOnlyIfItIs(t *testing.T) {
	onBastion(t, 1, 1, func(b *bastion) {
		must(t, b.reach("ops", "1.33"))
		moved := filepath.Join(t.TempDir(), "moved")
		must(t, os.Rename(b.store.Dir, moved))
		b.store.Dir = moved
		told := b.report().Backups[0]
		if told.Fault != "" || len(told.Files) == 0 || !strings.HasPrefix(told.Dir, moved) {
			t.Fatalf("%+v", told)
		}
		must(t, os.RemoveAll(told.Dir))
		if fault := b.report().Backups[0].Fault; fault != "it is no longer there" {
			t.Error(fault)
		}
		must(t, os.Symlink(told.Dir, told.Dir)) // permissions do not stop root
		if fault := b.report().Backups[0].Fault; !strings.Contains(fault, "cannot be read") || !strings.Contains(fault, "symbolic links") {
			t.Error(fault)
		}
	})
}
