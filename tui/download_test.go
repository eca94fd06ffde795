package tui

import (
	"context"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Download fails on a worker if the preview has a key to trust, and the operator has not consented or it is the first try.
func (f *fakeSession) Download(_ context.Context, preview *cluster.Preview, request cluster.DownloadRequest) (*cluster.Download, error) {
	result := &cluster.Download{Seconds: 75, Nodes: []cluster.NodeDownload{{Node: "cp1"}, {Node: "worker1"}}}
	result.Hops = cluster.Map(preview.Route(), func(hop cluster.Hop) cluster.Version { return hop.Kubernetes })
	if len(preview.KeysToTrust()) > 0 {
		if !request.TrustKeys {
			return nil, cluster.Refusal("no consent to the key", "give it")
		}
		preview.Plans[0].Phases = preview.Plans[0].Phases[1:]
		result.Nodes[1].Fault, result.Nodes[1].Fix = "the mirror does not answer", "start it"
	}
	request.Progress(result.Nodes[0], 1, 2)
	return result, nil
}

func TestTheWizardDownloadsAndSaysWhatItLeaves(t *testing.T) {
	o := atCluster(t, newFakeSession(3)).toFindings().keys("D").sees("Download for 2 hops now").sees("/var/lib/kubehop").seesNo("is trusted")
	o.keys("a").sees("You accept less than").keys("a").sees("It begins only if")
	o.keys("enter").sees("v1.33.4, v1.34.3 are verified on 2 nodes").sees("--via v1.33.4").keys("enter").sees("D  Download now")
}

func TestADownloadNamesAKeyFirstAndCanBeTriedAgain(t *testing.T) {
	o := atCluster(t, newFakeSession(3)).toFindings()
	key := cluster.Step{Kind: cluster.StepRepositoryKey, Node: "worker1", Source: cluster.Source{Fingerprint: "ABCD"}}
	first := &o.preview.Plans[0]
	first.Phases = append([]cluster.Phase{{Tasks: []cluster.Task{{Steps: []cluster.Step{key}}}}}, first.Phases...)
	o.keys("D").sees("key ABCD is trusted first, on worker1").keys("enter").sees("not complete on 1 of 2 nodes").sees("the mirror does not answer")
	o.keys("r").sees("are verified on 2 nodes")
}
