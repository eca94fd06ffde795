package tui

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func withRuntime(fake *fakeSession, version string) *fakeSession {
	for _, node := range fake.facts.Nodes {
		node.Runtime = "containerd://" + version
		node.Host.RuntimeInstall = cluster.RuntimeInstall{Origin: cluster.OriginArchive, Version: cluster.VersionOf(version)}
	}
	return fake
}

func TestTheRuntimeIsOfferedOnlyWhereThePathOutgrowsIt(t *testing.T) {
	atPath(t, withRuntime(newFakeSession(1), "1.7.24"), Config{}).seesNo("Runtime")
	atPath(t, withRuntime(newFakeSession(1), "1.5.9"), Config{}).sees("Runtime is left alone").
		keys("R").sees("Runtime moves as needed").sees("containerd 1.6").keys("o").sees("1.5.9 → 1.6.39")
}

func TestSwitchingTheRuntimeOffAndOnKeepsTheVersionFromTheFlag(t *testing.T) {
	o := atPath(t, withRuntime(newFakeSession(1), "1.7.24"), Config{Options: cluster.Options{UpgradeRuntime: "2.3"}})
	o.keys("R").sees("Runtime is left alone").keys("R").sees("Runtime moves to 2.3")
}
