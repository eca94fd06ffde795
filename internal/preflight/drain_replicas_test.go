package preflight

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubehop/kubehop/internal/cluster"
)

func pinned(pods []corev1.Pod) []corev1.Pod {
	for i := range pods {
		pods[i].Spec.NodeSelector = map[string]string{corev1.LabelHostname: pods[i].Spec.NodeName}
	}
	return pods
}

func ownedBy(kind string, pods []corev1.Pod) []corev1.Pod {
	for i := range pods {
		pods[i].OwnerReferences[0].Kind, pods[i].OwnerReferences[0].Name = kind, pods[i].Labels["app"]
	}
	return pods
}

func TestReplicasThatCannotLeaveOneAtATimeBlock(t *testing.T) {
	for name, c := range map[string]struct {
		says  string
		cause func(Input)
	}{
		"a node selector":    {"node selector", func(in Input) { pinned(deploy(in, "db", "w1", "w1")) }},
		"two of three":       {"2 replicas on w1", func(in Input) { pinned(deploy(in, "db", "w1", "w1", "w2")) }},
		"an operator's kind": {"Cache shop/db", func(in Input) { ownedBy("Cache", pinned(deploy(in, "db", "w1", "w1"))) }},
		"a local volume":     {"volume", func(in Input) { pinVolume(in, &deploy(in, "db", "w1", "w1")[1]) }},
		"one of two is down": {"only ready replica", func(in Input) { deploy(in, "db", "w1", "w2")[1].Status.Conditions = nil }},
		"a budget for none":  {"node selector", func(in Input) { pinned(deploy(in, "db", "w1", "w1")); protect(in, "db", 0) }},
		"one attachment": {"share the ReadWriteOnce claim data", func(in Input) {
			claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
			pods := deploy(in, "db", "w1", "w1")
			pods[0].Spec.Volumes, pods[1].Spec.Volumes = []corev1.Volume{{VolumeSource: claim}}, []corev1.Volume{{VolumeSource: claim}}
			in.Facts.Survey.Volumes = []corev1.PersistentVolume{{Spec: corev1.PersistentVolumeSpec{
				ClaimRef: &corev1.ObjectReference{Namespace: "shop", Name: "data"}, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			}}}
		}},
		"no room": {"no other node has room", func(in Input) {
			deploy(in, "db", "w1", "w1")
			deploy(in, "big", "w2")[0].Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("4")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := healthy("1.31.4", "1.32.3")
			c.cause(in)
			in.Options.Ignore = []string{"drain-replicas:w1"} // the drain takes consent by workload only
			if !fires(t, in, "drain-replicas", cluster.Blocker, c.says, "--ignore drain-replicas:shop/db").Blocks() {
				t.Error("a node's name was taken for consent")
			}
			in.Options.Ignore = []string{"drain-replicas:shop/db"}
			if slices.ContainsFunc(Run(in), cluster.Finding.Blocks) {
				t.Errorf("with consent: %+v", Run(in))
			}
		})
	}
}

func TestReplicasThatCanLeaveOneAtATimeDoNotBlock(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	deploy(in, "together", "w1", "w1")
	pinned(deploy(in, "apart", "w1", "w2"))
	deploy(in, "limping", "w1", "w2", "w2")[2].Status.Conditions = nil
	silent(t, in, "drain-outage")
	rollout := deploy(in, "single", "w1", "w2")
	rollout[1].Status.Conditions, rollout[1].Labels["pod-template-hash"], rollout[1].OwnerReferences[0].Name = nil, "9f2", "single-9f2"
	steps := ownedBy("Workflow", pinned(deploy(in, "steps", "w1", "w1")))
	steps[0].Spec.RestartPolicy, steps[1].Spec.RestartPolicy = corev1.RestartPolicyNever, corev1.RestartPolicyNever
	silent(t, in, "drain-replicas")
	fires(t, in, "drain-outage", cluster.Warning, "shop/single", "shop/steps")
}

func TestJobsAndOperatorsKindsGetAnOutageWarning(t *testing.T) {
	for _, kind := range []string{"Job", "Cache"} {
		in := healthy("1.31.4", "1.32.3")
		ownedBy(kind, deploy(in, "only", "w1"))
		fires(t, in, "drain-outage", cluster.Warning, "shop/only")
	}
}

func TestDeletePastBudgetLiftsItsOwnBlockerOnly(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	deploy(in, "db", "w1")
	protect(in, "db", 1).Name = "guard"
	in.Options.DeletePastBudget = []string{"shop/guard"}
	fires(t, in, "drain-budget", cluster.Blocker, "--delete-past-budget shop/db")
	in.Options.DeletePastBudget = []string{"shop/db"}
	fires(t, in, "drain-budget", cluster.Warning, "consented")
}

func TestAConsentThatNamesNothingIsNamed(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	deploy(in, "billing", "w1", "w2")
	in.Options.DeletePastBudget, in.Options.Ignore = []string{"shop/billing"}, []string{"drain-replicas", "drain-emptydir:shop/billing"}
	silent(t, in, "drain-consent-unused")
	in.Options = cluster.Options{DeletePastBudget: []string{"shop/biling"}, Ignore: []string{"drain-replicas:w1"}}
	fires(t, in, "drain-consent-unused", cluster.Warning, "--delete-past-budget shop/biling", "--ignore drain-replicas:w1")
}

func TestDrainsChecksTheNodesThatItIsGiven(t *testing.T) {
	in := healthy("1.32.3")
	addEmptyDir(&deploy(in, "cache", "w1", "w2")[0])
	blocks := func(options cluster.Options, nodes ...string) bool {
		return slices.ContainsFunc(Drains(in.Facts, options, nodes), cluster.Finding.Blocks)
	}
	if !blocks(cluster.Options{}, "w1") || blocks(cluster.Options{}, "w2") || blocks(cluster.Options{DeleteEmptyDirData: true}, "w1") {
		t.Errorf("got %+v", Drains(in.Facts, cluster.Options{}, []string{"w1"}))
	}
	in.Facts.Survey = nil
	if found := Drains(in.Facts, cluster.Options{}, []string{"w2"}); len(found) == 0 || found[0].ID != cluster.FindingNotChecked {
		t.Errorf("without a survey: %+v", found)
	}
}

func TestOurOwnCordonExcusesOnlyWhatItExplains(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	nodeNamed(in, "w1").Cordoned, nodeNamed(in, "w1").OurCordon = true, true
	deploy(in, "db", "w2", "w2")
	protect(in, "db", 2)
	blocksARollback := func() bool {
		return slices.ContainsFunc(Drains(in.Facts, in.Options, []string{"w2"}), cluster.Finding.Blocks)
	}
	if !blocksARollback() {
		t.Error("a budget that lacks no pod was excused")
	}
	in.Facts.Survey.Budgets[0].Status.ExpectedPods, in.Facts.Survey.Budgets[0].Status.CurrentHealthy = 1, 1
	if blocksARollback() {
		t.Error("a budget that lacks a pod was not excused")
	}

	web := deploy(in, "web", "w2", "w2")
	web[1].Status.Conditions = nil
	fires(t, in, "drain-replicas", cluster.Blocker)
	web[1].Spec.NodeName = ""
	fires(t, in, "drain-replicas", cluster.Warning)
	web[0].Spec.NodeName = "w1"
	fires(t, in, "drain-replicas", cluster.Blocker)
}
