package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// mostBlocks bounds the details and fixes of one finding. Its nodes and objects are always complete.
const mostBlocks = 20

// merge makes one finding of all that share an ID, a hop, a severity and what the options make of them, and puts the gravest first.
func merge(found []cluster.Finding) []cluster.Finding {
	type key struct {
		id                   string
		hop                  cluster.Version
		severity             cluster.Severity
		accepted, repairable bool
	}
	keyOf := func(f cluster.Finding) key { return key{f.ID, f.Hop, f.Severity, f.Accepted, f.Repair != ""} }
	merged := []cluster.Finding{}
	for _, alike := range cluster.Grouped(found, keyOf) {
		merged = append(merged, combine(alike))
	}
	slices.SortStableFunc(merged, func(a, b cluster.Finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Hop.Compare(b.Hop))
	})
	return merged
}

func rank(f cluster.Finding) int {
	if f.Blocks() {
		return -1
	}
	return slices.Index([]cluster.Severity{cluster.Blocker, cluster.Warning, cluster.Info}, f.Severity)
}

// combine keeps the first message. Messages that differ from it join the details, each with its own.
func combine(alike []cluster.Finding) cluster.Finding {
	merged := alike[0]
	var nodes, objects, messages, fixes, repairs []string
	details := map[string][]string{}
	for _, f := range alike {
		nodes, objects = append(nodes, f.Nodes...), append(objects, f.Objects...)
		messages, fixes, repairs = append(messages, f.Message), append(fixes, f.Fix), append(repairs, f.Repair)
		details[f.Message] = append(details[f.Message], f.Detail)
		merged.Destructive = merged.Destructive || f.Destructive // not-checked stands for checks of several groups
		merged.Remedy = cmp.Or(merged.Remedy, f.Remedy)
	}
	merged.RepairLoses = worstLoss(alike)
	messages = distinct(messages)
	blocks := details[merged.Message]
	for _, message := range messages {
		if message != merged.Message {
			blocks = append(blocks, strings.TrimSpace(message+"\n"+joinBlocks(details[message])))
		}
	}
	if len(messages) > 1 {
		merged.Message += fmt.Sprintf(" (and %d more)", len(messages)-1)
	}
	merged.Nodes, merged.Objects = sortedNames(nodes), nil
	if len(objects) > 0 {
		merged.Objects = sortedNames(objects)
	}
	merged.Message = cluster.Printable(merged.Message)
	merged.Detail, merged.Fix, merged.Repair = joinBlocks(blocks), joinBlocks(fixes), joinBlocks(repairs)
	return merged
}

func joinBlocks(blocks []string) string {
	blocks = distinct(blocks)
	if more := len(blocks) - mostBlocks; more > 0 {
		blocks = append(blocks[:mostBlocks], fmt.Sprintf("# and %d more", more))
	}
	return cluster.Printable(strings.Join(blocks, "\n"))
}

// distinct drops empty and repeated texts, and keeps the order.
func distinct(texts []string) []string {
	kept, seen := []string{}, map[string]bool{"": true}
	for _, text := range texts {
		if !seen[text] {
			kept, seen[text] = append(kept, text), true
		}
	}
	return kept
}

func sortedNames(names []string) []string {
	names = distinct(names)
	for i, name := range names {
		names[i] = strings.ReplaceAll(cluster.Printable(name), "\n", " ")
	}
	slices.Sort(names)
	return names
}
