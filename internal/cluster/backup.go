package cluster

import (
	"cmp"
	"slices"

	"sigs.k8s.io/yaml"
)

// FindingUnencryptedBackup is a backup in clear of a cluster that encrypts its Secrets. Accepting it consents to that.
const FindingUnencryptedBackup = "backup-unencrypted"

type BackupSettings struct {
	// Recipients are the age or SSH public keys to which backups are encrypted.
	Recipients []string `json:"recipients,omitempty"`
}

// EncryptionConfigPath returns whether an API server's manifest names an EncryptionConfiguration, and where that lies on
// the host. The path is empty if the file is not mounted from there.
func EncryptionConfigPath(manifest string) (onHost string, configured bool) {
	parsed, err := ParseManifest(manifest)
	if err != nil {
		return "", false // no API server runs from it
	}
	inside := cmp.Or(parsed.Flag("encryption-provider-config"), parsed.Flag("experimental-encryption-provider-config"))
	if inside == "" {
		return "", false
	}
	return parsed.HostPath(inside), true
}

// Encryption is how an API server encrypts what it stores in etcd.
type Encryption int

const (
	NotEncrypted Encryption = iota
	// EncryptedByKMS keeps the key in another service, though a control plane often holds the credentials for it.
	EncryptedByKMS
	// EncryptedByLocalKey keeps the key in the EncryptionConfiguration itself.
	EncryptedByLocalKey
	EncryptionUnknown
)

// EncryptionOf reads an EncryptionConfiguration. Every provider counts, not only the first: the others still open the
// objects that were written with them.
func EncryptionOf(config string) Encryption {
	var parsed struct {
		Resources []struct {
			Providers []map[string]struct{} // by their names; the keys are not read
		}
	}
	if err := yaml.Unmarshal([]byte(config), &parsed); err != nil {
		return EncryptionUnknown
	}
	var kinds []Encryption
	for _, resource := range parsed.Resources {
		for _, provider := range resource.Providers {
			for name := range provider {
				switch name {
				case "identity":
					kinds = append(kinds, NotEncrypted)
				case "kms":
					kinds = append(kinds, EncryptedByKMS)
				case "aescbc", "aesgcm", "secretbox":
					kinds = append(kinds, EncryptedByLocalKey)
				default:
					kinds = append(kinds, EncryptionUnknown)
				}
			}
		}
	}
	if len(kinds) == 0 {
		return EncryptionUnknown
	}
	return slices.Max(kinds)
}

// Exposure says what an unencrypted backup would give away.
func (e Encryption) Exposure() string {
	switch e {
	case EncryptedByKMS:
		return "The cluster encrypts its Secrets with KMS, and an unencrypted backup would hold the CA keys and may hold the KMS credentials"
	case EncryptedByLocalKey:
		return "The cluster encrypts its Secrets, and an unencrypted backup would hold the key beside them"
	case EncryptionUnknown:
		return "The API server's encryption configuration could not be read, so an unencrypted backup may hold the key beside the Secrets"
	}
	return ""
}

// UnencryptedBackupFix is the way out of FindingUnencryptedBackup.
const UnencryptedBackupFix = "Encrypt the backups: add --backup-recipient with an age or SSH public key, " +
	"or set backup.recipients in the configuration file."
