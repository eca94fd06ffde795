package present

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Path describes a route for which there is no cluster at hand, and so no steps.
func Path(from cluster.Release, hops []cluster.Hop) *Document {
	if len(hops) == 0 {
		return NewDocument("Nothing to do: " + from.String() + " is the target already.")
	}
	d := NewDocument("")
	for i, hop := range hops {
		d.hop(i+1, hop, nil)
	}
	return d
}

// Next shows the releases that are one hop away, and why the others are not.
func Next(req route.Request, next []cluster.Release, rejected []route.Rejection) *Document {
	d := NewDocument("")
	d.Heading(3, fmt.Sprintf("Next from %s, by %s:", req.From, req.Source()))
	d.Text(cmp.Or(strings.Join(route.Condense(next), "\n"), "nothing"))
	if len(rejected) > 0 {
		d.Heading(3, "Not in one step:")
	}
	reasons := d.Table()
	for _, rejection := range rejected {
		reasons.Add(rejection.String(), rejection.Reason)
	}
	return d
}
