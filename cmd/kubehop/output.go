package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
)

// format is the value of -o.
type format string

const (
	textFormat     format = "text"
	jsonFormat     format = "json"
	markdownFormat format = "markdown"
	htmlFormat     format = "html"
)

// register adds -o, which takes text, json and whatever more the command can write.
func (f *format) register(command *cobra.Command, more ...format) {
	*f = textFormat
	value := formatValue{f, append([]format{textFormat, jsonFormat}, more...)}
	command.Flags().VarP(value, "output", "o", value.choices())
}

type formatValue struct {
	chosen  *format
	allowed []format
}

func (v formatValue) String() string { return string(*v.chosen) }
func (formatValue) Type() string     { return "format" }

func (v formatValue) Set(text string) error {
	if *v.chosen = format(text); !slices.Contains(v.allowed, *v.chosen) {
		return errors.New("use " + v.choices())
	}
	return nil
}

func (v formatValue) choices() string {
	var names []string
	for _, allowed := range v.allowed {
		names = append(names, string(allowed))
	}
	return english.WordSeries(names, "or")
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// orEmpty keeps a list from being written as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// writeTable aligns rows under a header, which may be nil. Each cell stays on its line, whatever it holds.
func writeTable(w io.Writer, indent string, header []string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(cluster.Printable(cell), "\n", " ")
		}
		if len(cells) > 0 {
			fmt.Fprintln(table, indent+strings.Join(cells, "\t"))
		}
	}
	_ = table.Flush() // checkedOutput reports a write that fails
}

// writeIndented writes text with every line indented.
func writeIndented(w io.Writer, indent, text string) {
	for line := range strings.Lines(cluster.Printable(text)) {
		fmt.Fprintln(w, strings.TrimRight(indent+line, " \n"))
	}
}
