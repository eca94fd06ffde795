package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The flags whose text is checked as it is read.

type confirmValue cluster.Confirm

func (v *confirmValue) String() string { return string(*v) }
func (*confirmValue) Type() string     { return "level" }

func (v *confirmValue) Set(text string) error {
	if !slices.Contains([]cluster.Confirm{cluster.ConfirmHop, cluster.ConfirmNode, cluster.ConfirmStep}, cluster.Confirm(text)) {
		return errors.New("use hop, node or step")
	}
	*v = confirmValue(text)
	return nil
}

type quotaValue cluster.Quota

func (*quotaValue) Type() string { return "N|N%" }

func (v *quotaValue) String() string { return cluster.Quota(*v).String() }

func (v *quotaValue) Set(text string) error {
	quota, err := cluster.ParseQuota(text)
	*v = quotaValue(quota)
	return err
}

type nodesValue []string

func (v *nodesValue) String() string { return strings.Join(*v, " ") }
func (*nodesValue) Type() string     { return "names" }

// Set splits a list of names at its commas. In a selector those mean "and".
func (v *nodesValue) Set(text string) error {
	if _, err := cluster.NodeMatcher(text); err != nil || strings.Trim(text, ", ") == "" {
		return errors.New("use names, as w1,w2, or a label selector, as pool=gpu")
	}
	if cluster.IsSelector(text) {
		*v = append(*v, text)
	} else {
		*v = append(*v, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	return nil
}

// deadlineValue is a time that is typed as a duration, a time of day, or in full.
type deadlineValue struct {
	at  time.Time
	now func() time.Time
}

func (*deadlineValue) String() string { return "" }
func (*deadlineValue) Type() string   { return "time" }

func (v *deadlineValue) Set(text string) error {
	now := v.now()
	if length, err := time.ParseDuration(text); err == nil {
		v.at = now.Add(length)
	} else if clock, err := time.Parse("15:04", text); err == nil {
		v.at = time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if v.at.Before(now) {
			v.at = v.at.AddDate(0, 0, 1)
		}
	} else if v.at, err = time.Parse(time.RFC3339, text); err != nil {
		return errors.New("use a time of day, as 05:30, a duration, as 3h, or a full time, as 2027-01-09T05:30:00+01:00")
	}
	if !v.at.After(now) {
		return errors.New("that time has passed")
	}
	return nil
}

// ageValue is a duration that may be given in days.
type ageValue struct {
	text string
	age  time.Duration
}

func (v *ageValue) String() string { return v.text }
func (*ageValue) Type() string     { return "age" }

func (v *ageValue) Set(text string) (err error) {
	v.text = text
	v.age, err = time.ParseDuration(text)
	if days, fault := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); fault == nil && strings.HasSuffix(text, "d") {
		v.age, err = time.Duration(days)*24*time.Hour, nil
	}
	if err != nil || v.age <= 0 {
		return errors.New("write an age such as 30d or 12h")
	}
	return nil
}
