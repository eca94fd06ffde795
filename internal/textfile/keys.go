package textfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// RepeatedKeyFix is the advice that goes with a RepeatedKeyError.
const RepeatedKeyFix = "keep one of them; if they are meant for two entries of a list, begin each entry with `- `"

// RepeatedKeyError is a key that one mapping has twice. Most parsers would keep the last value and drop the first.
type RepeatedKeyError struct {
	Line, First int
	// Key is empty if it may be no key at all, but a piece of a password or command that lacks its quotes.
	Key string
}

func (e *RepeatedKeyError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Complaint()) }

// Complaint words the error for a message that begins with its line.
func (e *RepeatedKeyError) Complaint() string {
	complaint := fmt.Sprintf("this key is on line %d already", e.First)
	if e.Key != "" {
		complaint += ": " + e.Key
	}
	return complaint
}

var plainKey = regexp.MustCompile(`^[\w./<-]{1,63}$`)

// checkKeys returns the first repeated key of a tree.
func checkKeys(node *yaml.Node) error {
	lines := map[string]int{}
	for i, child := range node.Content {
		if key := cmp.Or(child.Alias, child); node.Kind == yaml.MappingNode && i%2 == 0 && key.Kind == yaml.ScalarNode {
			if first, seen := lines[key.Value]; seen {
				repeated := &RepeatedKeyError{Line: child.Line, First: first}
				if plainKey.MatchString(key.Value) && node.Content[i+1].Tag != "!!null" {
					repeated.Key = key.Value
				}
				return repeated
			}
			lines[key.Value] = child.Line
		}
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

type Field struct{ Key, Value *yaml.Node }

// Fields returns a mapping's own fields, and then those that << merges in. Of two with one key, the first counts.
// Node.Decode would do the same, but compares each key with every other, which takes minutes on a wrong file.
func Fields(mapping *yaml.Node) (fields []Field) {
	visited := map[*yaml.Node]bool{}
	var visit func(*yaml.Node)
	visit = func(mapping *yaml.Node) {
		visited[mapping] = true
		var merged []*yaml.Node
		for pair := range slices.Chunk(mapping.Content, 2) {
			if sources, ok := mergeSources(pair[0], pair[1]); ok {
				merged = sources
			} else {
				fields = append(fields, Field{pair[0], pair[1]})
			}
		}
		for _, source := range merged {
			if !visited[source] {
				visit(source)
			}
		}
	}
	visit(mapping)
	return fields
}

// mergeSources returns the mappings behind a << key. With any other value it is an ordinary key.
func mergeSources(key, value *yaml.Node) (sources []*yaml.Node, ok bool) {
	if key.Tag != "!!merge" {
		return nil, false
	}
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		if item = cmp.Or(item.Alias, item); item.Kind != yaml.MappingNode {
			return nil, false
		}
		sources = append(sources, item)
	}
	return sources, true
}
