package preflight

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

func TestEveryRepairSaysWhatItLoses(t *testing.T) {
	for _, c := range allChecks() {
		if (c.repair == "") != (c.loses == "") {
			t.Errorf("%s: a check with a repair, and no other, sets loses; cluster.LosesNothing lets one key of the wizard take it", c.id)
		}
	}
}

func TestRepairsThatGiveSomethingUpAreNotLossless(t *testing.T) {
	costly := []string{idCgroupV1, cluster.FindingDockershim, cluster.FindingUnavailable, cluster.FindingRuntimeUnavailable,
		cluster.FindingConflict, cluster.FindingChartPinsImage, cluster.FindingHelmAPI, removedPlugin.id}
	for _, c := range allChecks() {
		if slices.Contains(costly, c.id) && c.loses == cluster.LosesNothing {
			t.Errorf("%s claims to lose nothing", c.id)
		}
	}
}

func TestOnlyASettingThatChangesNothingIsRemovedWithoutLoss(t *testing.T) {
	for flag, lossless := range map[string]bool{
		"--feature-gates=EphemeralContainers=true":     true,
		"--feature-gates=EphemeralContainers=false":    false,
		"--feature-gates=DynamicKubeletConfig=true":    false,
		"--service-account-api-audiences=api":          true,
		"--logtostderr=true":                           true,
		"--log-file=/var/log/api.log":                  false,
		"--enable-admission-plugins=PodSecurityPolicy": false,
	} {
		settings := retired.In("kube-apiserver", kubeadmconfig.ParseFlags([]string{flag})[0])
		if len(settings) != 1 || losesNothingWithout("kube-apiserver", settings[0]) != lossless {
			t.Errorf("%s: want one setting with lossless=%v, got %+v", flag, lossless, settings)
		}
	}
}

func TestOneCostlyRepairKeepsItsIDFromTheLosslessOnes(t *testing.T) {
	gate := cluster.Finding{ID: removedGate.id, Severity: cluster.Blocker, Repair: "remove it", RepairLoses: cluster.LosesNothing}
	locked := gate
	locked.RepairLoses = removedGate.loses
	later := locked
	later.Hop = cluster.VersionOf("1.35.0")
	if ids := cluster.LosslessRepairs(merge([]cluster.Finding{gate, gate})); !slices.Equal(ids, []string{gate.ID}) {
		t.Errorf("got %v", ids)
	}
	for _, other := range []cluster.Finding{locked, later} {
		if ids := cluster.LosslessRepairs(merge([]cluster.Finding{gate, other})); len(ids) > 0 {
			t.Errorf("--fix %v would also take %+v", ids, other)
		}
	}
}
