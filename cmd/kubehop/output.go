package main

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/present"
)

// format is the value of -o.
type format string

const (
	textFormat     = "text"
	jsonFormat     = "json"
	markdownFormat = "markdown"
	htmlFormat     = "html"
)

// register adds -o, which takes text, json and whatever more the command can write.
func (f *format) register(command *cobra.Command, more ...string) {
	*f = textFormat
	value := formatValue{f, append([]string{textFormat, jsonFormat}, more...)}
	command.Flags().VarP(value, "output", "o", english.WordSeries(value.allowed, "or"))
}

type formatValue struct {
	chosen  *format
	allowed []string
}

func (v formatValue) String() string { return string(*v.chosen) }
func (formatValue) Type() string     { return "format" }

func (v formatValue) Set(text string) error {
	*v.chosen = format(text)
	if !slices.Contains(v.allowed, text) {
		return errors.New("use " + english.WordSeries(v.allowed, "or"))
	}
	return nil
}

// write gives scripts a value as JSON, and people a document.
func write[T any](w io.Writer, output format, value T, document *present.Document) error {
	switch output {
	case jsonFormat:
		return writeJSON(w, value)
	case markdownFormat:
		return document.WriteMarkdown(w)
	case htmlFormat:
		return document.WriteHTML(w)
	}
	return document.WriteText(w)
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
