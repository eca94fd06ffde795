package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Client is one process's connection to the cluster.
type Client struct {
	cluster *Cluster
	fault   Fault
}

// Op is an operation, at the moment before it takes effect or just after.
type Op struct {
	Name  string // the method of cluster.Hosts, API or Etcd
	Node  string // the host or node, if it has one
	Step  cluster.StepKind
	After bool
}

// Fault is called before and after every operation. An error before it prevents it; one after it hides its result.
// It may use the cluster's own faults, such as CutPower.
type Fault func(Op) error

// Connect returns a client. The fault may be nil.
func (c *Cluster) Connect(fault Fault) *Client {
	if fault == nil {
		fault = func(Op) error { return nil }
	}
	return &Client{c, fault}
}

func (c *Client) Cluster() *Cluster { return c.cluster }

func (c *Client) Hosts() cluster.Hosts { return hosts{c} }

func (c *Client) API() cluster.API { return api{c} }

func (c *Client) Etcd() cluster.Etcd { return etcd{c} }

func (c *Client) do(ctx context.Context, op Op, effect func() error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := c.fault(op); err != nil {
		return err
	}
	c.cluster.at(func() { err = c.cluster.kept(op, effect) })
	op.After = true
	if hidden := c.fault(op); hidden != nil {
		return hidden
	}
	return err
}

func (n *node) answers() bool { return !n.off && !n.unreachable }

// onHost is an operation over SSH.
func (c *Client) onHost(ctx context.Context, op Op, effect func(*node)) error {
	return c.do(ctx, op, func() error {
		n := c.cluster.byName[op.Node]
		if n == nil || !n.answers() {
			return cluster.Lost(fmt.Errorf("%s: no route to host", op.Node))
		}
		effect(n)
		return nil
	})
}

// onAPI is an operation on any API server that can be reached.
func (c *Client) onAPI(ctx context.Context, op Op, effect func() error) error {
	return c.do(ctx, op, func() error {
		if !slices.ContainsFunc(c.cluster.controlPlanes(), func(n *node) bool { return n.answers() && c.cluster.serves(n) }) {
			return cluster.Lost(errRefused)
		}
		return effect()
	})
}

// onNode is an API operation on a Node.
func (c *Client) onNode(ctx context.Context, op Op, effect func(*node)) error {
	return c.onAPI(ctx, op, func() error {
		n := c.cluster.byName[op.Node]
		if n == nil {
			return cluster.ErrGone
		}
		effect(n)
		return nil
	})
}

var errRefused = errors.New("connection refused")
