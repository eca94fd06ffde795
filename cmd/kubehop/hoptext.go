package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/kubehop/kubehop/internal/cluster"
)

// writeHop says why a hop exists and what it moves.
func writeHop(w io.Writer, number int, hop cluster.Hop) {
	writeIndented(w, "", fmt.Sprintf("Hop %d: %s -> %s", number, hop.From, hop.Release))
	var rows [][]string
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, []string{label, text})
		}
	}
	add("why", hop.Reason)
	add("source", hop.Source)
	add("end of life", hop.EndOfLife)
	for _, move := range hop.Moves {
		if move.From == move.To && move.To != "" {
			add(move.Component, move.From+", unchanged")
		} else {
			add(move.Component, cmp.Or(move.From, "?")+" -> "+cmp.Or(move.To, "whatever the target kubeadm installs"))
		}
	}
	for _, note := range hop.Notes {
		add("note", note)
	}
	writeTable(w, "  ", nil, rows)
}
