package present

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Path describes a route for which there is no cluster at hand, and so no steps. demands holds those of each hop.
func Path(from cluster.Release, hops []cluster.Hop, demands [][]cluster.Demand, details bool) *Document {
	if len(hops) == 0 {
		return NewDocument("Nothing to do: " + from.String() + " is the target already.")
	}
	title := RouteSpan(hops)
	if end := hops[len(hops)-1].EndOfLife; end != "" {
		title += " (end of life " + end + ")"
	}
	d := NewDocument(title)
	header := []string{"#", "To", "Also moves", "Needs first"}
	var cells [][]string
	for i, hop := range hops {
		moving := stackMoves{etcd: newEtcd(hop)}
		cells = append(cells, []string{hopNumber(i, hop), hop.String(), moving.wordings().Within(anyWidth)})
	}
	room := terminalWidth - spanOf(header[:3], cells) - columnGap
	table := d.Table(header...)
	for i, row := range cells {
		table.Add(append(row, fill(cluster.Map(demands[i], func(demand cluster.Demand) string { return demand.Brief }), ",", room))...)
	}
	sources := slices.Compact(slices.Sorted(slices.Values(cluster.Map(hops, func(hop cluster.Hop) string { return hop.Source }))))
	about := []string{WhyHops(hops), "Releases: " + strings.Join(sources, ", ") + "."}
	if !details {
		about = append(about, "--details explains each hop, and `kubehop plan` checks a cluster against it.")
	}
	d.Text(strings.Join(about, "\n"))
	d.Entries(routeNotes(hops))
	if !details {
		return d
	}
	for i, hop := range hops {
		d.hop(i+1, hop, Entries{{"Needs", strings.Join(cluster.Map(demands[i], func(demand cluster.Demand) string { return demand.Text }), "\n")}})
	}
	return d
}

// fill joins words by a separator and a space, and begins a new line where the next word would pass a width.
func fill(words []string, separator string, width int) string {
	var lines []string
	for i, word := range words {
		if i < len(words)-1 {
			word += separator
		}
		if last := len(lines) - 1; last >= 0 && widthOf(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
