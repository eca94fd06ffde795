package present

import (
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Backups lists a run's backups, and says how to treat them. path returns how a backup's directory is shown.
func Backups(backups []cluster.Backup, path func(dir string) string) Entry {
	if len(backups) == 0 {
		return Entry{}
	}
	var lines []string
	advice := "They are encrypted: a rollback needs a recipient's private key."
	for _, backup := range backups {
		line := path(backup.Dir)
		if backup.MidHop {
			line += " (mid-hop)"
		}
		lines = append(lines, line)
		if !backup.Encrypted {
			advice = "They hold every Secret of the cluster: keep them safe."
		}
	}
	return Entry{"Backups", strings.Join(append(lines, advice), "\n")}
}

// HopBackup says what is backed up before a hop, and where to.
func HopBackup(plan cluster.HopPlan, options cluster.Options, dir string) Entry {
	if len(nodesWith(plan, cluster.StepBackup)) == 0 {
		return Entry{"Backup", "None is taken."}
	}
	secrets := "It holds every Secret of the cluster."
	if len(options.Recipients()) > 0 {
		secrets = "It is encrypted: a rollback needs a recipient's private key."
	}
	return Entry{"Backup", "etcd and the nodes' configuration, to " + dir + "\n" + secrets}
}
