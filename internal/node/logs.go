package node

import (
	"context"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Logs returns the latest lines of the kubelet and of control-plane containers that are failing.
func (h *Hosts) Logs(ctx context.Context, host string) ([]string, error) {
	output, err := h.output(ctx, host, "probes/logs")
	return printableLines(output), err
}

// printableLines makes a command's output fit for screen and log.
func printableLines(output string) (lines []string) {
	for line := range strings.Lines(cluster.MaskLogins(output)) {
		if line = strings.TrimRight(cluster.Printable(line), "\n "); line != "" {
			lines = append(lines, cluster.Shortened(line))
		}
	}
	return lines
}
