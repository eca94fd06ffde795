package present

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// FindingEntries is what follows a finding's message. The caller lists its nodes and objects, as far as it has room.
func FindingEntries(f cluster.Finding, nodes, objects string) Entries {
	loses := f.RepairLoses
	if f.RepairIsLossless() {
		loses = ""
	}
	return Entries{{"Fix", f.Fix}, {"Repair", f.Repair}, {"Its cost", loses}, {"Nodes", nodes}, {"Objects", objects}, {"Detail", f.Detail}}
}

// FindingIDs returns the ID of each finding that is wanted, once.
func FindingIDs(findings []cluster.Finding, wanted func(cluster.Finding) bool) (ids []string) {
	for _, finding := range findings {
		if wanted(finding) && !slices.Contains(ids, finding.ID) {
			ids = append(ids, finding.ID)
		}
	}
	return ids
}

// Blocked names the findings that block an upgrade. It is empty if none does.
func Blocked(findings []cluster.Finding) string {
	ids := FindingIDs(findings, cluster.Finding.Blocks)
	if len(ids) == 0 {
		return ""
	}
	return "the upgrade is blocked by " + cluster.List(ids)
}

// Finding adds a finding with its fix, under a heading of its own.
func (d *Document) Finding(finding cluster.Finding) {
	d.Heading(3, strings.ToUpper(string(finding.Severity))+" "+finding.Heading())
	d.Text(finding.Message)
	if finding.Repair != "" {
		finding.Repair = "--fix " + finding.ID + ": " + finding.Repair
	}
	detail := finding.Detail // may be a diff, whose layout a table would lose
	finding.Detail = ""
	d.Entries(FindingEntries(finding, strings.Join(finding.Nodes, ", "), strings.Join(finding.Objects, "\n")))
	d.Code(detail)
}

func (d *Document) findings(findings []cluster.Finding) {
	d.Heading(2, "Findings")
	if len(findings) == 0 {
		d.Text("None.")
	}
	for _, finding := range findings {
		d.Finding(finding)
	}
}
