package preflight

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubehop/kubehop/internal/cluster"
)

// command returns a line that an operator can paste, with each word quoted where the shell needs it.
func command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		// Quote fails only on characters that Printable has removed.
		quoted[i], _ = syntax.Quote(cluster.Printable(word), syntax.LangBash)
	}
	return strings.Join(quoted, " ")
}
