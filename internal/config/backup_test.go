package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

func TestBackupRecipients(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	public, file := key.Recipient().String(), filepath.Join(t.TempDir(), "kubehop.yaml")
	load := func(text string) ([]string, error) {
		if err := os.WriteFile(file, []byte("backup:\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := Load(file)
		return settings.Backup.Recipients, err
	}
	if got, err := load("  recipients: [" + public + "]"); err != nil || !slices.Equal(got, []string{public}) {
		t.Error(got, err)
	}
	for text, says := range map[string]string{
		"  recipients:\n  - " + public + "\n  - " + key.String(): ":4: backup.recipients: this is a private key",
		"  recipients:\n  - " + public[:50]:                      ":3: backup.recipients: this age public key is mistyped",
		"  recipients: []":                                       ":2: backup.recipients must be a list of one or more",
		"  recipients:":                                          ":2: backup.recipients must be a list of one or more",
		"  recipient: [" + public + "]":                          ":2: unknown key recipient",
	} {
		if _, err := load(text); !strings.Contains(fmt.Sprint(err), says) || strings.Contains(err.Error(), key.String()) {
			t.Errorf("want %q: %v", says, err)
		}
	}
}
