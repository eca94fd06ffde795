package cluster

import (
	"errors"
	"strconv"
	"strings"
)

// Quota is a number of nodes, or a percentage of them.
type Quota struct {
	Value   int  `json:"value"`
	Percent bool `json:"percent,omitempty"`
}

// Of returns the quota's share of total, at least 1.
func (q Quota) Of(total int) int {
	if q.Percent {
		return max(1, total*q.Value/100)
	}
	return max(1, q.Value)
}

func ParseQuota(text string) (Quota, error) {
	text, percent := strings.CutSuffix(text, "%")
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 || percent && value > 100 {
		return Quota{}, errors.New("use a number of workers from 1, or a share from 1% to 100%")
	}
	return Quota{Value: value, Percent: percent}, nil
}

func (q Quota) String() string {
	if q.Percent {
		return strconv.Itoa(q.Value) + "%"
	}
	return strconv.Itoa(q.Value)
}
