package main

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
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
	*v.chosen = format(text)
	if !slices.Contains(v.allowed, *v.chosen) {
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
