package preflight

import (
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

// command returns a line that an operator can paste, with each word quoted where the shell needs it.
func command(words ...string) string {
	quoted := cluster.Map(words, func(word string) string { return shellescape.Quote(cluster.Printable(word)) })
	return strings.Join(quoted, " ")
}

func kubectlOn(w cluster.Workload, verb string, args ...string) string {
	return command(append([]string{"kubectl", "-n", w.Namespace, verb, strings.ToLower(w.Kind), w.Name}, args...)...)
}
