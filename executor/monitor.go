package executor

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
)

// watchHealth reports each change in how many API servers and etcd members answer, until stop is called.
// It is for the operator's eyes only: steps ask for themselves.
func (r *run) watchHealth(ctx context.Context) (stop func()) {
	if r.config.HealthInterval == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		var last cluster.Health
		for err := error(nil); err == nil; err = (cluster.WallClock{}).Sleep(ctx, r.config.HealthInterval) {
			if health := r.health(ctx, last); health != last && ctx.Err() == nil {
				last = health
				r.events.emit(cluster.Event{Type: cluster.HealthSeen, Health: &health, Message: fmt.Sprintf(
					"%d of %d API servers and %d of %d etcd members answer", health.APIServersUp, health.APIServers, health.EtcdUp, health.EtcdMembers)})
			}
		}
	})
	return func() { cancel(); watcher.Wait() }
}

func (r *run) health(ctx context.Context, last cluster.Health) cluster.Health {
	var up atomic.Int32
	hosts := discover.ControlPlanes(r.found.Known())
	discover.ForEach(hosts, func(_ int, host *cluster.Host) {
		if _, err := r.config.API.ServerVersion(ctx, host.Name); err == nil {
			up.Add(1)
		}
	})
	members := r.config.Etcd.Status(ctx).Members
	return cluster.Health{
		APIServersUp: int(up.Load()), APIServers: max(len(hosts), last.APIServers), EtcdMembers: max(len(members), last.EtcdMembers),
		EtcdUp: len(cluster.Filter(members, func(member cluster.EtcdMember) bool { return member.Fault == "" })),
	}
}
