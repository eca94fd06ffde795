package report

import (
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Finding adds a finding with its fix, under a heading of its own.
func (d *Document) Finding(finding cluster.Finding) {
	d.Heading(3, string(finding.Severity)+" "+finding.Heading())
	d.Text(finding.Message)
	facts := d.Table()
	facts.Add("Nodes", strings.Join(finding.Nodes, ", "))
	facts.Add("Objects", strings.Join(finding.Objects, "\n"))
	facts.Add("Fix", finding.Fix)
	if finding.Repair != "" {
		facts.Add("Repair", "--fix "+finding.ID+": "+finding.Repair)
	}
	d.Code(finding.Detail)
}
