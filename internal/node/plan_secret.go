package node

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
)

// PlanSecret returns a digest of one of the cluster's private keys, which is made on the host.
func (h *Hosts) PlanSecret(ctx context.Context, host string) ([]byte, error) {
	found, err := h.probe(ctx, host, "probes/plan-secret")
	if err != nil {
		return nil, err
	}
	digest, _, _ := strings.Cut(found.word("secret"), " ")
	if digest == "" {
		return nil, errors.New("/etc/kubernetes/pki has neither sa.key nor ca.key")
	}
	return hex.DecodeString(digest)
}
