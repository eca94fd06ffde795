// Package node carries out typed host operations over SSH: it is the real cluster.Hosts.
package node

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/remote"
)

// Hosts is the machines behind a pool of SSH connections.
type Hosts struct{ pool *remote.Pool }

// New returns the hosts of a pool.
func New(pool *remote.Pool) *Hosts { return &Hosts{pool} }

// Connect reaches every host and reports each result as it arrives.
func (h *Hosts) Connect(ctx context.Context, report func(host string, err error)) error {
	return h.pool.Connect(ctx, report)
}

// Dial opens a TCP connection as seen from a host.
func (h *Hosts) Dial(ctx context.Context, host, address string) (net.Conn, error) {
	return h.pool.Dial(ctx, host, address)
}

// ReadFiles returns the text of files on a host, in the order given.
func (h *Hosts) ReadFiles(ctx context.Context, host string, paths ...string) ([]string, error) {
	found, err := h.probe(ctx, host, "for path in "+shellescape.QuoteCommand(paths)+`; do put_file "$path" "$path"; done`)
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(paths))
	for i, path := range paths {
		if !found.has(path) {
			return nil, fmt.Errorf("%s has no %s", host, path)
		}
		texts[i] = found.text(path)
	}
	return texts, nil
}

func (h *Hosts) output(ctx context.Context, host, script string) (string, error) {
	var stdout bytes.Buffer
	err := h.pool.Run(ctx, host, script, &stdout)
	return stdout.String(), err
}

// Each record is one line, so that no file's text can pass for another record.
const recordFunctions = `
put() { printf '%s %s\n' "$(printf %s "$1" | tr '\n' '?')" "$(base64 | tr -d '\n')"; }
put_file() { [ ! -f "$2" ] || put "$1" <"$2"; }
`

// probe runs a script that only reads, and returns what it passed to put and put_file.
func (h *Hosts) probe(ctx context.Context, host, script string) (records, error) {
	output, err := h.output(ctx, host, recordFunctions+script+"\nexit 0\n")
	if err != nil {
		return nil, err
	}
	return parseRecords(output)
}

// records are named pieces of text from one probe.
type records map[string]string

func parseRecords(output string) (records, error) {
	found := records{}
	for line := range strings.Lines(output) {
		cut := strings.LastIndexByte(line, ' ')
		text, err := base64.StdEncoding.DecodeString(line[cut+1:])
		if cut < 0 || err != nil {
			return nil, fmt.Errorf("unexpected answer %.60q", line)
		}
		found[line[:cut]] = string(text)
	}
	return found, nil
}

func (r records) text(name string) string { return r[name] }

// word returns a record without the white space around it.
func (r records) word(name string) string { return strings.TrimSpace(r[name]) }

func (r records) has(name string) bool { _, ok := r[name]; return ok }

// under returns the records whose names start with prefix, by the rest of their names.
func (r records) under(prefix string) records {
	found := records{}
	for name, text := range r {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			found[rest] = text
		}
	}
	return found
}
