package node

import (
	"context"
	_ "embed"
	"errors"

	"github.com/kubehop/kubehop/internal/cluster"
)

//go:embed survey_probe.sh
var strictFunctions string

// strictProbe is probe for a script that uses survey_probe.sh. It fails if anything could not be read.
func (h *Hosts) strictProbe(ctx context.Context, host, script string) (records, error) {
	found, err := h.probe(ctx, host, strictFunctions+script)
	if err != nil {
		return nil, err
	}
	return found, found.fault()
}

// fault counts as a lost connection, as it may pass like one: systemd does not answer while a host boots or shuts down.
func (r records) fault() error {
	if !r.has("fault") {
		return nil
	}
	return cluster.Lost(errors.New(cluster.Printable(r.word("fault"))))
}
