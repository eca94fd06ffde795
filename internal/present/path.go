package present

import (
	"fmt"
	"io"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Path describes a route for which there is no cluster at hand, and so no steps.
func Path(hops []cluster.Hop) *Document {
	d := NewDocument("")
	for i, hop := range hops {
		d.hop(i+1, hop, nil)
	}
	return d
}

// WriteNext shows the releases that are one hop away, and why the others are not.
func WriteNext(w io.Writer, req route.Request, next []cluster.Release, rejected []route.Rejection) {
	WriteLines(w, "", fmt.Sprintf("Next from %s, by %s:", req.From, req.Source()))
	if len(next) == 0 {
		fmt.Fprintln(w, "  nothing")
	}
	for _, name := range route.Condense(next) {
		fmt.Fprintln(w, " ", name)
	}
	if len(rejected) > 0 {
		fmt.Fprintln(w, "\nNot in one step:")
	}
	var rows [][]string
	for _, rejection := range rejected {
		rows = append(rows, []string{rejection.String(), rejection.Reason})
	}
	WriteTable(w, "  ", nil, rows)
}
