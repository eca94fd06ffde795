package present

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Entry is a text with a label. One with no text is not shown.
type Entry struct{ Label, Text string }

// Entries are shown one below the other, with their texts lined up.
type Entries []Entry

// WriteTable aligns rows under a header, which may be nil. Each cell stays on its line, whatever it holds.
func WriteTable(w io.Writer, indent string, header []string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		if len(row) > 0 {
			fmt.Fprintln(table, indent+strings.Join(cluster.Map(row, Unbroken), "\t"))
		}
	}
	_ = table.Flush() // the command's standard output remembers a write that fails
}

// Unbroken makes text safe for a terminal, and puts it on one line.
func Unbroken(text string) string { return strings.ReplaceAll(cluster.Printable(text), "\n", " ") }

// WriteLines writes text that is made safe for a terminal, with every line indented.
func WriteLines(w io.Writer, indent, text string) {
	for line := range strings.Lines(cluster.Printable(text)) {
		fmt.Fprintln(w, strings.TrimRight(indent+line, " \n"))
	}
}

func Roughly(d time.Duration) string {
	minutes := max(1, int(d.Round(time.Minute).Minutes()))
	if minutes < 60 {
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%d h %02d min", minutes/60, minutes%60)
}

func Elapsed(d time.Duration) string {
	seconds := max(0, int(d.Seconds()))
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
}

func Size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

// Simulated begins whatever is shown of a demo's cluster.
const Simulated = "This is a simulated cluster: nothing real is touched."

// Cluster names a cluster with its endpoint, if that is known.
func Cluster(name, endpoint string) Entry {
	if endpoint != "" {
		name += " at " + endpoint
	}
	return Entry{"Cluster", name}
}
