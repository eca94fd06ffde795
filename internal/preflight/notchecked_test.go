package preflight

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// unchecked returns the finding which says that a check did not run. It must have the severity, and show the text.
func unchecked(t *testing.T, in Input, id string, severity cluster.Severity, text string) cluster.Finding {
	t.Helper()
	for _, f := range findingsOf(in, cluster.FindingNotChecked) {
		if slices.Contains(f.Objects, id) && f.Severity == severity && strings.Contains(f.Message+f.Detail, text) {
			return f
		}
	}
	t.Fatalf("no %s says that %s did not run because of %q: %+v", severity, id, text, findingsOf(in, cluster.FindingNotChecked))
	return cluster.Finding{}
}

func blockersOf(in Input) []cluster.Finding {
	return slices.DeleteFunc(Run(in), func(f cluster.Finding) bool { return !f.Blocks() })
}

func TestACheckThatCanBlockAndDidNotRunBlocks(t *testing.T) {
	fault := func(part cluster.SurveyPart) func(Input) {
		return func(in Input) { in.Facts.Survey.Faults = map[cluster.SurveyPart]string{part: "forbidden"} }
	}
	for _, scenario := range []struct {
		id, says string
		cause    func(Input)
	}{
		{"manifest-drift", "surveyed", func(in Input) { nodeNamed(in, "cp1").Host.Survey = nil }},
		{"manifest-drift", "kube-scheduler.yaml", func(in Input) { nodeNamed(in, "cp1").Host.Manifests[cluster.Scheduler] = "{" }},
		{"manifest-drift", "etcd+json.yaml", func(in Input) {
			fileOn(surveyOf(in, "cp1"), cluster.DefaultPatchesDir+"/etcd+json.yaml").Text = "op: nonsense"
		}},
		{"disk-space", "surveyed", func(in Input) { nodeNamed(in, "w1").Host.Survey = nil }},
		{"removed-flag", "no route", func(in Input) {
			nodeNamed(in, "w1").Host.Survey, nodeNamed(in, "w1").Host.SurveyErr = nil, errors.New("no route")
		}},
		{"certificate-expiry", "peer.crt", func(in Input) { surveyOf(in, "cp1").UnreadCertificates = []string{"/pki/etcd/peer.crt"} }},
		{"in-tree-provider", "cannot be read", func(in Input) { nodeNamed(in, "cp1").Host.Manifests[cluster.APIServer] = "{" }},
		{"kubelet-drift", "config.yaml", func(in Input) { surveyOf(in, "w1").KubeletConfig.Text = "{" }},
		{"kubelet-drift", "config.yaml", func(in Input) { surveyOf(in, "w1").KubeletConfig = cluster.File{} }},
		{"kubelet-drift", "config.yaml", func(in Input) { surveyOf(in, "w1").KubeletConfig.Text = "" }},
		{"kubelet-drift", "forbidden", fault(cluster.PartKubeletConfig)},
		{"drain-budget", "forbidden", fault(cluster.PartPods)},
		{"api-called", "forbidden", fault(cluster.PartAPICalls)},
		{"etcd-alarm", "expired", func(in Input) { in.Facts.Etcd = cluster.EtcdStatus{Err: errors.New("expired")} }},
		{"etcd-alarm", "permission denied", func(in Input) {
			in.Facts.Etcd.Members = []cluster.EtcdMember{{Name: "cp1", Fault: "permission denied"}}
		}},
		{"external-etcd-old", "version", func(in Input) { in.Facts.Config.ExternalEtcd, in.Facts.Etcd = true, cluster.EtcdStatus{} }},
		{"release-unavailable", "timed out", func(in Input) {
			surveyOf(in, "w1").Offers, surveyOf(in, "w1").OffersFault = cluster.Offers{}, "timed out"
		}},
		{idImageUnavailable, "credentials", func(in Input) {
			surveyOf(in, "w1").Images = []cluster.Image{{Name: "r.example/kube-proxy:v1.34.3", Doubt: "it wants credentials"}}
		}},
	} {
		t.Run(scenario.id, func(t *testing.T) {
			in := onPath("1.33.4 1.34.3")
			scenario.cause(in)
			if f := unchecked(t, in, scenario.id, cluster.Blocker, scenario.says); !f.Blocks() {
				t.Errorf("got %+v", f)
			}
		})
	}
}

func TestACheckThatOnlyWarnsAndDidNotRunWarns(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	in.Facts.Survey.Faults = map[cluster.SurveyPart]string{cluster.PartHelm: "forbidden"}
	surveyOf(in, "w1").Images = []cluster.Image{{Name: "r.example/pause:3.10", Guessed: true, Doubt: "it wants credentials"}}
	surveyOf(in, "w1").CopiesFault = "no answer"
	unchecked(t, in, "kubeconfig-copy", cluster.Warning, "no answer")
	unchecked(t, in, "api-in-helm-release", cluster.Warning, "forbidden")
	if found := blockersOf(in); len(found) > 0 {
		t.Errorf("got %+v", found)
	}
}

func TestWhatWasNotCheckedIsWaivedByCheckOrByNode(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	nodeNamed(in, "cp1").Host.Survey, nodeNamed(in, "w1").Host.Survey = nil, nil
	if f := unchecked(t, in, "manifest-drift", cluster.Blocker, ""); !f.Destructive {
		t.Errorf("it stands for a destructive check: %+v", f)
	}
	in.Options.Ignore = []string{"not-checked:w1", "not-checked:disk-space", "swap-on"}
	found := blockersOf(in)
	if len(found) != 1 || !slices.Equal(found[0].Nodes, []string{"cp1"}) {
		t.Fatalf("got %+v", found)
	}
	lacks(t, strings.Join(found[0].Objects, " "), "disk-space", "swap-on")
}

func TestAnAPIServerThatOurOwnHopLeftDownDoesNotBlockTheResume(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	in.Facts.Survey.Faults = map[cluster.SurveyPart]string{cluster.PartAPICalls: "cp2: connection refused"}
	node := nodeNamed(in, "cp2")
	node.Host.Jobs = []cluster.Job{{Version: in.Route[0].Kubernetes, Kind: cluster.StepUpgradeNode, State: cluster.JobInterrupted}}
	unchecked(t, in, "api-called", cluster.Blocker, "connection refused")
	node.Pods[cluster.APIServer] = cluster.StaticPod{Image: node.Pods[cluster.APIServer].Image}
	unchecked(t, in, "api-called", cluster.Warning, "connection refused")
}
