package node

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// probe runs a script that uses probes/records. It fails if the script could not read something.
func (h *Hosts) probe(ctx context.Context, host, name string, inputs ...script.Input) (records, error) {
	output, err := h.output(ctx, host, name, inputs...)
	if err != nil {
		return nil, err
	}
	found, err := parseRecords(output)
	if found.has("fault") {
		// It may pass as a lost connection does: systemd does not answer while a host boots or shuts down.
		return nil, cluster.Lost(errors.New(cluster.Printable(found.word("fault"))))
	}
	return found, err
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

// word returns a record without the white space around it.
func (r records) word(name string) string { return strings.TrimSpace(r[name]) }

func (r records) has(name string) bool {
	_, ok := r[name]
	return ok
}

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

// files returns records whose names are paths, sorted by them.
func (r records) files() []cluster.File {
	return cluster.Map(slices.Sorted(maps.Keys(r)), func(path string) cluster.File { return cluster.File{Path: path, Text: r[path]} })
}
