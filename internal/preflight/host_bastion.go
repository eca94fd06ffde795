package preflight

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

func backupSpace() check {
	return check{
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
						Message: fmt.Sprintf("The state directory has %s free, and the backups up to this hop need %s", byteSize(disk.Free), byteSize(need)),
						Fix:     "Make room, or choose another directory with --state-dir.",
					}}
				}
			}
			return nil
		},
	}
}
