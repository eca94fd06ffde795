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
	say("Pods with no controller that may be deleted for good", scope(FindingUnmanaged, o.DeleteUnmanagedPods))
	if o.Forces() {
		sentences = append(sentences, "Add-ons take over the fields that others manage.")
	}
	say("Findings accepted", others)
	return sentences
}
