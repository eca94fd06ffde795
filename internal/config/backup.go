package config

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
)

func readBackup(s section) (settings cluster.BackupSettings) {
	s.allow("recipients")
	if _, written := s.values["recipients"]; !written {
		return settings
	}
	// A template that left the list empty must not turn encryption off unnoticed.
	list := s.value("recipients")
	if list == nil || list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		s.reject("recipients", "backup.recipients must be a list of one or more public keys",
			"write it as `recipients: [age1...]`, or leave it out for unencrypted backups")
		return settings
	}
	for _, item := range list.Content {
		key := strings.TrimSpace(s.scalar("recipients", resolved(item)))
		if err := backup.CheckRecipients([]string{key}); err != nil {
			s.fail(item.Line, "backup.recipients: "+err.Error(), backup.RecipientFix)
		}
		settings.Recipients = append(settings.Recipients, key)
	}
	if err := backup.CheckRecipients(settings.Recipients); err != nil {
		s.reject("recipients", "backup.recipients: "+err.Error(), "use only post-quantum keys, or none")
	}
	return settings
}
