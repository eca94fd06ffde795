package tui

import (
	"context"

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
