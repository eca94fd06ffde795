package preflight

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestTheBastionNeedsRoomForEveryBackup(t *testing.T) {
	in := healthy("1.31.4", "1.32.3", "1.33.4")
	in.Facts.Etcd.Members[0].DBSize = 2 << 30
	silent(t, in, "backup-space")
	in.Facts.StateDisk.Free = 3 << 30
	fires(t, in, "backup-space", cluster.Blocker, "v1.33.4", "--state-dir")
}
