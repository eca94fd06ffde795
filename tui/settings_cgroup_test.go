package tui

import "testing"

func TestTheSwitchToCgroupV2IsOfferedWhereANodeHasV1(t *testing.T) {
	atPath(t, newFakeSession(3), Config{}).seesNo("cgroup")

	session := newFakeSession(3)
	session.facts.Nodes[4].Host.Cgroup = 1
	o := atPath(t, session, Config{}).sees("cgroup v1 stays").keys("C").sees("Reboot into cgroup v2").keys("enter", "enter")
	if run := await(t, o.fake.started); !run.Options.CgroupV2 {
		t.Errorf("the run got the options %+v", run.Options)
	}
}
