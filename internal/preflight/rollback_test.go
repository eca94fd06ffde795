package preflight

import (
	"errors"
	"reflect"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestRollbackRefusesMachinesThatTheBackupLacks(t *testing.T) {
	const tooNew = ", and its kubelet v1.33.4 would be newer than the API servers"
	for name, test := range map[string]struct {
		change           func(Input)
		where, what, fix string
	}{
		"a new control plane": {
			func(in Input) { addNode(in.Facts, "cp2", cluster.VersionOf("1.33.4"), true) },
			"", "cp2 has become a control plane since the backup",
			"make the control planes and etcd's members those of the backup again, or adapt the RESTORE.md in /backup",
		},
		"a worker with no host": {
			func(in Input) { nodeNamed(in, "w1").Host = nil },
			"w1", "this node is not in the inventory" + tooNew, "add it to the inventory; or switch it off, and add --ignore host-unreachable:w1",
		},
		"a new worker": {
			func(Input) {},
			"w1", "this node has joined since the backup" + tooNew, "drain it, run `kubeadm reset` there, and take it out of the inventory",
		},
	} {
		in := healthyOf(1, 1, "1.33.4")
		host := nodeNamed(in, "cp1").Host
		member := *host.Member()
		member.DataDir = "/var/lib/etcd"
		in.Facts.Etcd.Members = nil
		saved := &cluster.Saved{
			Dir: "/backup", From: cluster.Release{Kubernetes: cluster.VersionOf("1.32.3")}, Members: []cluster.SavedMember{{Name: member.Name}},
			Nodes: []cluster.SavedNode{{Name: "cp1", Host: "cp1", Images: host.Images(), Etcd: &member}},
		}
		test.change(in)
		_, err := Rollback(saved, in.Facts, cluster.Options{}, nil)
		want := &cluster.Problem{Outcome: cluster.Refused, Where: test.where, What: test.what, State: "nothing has changed", Fix: test.fix}
		if got, _ := errors.AsType[*cluster.Problem](err); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}
