package executor

import (
	"context"
	"fmt"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
)

// claims counts the replicas of workloads without a budget that the nodes under way take down. The plan's limits go by
// where the pods were before the hop, and every drain since has moved some.
type claims struct {
	mu     sync.Mutex
	spare  map[cluster.Workload]int // how many of each may be down at once
	byNode map[string]map[cluster.Workload]int
}

func (c *claims) reset(spare map[cluster.Workload]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spare, c.byNode = spare, map[string]map[cluster.Workload]int{}
}

// take claims all of a node's pods or none, so that two nodes never wait for each other. It returns what stands in the way.
func (c *claims) take(node string, pods []cluster.Pod) (pending string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := map[cluster.Workload]int{}
	for _, pod := range pods {
		if _, unguarded := c.spare[pod.Owner]; unguarded && !pod.Finished {
			wanted[pod.Owner]++
		}
	}
	for _, pod := range pods {
		down := wanted[pod.Owner]
		for other, taken := range c.byNode {
			if down += taken[pod.Owner]; wanted[pod.Owner] > 0 && taken[pod.Owner] > 0 && down > c.spare[pod.Owner] {
				return fmt.Sprintf("%s to be back, as %s would have no replica left", other, pod.Owner)
			}
		}
	}
	if len(wanted) > 0 {
		c.byNode[node] = wanted
	}
	return ""
}

func (c *claims) release(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byNode, node)
}

// awaitReplicas holds a cordoned node's drain back while it would take a workload's last replica from another node's.
func (r *run) awaitReplicas(ctx context.Context, step cluster.Step) error {
	return r.wait(ctx, step, r.story().Options.DrainTimeout+workloadLimit, func() (string, error) {
		pods, err := r.config.API.Evictable(ctx, step.Node)
		if err != nil {
			return "", err
		}
		return r.claims.take(step.Node, pods), r.brake.halted()
	})
}
