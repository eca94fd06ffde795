package preflight

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

var backupUnencrypted = check{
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

var backupSpace = check{
	id: "backup-space", severity: cluster.Blocker, title: "The state directory is too full for the backups",
	about: "Each hop puts an etcd snapshot in the state directory of the machine that runs kubehop, and it stays there.",
	run: func(in Input) []finding {
		disk := in.Facts.StateDisk
		if in.Options.Accepts(cluster.FindingNoBackup, "") {
			return nil
		} else if disk.Mount == "" {
			return []finding{notChecked("the free space of the state directory is unknown")}
		}
		var snapshot int64
		for _, member := range in.Facts.Etcd.Members {
			snapshot = max(snapshot, member.DBSize)
		}
		for i, hop := range in.Route {
			if need := int64(i+1) * snapshot; need > disk.Free {
				return []finding{{
					Hop: hop.Kubernetes, Objects: []string{disk.Mount},
					Message: fmt.Sprintf("The state directory has %s free, and the backups up to this hop need %s",
						formatBytes(disk.Free), formatBytes(need)),
					Fix: "Make room, or choose another directory with --state-dir.",
				}}
			}
		}
		return nil
	},
}
