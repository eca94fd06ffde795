// Package node is the real cluster.Hosts: it runs the scripts of package script over SSH, and reads their answers.
//
// Start with Inspect, which says what a host is, and with job.go, where a step runs detached from its connection.
// Survey adds what the checks need, and Offers the releases that a host can get. Both only read, by way of records.go.
package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/kubehop/kubehop/internal/script"
)

// Pool runs scripts as root. The real one is a *remote.Pool.
type Pool interface {
	Connect(ctx context.Context, report func(host string, err error)) error
	Dial(ctx context.Context, host, address string) (net.Conn, error)
	Run(ctx context.Context, host, script string, stdout io.Writer) error
	Send(ctx context.Context, host, script string, size int64, input io.Reader) error
}

// Hosts is the machines behind a pool of SSH connections. Its Connect and Dial are the pool's own.
type Hosts struct{ Pool }

func New(pool Pool) *Hosts { return &Hosts{pool} }

// ReadFiles returns the text of files on a host, in the order given.
func (h *Hosts) ReadFiles(ctx context.Context, host string, paths ...string) ([]string, error) {
	found, err := h.probe(ctx, host, "probes/read-files", script.Args(paths...))
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(paths))
	for i, path := range paths {
		if !found.has(path) {
			return nil, fmt.Errorf("%s has no %s", host, path)
		}
		texts[i] = found[path]
	}
	return texts, nil
}

// output runs one of the scripts, and returns what it printed.
func (h *Hosts) output(ctx context.Context, host, name string, inputs ...script.Input) (string, error) {
	text, err := script.Render(name, inputs...)
	if err != nil {
		return "", err
	}
	return h.run(ctx, host, text)
}

func (h *Hosts) run(ctx context.Context, host, text string) (string, error) {
	var stdout strings.Builder
	err := h.Run(ctx, host, text, &stdout)
	return stdout.String(), err
}
