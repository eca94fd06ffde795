package preflight

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// withExternalEtcd has three members under systemd, on the control planes.
func withExternalEtcd(version string) Input {
	in := healthy("1.31.4", "1.32.3")
	in.Facts.Config.ExternalEtcd = true
	for i, member := range in.Facts.Etcd.Members {
		in.Facts.Etcd.Members[i].Version = cluster.VersionOf(version)
		host := nodeNamed(in, member.Host).Host
		delete(host.Manifests, cluster.EtcdPod)
		host.Etcd = &cluster.EtcdService{Unit: "etcd", Name: member.Name, DataDir: "/var/lib/etcd", Path: "/usr/local/bin/etcd"}
	}
	return in
}

func TestOnlyAPlainEtcdOnAHostOfTheInventoryCanBeUpgraded(t *testing.T) {
	for says, cause := range map[string]func(*cluster.Host){
		"No host of the inventory": func(host *cluster.Host) { host.Etcd = nil },
		"starts a wrapper":         func(host *cluster.Host) { host.Etcd.Path = "" },
		"A package owns":           func(host *cluster.Host) { host.Etcd.Packaged = true },
	} {
		in := withExternalEtcd("3.4.16")
		in.Options.UpgradeEtcd = cluster.EtcdAsNeeded
		silent(t, in, "etcd-not-upgradable")
		cause(nodeNamed(in, "cp2").Host)
		fires(t, in, "etcd-not-upgradable", cluster.Blocker, "cp2", says)
		in.Options.UpgradeEtcd = ""
		silent(t, in, "etcd-not-upgradable")
	}
	stacked := healthy("1.31.4", "1.32.3")
	stacked.Options.UpgradeEtcd = cluster.EtcdAsNeeded
	fires(t, stacked, "etcd-not-upgradable", cluster.Info, "stacked")
}

func TestAMemberThatCouldNotBeRestoredIsNamedBeforehand(t *testing.T) {
	in := withExternalEtcd("3.5.21")
	silent(t, in, "no-rollback")
	nodeNamed(in, "cp2").Host.Etcd.WALDir = "/wal"
	nodeNamed(in, "cp3").Host.Etcd.Path = ""
	if f := fires(t, in, "no-rollback", cluster.Warning); !slices.Equal(f.Objects, []string{"cp2", "cp3"}) {
		t.Errorf("got %+v", f)
	}
}
