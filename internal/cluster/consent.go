package cluster

import (
	"slices"
	"strings"
)

// Consents says, in a sentence each, what the operator has allowed that kubehop would otherwise refuse. The findings of
// one hop cannot tell that: a consent also holds for pods that turn up later.
func (o Options) Consents() (sentences []string) {
	say := func(sentence string, names []string) {
		if len(names) > 0 {
			sentences = append(sentences, Printable(sentence+": "+strings.Join(names, ", ")+"."))
		}
	}
	others := slices.Clone(o.Ignore)
	scope := func(id string, all bool) (names []string) {
		for _, entry := range o.Ignore {
			if name, found := strings.CutPrefix(entry, id+":"); found {
				names = append(names, name)
			}
		}
		others = slices.DeleteFunc(others, func(entry string) bool { return entry == id || strings.HasPrefix(entry, id+":") })
		if all || slices.Contains(o.Ignore, id) {
			return []string{"any"}
		}
		return names
	}
	say("Pods deleted in spite of their budget", o.DeletePastBudget)
	say("Workloads that may lose every replica", scope(FindingReplicas, false))
	say("Pods that may lose their emptyDir data", scope(FindingEmptyDir, o.DeleteEmptyDirData))
	say("Pods with no controller that may be lost", scope(FindingUnmanaged, o.DeleteUnmanagedPods))
	if o.Forces() {
		sentences = append(sentences, "Add-ons take over the fields that others manage.")
	}
	say("Findings accepted", byFinding(others))
	return sentences
}

// byFinding writes entries of --ignore as "ID", or as "ID (OBJECTS)" where they are limited to some.
func byFinding(entries []string) (texts []string) {
	for id, same := range Grouped(entries, func(entry string) string { id, _, _ := strings.Cut(entry, ":"); return id }) {
		if slices.Contains(same, id) {
			texts = append(texts, id)
			continue
		}
		for i := range same {
			same[i] = strings.TrimPrefix(same[i], id+":")
		}
		texts = append(texts, id+" ("+List(same)+")")
	}
	return texts
}
