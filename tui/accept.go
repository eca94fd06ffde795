package tui

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// offerToAccept asks plainly, as accepting some findings is consent to a loss.
func (s *findingsScreen) offerToAccept(f cluster.Finding) {
	question, loss := "Accept this risk, and go on in spite of it?", ""
	accepted := []string{f.ID}
	switch f.ID {
	case cluster.FindingEmptyDir:
		question = "Delete these pods' local data when their nodes are drained?"
		loss = "Data in emptyDir volumes is lost for good: that of the pods below, and of any other such pod that a drain meets."
	case cluster.FindingUnmanaged:
		question = "Delete these pods for good when their nodes are drained?"
		loss = "Nothing recreates a pod that has no controller: neither those below, nor any other such pod that a drain meets."
	case cluster.FindingNoBackup:
		question, loss = "Go on without a backup?", "If a hop goes wrong, there will be no way back."
	case cluster.FindingUnencryptedBackup:
		question = "Store the backups unencrypted?"
		loss = "Whoever can read the state directory, or a copy of it, can then read the cluster's Secrets."
	case cluster.FindingReplicas:
		question, loss, accepted = "Accept an outage of these workloads?", outageOfReplicas, namedBy(f.ID, s.findings())
	default:
		accepted = namedBy(f.ID, s.findings())
	}
	s.decide(f.ID, loss, question, "accept", cluster.Answer{Ignore: accepted})
}

const outageOfReplicas = "Pods of these workloads are evicted even if no replacement becomes ready. " +
	"At every hop, a workload may then have no ready pod until the node is back."

// offerToEvict asks for that consent after a drain has waited in vain.
func (w *wizard) offerToEvict(workloads []string, answer reply) {
	accepted := cluster.Map(workloads, func(workload string) string { return cluster.FindingReplicas + ":" + workload })
	consent := cluster.Answer{Choice: cluster.Retry, Ignore: accepted}
	body := func(width int) []string {
		return paragraphs(w.marked(w.warn, "!", outageOfReplicas, width), indent("  ", wrap(w.bold, strings.Join(workloads, "\n"), width-2)))
	}
	w.push(w.newDecision(body, "Accept an outage of "+cluster.ListUpTo(workloads, 3)+"?",
		bind("y", "accept", func() { answer(consent) }), bind("n esc", "back", w.back)))
}

// namedBy limits an acceptance to the objects or nodes on the screen, so that it covers nothing that turns up later.
func namedBy(id string, findings []cluster.Finding) (accepted []string) {
	for _, f := range findings {
		if f.ID != id || !f.Blocks() {
			continue
		}
		names := f.Objects
		if len(names) == 0 {
			names = f.Nodes
		}
		if len(names) == 0 {
			return []string{id}
		}
		for _, name := range names {
			accepted = append(accepted, id+":"+name)
		}
	}
	return accepted
}

func (s *findingsScreen) offerRepair(f cluster.Finding) {
	var losses []string
	for _, other := range s.findings() {
		if other.ID == f.ID && other.Repair != "" && !other.RepairIsLossless() && !slices.Contains(losses, other.RepairLoses) {
			losses = append(losses, other.RepairLoses)
		}
	}
	question := "Add this repair to the " + s.procedure() + "? It runs only after you confirm."
	s.decide(f.ID, strings.Join(losses, " "), question, "add the repair", cluster.Answer{Fix: []string{f.ID}})
}

// mostNames keeps a question about thousands of nodes quick to draw. Opening the finding shows them all.
const mostNames = 200

// decide shows every finding with the ID, as the answer covers them all.
func (s *findingsScreen) decide(id, loss, question, verb string, answer cluster.Answer) {
	body := func(width int) []string {
		var blocks [][]string
		if loss != "" {
			blocks = append(blocks, s.marked(s.warn, "!", loss, width))
		}
		for _, f := range s.findings() {
			if f.ID == id {
				f.RepairLoses = "" // it is said above, where it is the question
				if len(answer.Fix) > 0 && f.Repair != "" {
					f.Fix = "" // how to do it by hand would push the repair down the screen
				}
				blocks = append(blocks, s.describeFinding(f, mostNames, width))
			}
		}
		return paragraphs(blocks...)
	}
	s.push(s.newDecision(body, question, bind("y", verb, func() { s.back(); s.recheck(answer) }), bind("n esc", "no", s.back)))
}
