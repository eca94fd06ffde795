package cluster

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// IsSelector tells a label selector from a name, by a character that no name holds.
func IsSelector(text string) bool { return strings.ContainsAny(text, "=!(/") }

// NodeMatcher reads a node's name or a label selector.
func NodeMatcher(text string) (func(*Node) bool, error) {
	if !IsSelector(text) {
		return func(node *Node) bool { return node.Name == text }, nil
	}
	selector, err := labels.Parse(text)
	return func(node *Node) bool { return selector.Matches(labels.Set(node.Labels)) }, err
}

// Matching returns the names of the nodes that any of the names and label selectors chooses.
// One that cannot be read chooses none.
func (o *Objects) Matching(texts ...string) map[string]bool {
	chosen := map[string]bool{}
	for _, text := range texts {
		if matches, err := NodeMatcher(text); err == nil {
			for _, node := range o.Nodes {
				if matches(node) {
					chosen[node.Name] = true
				}
			}
		}
	}
	return chosen
}
