package main

import (
	"encoding/json"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/present"
)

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
	allowed := append([]string{textFormat, jsonFormat}, more...)
	flag := command.Flags().VarPF(parsedValue[format]{f, "format", oneOf[format](allowed...)}, "output", "o", english.WordSeries(allowed, "or"))
	flag.DefValue = textFormat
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
