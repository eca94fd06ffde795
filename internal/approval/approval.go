// Package approval saves a plan, and says how a cluster, a configuration or a later plan differs from it.
//
// Start at New. file.go reads and writes the stored format, and inputs.go digests the configuration and its files.
// cluster.go, options.go, changes.go and findings.go each compare one part. The executor decides what a difference means.
package approval

import (
	"crypto/rand"
	"math"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Origin is what a saved plan holds beyond its preview.
type Origin struct {
	Kubehop, Operator, Inventory, Catalog string
	From                                  cluster.Release
	ControlPlanes                         []cluster.Machine
	// Secret is the cluster's, and is not saved.
	Secret []byte
}

// New returns the plan that binds a run to a preview.
func New(preview *cluster.Preview, origin Origin) (*cluster.SavedPlan, error) {
	facts := preview.Facts
	plan := &cluster.SavedPlan{
		Format: formatName, Version: formatVersion, Kubehop: origin.Kubehop, Made: facts.Time.UTC().Truncate(time.Second), MadeBy: origin.Operator,
		Ticket: preview.Ticket, Inventory: origin.Inventory, Catalog: origin.Catalog, From: origin.From, Hops: []cluster.ApprovedHop{},
		Options: stored(preview.Options), Salt: rand.Text(), Findings: masked(preview.Findings), Approved: approved(preview),
		WindowSeconds: int(preview.Window.Seconds()),
	}
	digests := digester{origin.Secret, plan.Salt}
	plan.Cluster = cluster.PlannedCluster{
		ID: facts.ID, Name: facts.Config.ClusterName, Endpoint: facts.Config.Endpoint, ControlPlanes: origin.ControlPlanes,
		Nodes: cluster.Map(facts.Nodes, describeNode), KubeadmConfig: digests.ofText(facts.Config.Text),
	}
	for _, hop := range preview.Plans {
		seconds := int(math.Ceil(hop.Estimate().Seconds()))
		plan.Hops = append(plan.Hops, cluster.ApprovedHop{Hop: hop.Hop, EstimateSeconds: seconds, Changes: changesOf(hop)})
	}
	if len(plan.Hops) > 0 {
		plan.From = plan.Hops[0].From
	}
	for _, sitting := range preview.Sittings {
		sitting.Command = ""
		plan.Sittings = append(plan.Sittings, sitting)
	}
	if preview.Rehearsal != nil {
		plan.Rehearsal = new(*preview.Rehearsal)
		plan.Rehearsal.Basis = "" // a digest with no key, of texts that may hold secrets
		plan.Rehearsal.Findings = masked(plan.Rehearsal.Findings)
	}
	var err error
	if plan.Inputs, err = digests.inputs(preview.Options); err != nil {
		return nil, err
	}
	return plan, seal(plan)
}
