package present

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubehop/kubehop/internal/cluster"
)

// RehearsalLine says when a path was rehearsed, and how that went. It is empty for nil.
func RehearsalLine(r *cluster.Rehearsal) string {
	if r == nil {
		return ""
	}
	when := " on " + r.Started.UTC().Format("2006-01-02 at 15:04") + " UTC"
	if r.Passed() {
		return "passed" + when
	}
	if ids := FindingIDs(r.Findings, cluster.Finding.Blocks); len(ids) > 0 {
		return "failed" + when + ", with " + cluster.List(ids)
	}
	return "did not reach its end" + when
}

// RehearsalVerdict is the result in a sentence.
func RehearsalVerdict(r *cluster.Rehearsal) string {
	for _, hop := range r.Hops {
		if !hop.Passed {
			return "The hop to " + hop.String() + " did not pass on the copy."
		}
	}
	if len(r.Hops) == 0 {
		return "The cluster is there already: nothing to rehearse."
	}
	return "The path to " + r.Hops[len(r.Hops)-1].String() + " passed on the copy."
}

// RehearsedHops returns a header, and a row for each hop.
func RehearsedHops(r *cluster.Rehearsal) (header []string, rows [][]string) {
	for _, hop := range r.Hops {
		row := []string{hop.String(), "failed", strconv.Itoa(hop.Objects), (time.Duration(hop.Seconds) * time.Second).String()}
		if hop.Passed {
			row[1] = "passed"
		} else if !hop.Tried {
			row = []string{row[0], "not tried", "", ""}
		}
		rows = append(rows, row)
	}
	return []string{"Hop", "Result", "Objects read", "Time"}, rows
}

// RehearsalCost says where a rehearsal ran, and what it took.
func RehearsalCost(r *cluster.Rehearsal) string {
	return fmt.Sprintf("%s on %s, with %s of memory at most, under a cap of %s", time.Duration(r.Seconds)*time.Second, r.Host,
		humanize.IBytes(uint64(r.MemoryPeak)), humanize.IBytes(uint64(r.MemoryCap)))
}

// Rehearsal is a result for the terminal or for Markdown. It ends with the verdict, as the end is what stays on the screen.
func Rehearsal(preview *cluster.Preview, r *cluster.Rehearsal) *Document {
	d := NewDocument("Rehearsal of the upgrade of " + cmp.Or(preview.Facts.Config.ClusterName, preview.Facts.ID))
	if len(r.Hops) > 0 {
		d.findings(r.Findings)
		d.Heading(2, "Hops")
		header, rows := RehearsedHops(r)
		table := d.Table(header...)
		for i, row := range rows {
			table.Mark(!r.Hops[i].Passed, row...)
		}
		d.Text("It took " + RehearsalCost(r) + ". The cluster has not changed.")
	}
	d.Text(RehearsalVerdict(r))
	if ids := FindingIDs(preview.Findings, cluster.Finding.Blocks); len(ids) > 0 {
		d.Text("Apart from that, `kubehop plan` finds the upgrade blocked by " + cluster.List(ids) + ".")
	}
	return d
}
