package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// NoCertificateIsDue is said of a renewal that has no steps.
const NoCertificateIsDue = "Nothing to do: no certificate that can be renewed is due."

func previewsRenewal(preview *cluster.Preview) bool {
	return len(preview.Plans) > 0 && preview.Plans[0].Hop.Renews
}

// renewalPlan is Plan and ChangeRequest for `kubehop certs renew`. It has no table of nodes, as the API may be down.
func renewalPlan(title string, preview *cluster.Preview, script func(cluster.Step) string) *Document {
	plan, facts := preview.Plans[0], preview.Facts
	d := NewDocument(title + " of the certificates of " + cmp.Or(facts.Config.ClusterName, facts.ID))
	about := Entries{{"Cluster ID", facts.ID}, {"Checked at", facts.Time.UTC().Format(time.DateTime) + " UTC; the run checks and plans again"}}
	if len(plan.Phases) == 0 {
		about = append(about, Entry{"Certificates", NoCertificateIsDue})
	} else {
		d.Heading(2, "Certificates")
		d.renewedFiles(plan)
		d.Heading(2, "Steps")
		d.steps(plan)
		about = append(about, Entries{
			{"Certificates", fmt.Sprintf("%d, each with the key that it has", len(plan.RenewedFiles()))},
			{"Disrupts", RenewalDisruption(plan, facts)},
			{"Notes", strings.Join(plan.Hop.Notes, "\n")},
			{"Estimate", "about " + Roughly(plan.Estimate())},
			{"Backups", preview.BackupDir},
			{"Options", strings.Join(slices.DeleteFunc(Flags(preview.Options), isForUpgrades), " ")},
		}...)
	}
	d.commands(preview, script)
	d.findings(preview.Findings)
	d.Heading(2, "Overview")
	d.Entries(about)
	return d
}

// isForUpgrades is true of the flags that have a default, and that `certs renew` does not take.
func isForUpgrades(flag string) bool {
	return strings.HasPrefix(flag, "--kubelets=") || strings.HasPrefix(flag, "--drain-timeout=")
}

// renewedFiles has one row for the hosts that get the same file in the same way.
func (d *Document) renewedFiles(plan cluster.HopPlan) {
	type row struct{ path, until, signer, note string }
	type onNode struct {
		row
		node string
	}
	var all []onNode
	for step := range plan.Steps() {
		if step.Kind != cluster.StepRenew {
			continue
		}
		for _, file := range step.Renewing.Files {
			next := row{path: file.Path, until: file.NotAfter.UTC().Format(time.DateOnly), signer: cmp.Or(file.Signer.Host, "self-signed")}
			if file.Signer.Host == step.Host {
				next.signer = "its own host"
			}
			if file.PointAt != "" {
				next.note = ", which then names " + file.PointAt
			}
			all = append(all, onNode{next, step.Node})
		}
	}
	table := d.Table("File", "Hosts", "Renewed until", "Signed on")
	for same, alike := range cluster.Grouped(all, func(file onNode) row { return file.row }) {
		table.Add(same.path+same.note, cluster.List(cluster.Map(alike, func(file onNode) string { return file.node })), same.until, same.signer)
	}
}

// RenewalDisruption says what the cluster's users will notice of a renewal.
func RenewalDisruption(plan cluster.HopPlan, facts *cluster.Facts) string {
	effects := []string{"No node is drained."}
	if len(nodesWith(plan, cluster.StepRevive)) > 0 {
		effects = append(effects, "The components that expired certificates have stopped are started, on all hosts at once.")
	}
	switch {
	case !plan.Has(func(step cluster.Step) bool { return step.Kind == cluster.StepReload && step.Quorum }):
	case len(facts.ControlPlanes()) == 1:
		effects = append(effects, "The only control plane restarts if it holds an old certificate: the API is unavailable meanwhile.")
	default:
		effects = append(effects, "Control planes and members of etcd that hold an old certificate restart one at a time, while the others serve.")
	}
	restartsKubelet := func(file cluster.RenewedFile) bool { return slices.Contains(file.UsedBy, cluster.UserKubelet) }
	if slices.ContainsFunc(plan.RenewedFiles(), restartsKubelet) {
		effects = append(effects, "A kubelet with a new certificate restarts. Its pods stay, and may be unready for a moment.")
	}
	return strings.Join(effects, "\n")
}
