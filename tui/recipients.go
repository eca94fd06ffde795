package tui

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
)

const aboutRecipients = "A backup holds every Secret and the cluster's keys. kubehop can encrypt it to public keys: age1..., " +
	"ssh-ed25519 or ssh-rsa.\n\nA rollback then needs one of the private keys, and without one the backups are lost. " +
	"Keep that key away from the state directory and its copies."

func (s *pathScreen) backupSetting() setting {
	state, brief := s.dim("Backups are ")+s.bold("not encrypted"), s.bold("no")+s.dim(" encryption")
	if keys := s.options.Recipients(); len(keys) > 0 {
		state = s.dim("Backups are ") + s.bold("encrypted") + s.dim(" to "+cluster.Count(len(keys), "key"))
		brief = s.bold("encryption")
	}
	return setting{"x", state, brief, []binding{bind("x", "encrypt the backups", func() {
		s.askRecipients(s.options, func(added []string) {
			s.options.BackupRecipients = slices.Concat(s.options.BackupRecipients, added)
			if len(added) == 0 {
				s.options.BackupRecipients = nil
			}
			s.tune()
		})
	})}}
}

// offerEncryption returns the key that clears the blocker on unencrypted backups.
func (s *findingsScreen) offerEncryption(f cluster.Finding) []binding {
	if f.ID != cluster.FindingUnencryptedBackup {
		return nil
	}
	return []binding{bind("x", "encrypt", func() {
		s.askRecipients(cluster.Options{}, func(added []string) { s.recheck(cluster.Answer{Recipients: added}) })
	})}
}

// askRecipients asks until it has usable public keys. With none it calls done only where there are keys to remove.
func (w *wizard) askRecipients(given cluster.Options, done func(added []string)) {
	var mistake error
	body := func(width int) []string {
		var blocks [][]string
		if mistake != nil {
			blocks = append(blocks, w.explain(&cluster.Problem{What: mistake.Error(), Fix: backup.RecipientFix}, width))
		}
		blocks = append(blocks, wrap(w.plain, aboutRecipients, width), w.drawEntries(width,
			entry("Configured", strings.Join(given.Backup.Recipients, "\n")), entry("Added", strings.Join(given.BackupRecipients, "\n"))))
		return paragraphs(blocks...)
	}
	question := "Public key to add, or a file of public keys"
	if len(given.BackupRecipients) > 0 {
		question += ". Leave it empty to remove the added keys."
	}
	var prompt *dialog
	prompt = w.newPrompt(body, question, "", func(text string) {
		var added []string
		mistake = nil
		if text != "" {
			added, mistake = backup.ReadRecipients(text)
		}
		if mistake == nil {
			mistake = backup.CheckRecipients(slices.Concat(given.Recipients(), added))
		}
		if mistake != nil {
			prompt.input.input.Reset() // it may be a private key
			return
		}
		w.back()
		done(added)
	}, w.back)
	prompt.optional = len(given.BackupRecipients) > 0
	w.push(prompt)
}
