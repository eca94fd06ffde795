package preflight

import "github.com/kubehop/kubehop/internal/cluster"

func backupUnencrypted() check {
	return check{
		id: cluster.FindingUnencryptedBackup, severity: cluster.Blocker, title: "The backups would undo encryption at rest",
		about: "An API server has `--encryption-provider-config`, and no recipient is set for the backups. A backup holds etcd's data " +
			"and that file, so whoever can read it can read every Secret. With KMS the key is elsewhere, but the plugin's credentials " +
			"are often in the backup. A configuration with only the `identity` provider encrypts nothing, and does not count. " +
			"Accepting this finding consents to backups in clear.",
		run: func(in Input) (found []finding) {
			if len(in.Options.Recipients()) > 0 {
				return nil
			}
			for _, node := range in.Facts.Machines() {
				if _, configured := cluster.EncryptionConfigPath(node.Host.Manifests[cluster.APIServer]); !configured {
					continue
				}
				encryption := cluster.EncryptionUnknown
				if survey := node.Host.Survey; survey != nil {
					encryption = cluster.EncryptionOf(survey.EncryptionConfig)
				}
				if encryption != cluster.NotEncrypted {
					found = append(found, finding{Nodes: []string{node.Name}, Message: encryption.Exposure(), Fix: cluster.UnencryptedBackupFix})
				}
			}
			return found
		},
	}
}
