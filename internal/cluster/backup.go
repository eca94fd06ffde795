package cluster

// BackupSettings say how backups are stored.
type BackupSettings struct {
	// Recipients are the age or SSH public keys to which backups are encrypted.
	Recipients []string `json:"recipients,omitempty"`
}
