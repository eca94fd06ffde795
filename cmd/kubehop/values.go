package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
)

// parsedValue is a flag whose text is checked as it is read. kind stands for that text in the help.
type parsedValue[T any] struct {
	into  *T
	kind  string
	parse func(text string) (T, error)
}

func (parsedValue[T]) String() string { return "" }
func (v parsedValue[T]) Type() string { return v.kind }

func (v parsedValue[T]) Set(text string) (err error) {
	*v.into, err = v.parse(text)
	return err
}

// oneOf returns the parser of a flag that takes one of some words.
func oneOf[Word ~string](allowed ...string) func(string) (Word, error) {
	return func(text string) (Word, error) {
		if !slices.Contains(allowed, text) {
			return "", errors.New("use " + english.WordSeries(allowed, "or"))
		}
		return Word(text), nil
	}
}

// addNodes returns the nodes with those of one more --nodes. It splits a list of names at its commas; in a selector those mean "and".
func (f *optionFlags) addNodes(text string) ([]string, error) {
	if _, err := cluster.NodeMatcher(text); err != nil || strings.Trim(text, ", ") == "" {
		return nil, errors.New("use names, as w1,w2, or a label selector, as pool=gpu")
	}
	if cluster.IsSelector(text) {
		return append(f.given.Nodes, text), nil
	}
	return append(f.given.Nodes, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...), nil
}

// parseDeadline reads a time that is typed as a duration, a time of day, or in full.
func parseDeadline(text string) (at time.Time, err error) {
	now := time.Now()
	if length, err := time.ParseDuration(text); err == nil {
		at = now.Add(length)
	} else if clock, err := time.Parse("15:04", text); err == nil {
		at = time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if at.Before(now) {
			at = at.AddDate(0, 0, 1)
		}
	} else if at, err = time.Parse(time.RFC3339, text); err != nil {
		return at, errors.New("use a time of day, as 05:30, a duration, as 3h, or a full time, as 2027-01-09T05:30:00+01:00")
	}
	if !at.After(now) {
		return at, errors.New("that time has passed")
	}
	return at, nil
}

// parseAge reads a duration that may be given in days.
func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if days, fault := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); fault == nil && strings.HasSuffix(text, "d") {
		age, err = time.Duration(days)*24*time.Hour, nil
	}
	if err != nil || age <= 0 {
		return 0, errors.New("write an age such as 30d or 12h")
	}
	return age, nil
}
