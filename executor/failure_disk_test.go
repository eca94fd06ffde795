package executor

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestOnlyAControlPlanesFullDiskIsPutDownToCopiesOfEtcd(t *testing.T) {
	for node, blamed := range map[string]bool{"cp1": true, "worker1": false} {
		inWorld(t, 1, 1, func(w *world) {
			w.FailNext(node, cluster.StepKubelet, diskFull)
			_, err := w.upgrade("1.33", process{})
			w.ends(err, cluster.Failed, "a disk is full", "crictl rmi")
			if strings.Contains(err.Error(), "copies of etcd") != blamed {
				t.Errorf("%s: %v", node, err)
			}
		})
	}
}
