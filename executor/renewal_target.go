package executor

import (
	"context"
	"errors"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/route"
)

// CheckTarget refuses a target that is not on offer. It needs no API, so that a mistyped version is found before a renewal of
// expired certificates has changed the cluster for it. A source that does not answer refuses nothing, as the cluster may serve it.
func (s *Session) CheckTarget(ctx context.Context, target cluster.Target, options cluster.Options) error {
	hosts, oldest := s.found.Known(), renewalOf(s.found.Known()).Kubernetes
	if oldest.IsZero() {
		return nil
	}
	request := route.Request{From: cluster.Release{Kubernetes: oldest}, Target: target, Catalog: s.catalog, Settings: options.Settings}
	for _, host := range discover.ControlPlanes(hosts) {
		if request.From.Kubernetes.Less(host.APIServer) { // a route begins at the newest API server
			request.From.Kubernetes = host.APIServer
		}
	}
	offers, err := s.found.OffersFrom(ctx, hosts, oldest, target, options)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && options.Bundle != "":
		return err
	case err != nil:
		s.events.note("the target can only be checked once the certificates are renewed: " + cluster.Reason(err))
	default:
		request.Offers = offers
	}
	err = route.CheckOffered(request)
	if problem, refused := errors.AsType[*cluster.Problem](err); refused {
		problem.State = "nothing was changed"
		problem.Fix += "; `kubehop certs renew` only renews the certificates"
	}
	return err
}
