package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/cluster"
)

// reader keeps the first mistake in a file. Values are read as they were typed, so 1.30 stays "1.30" and `on` a word.
type reader struct {
	file, dir string
	lines     []string
	err       error
}

func (r *reader) fail(line int, what, fix string) {
	where := r.file
	if line > 0 {
		where = fmt.Sprintf("%s:%d", r.file, line)
	}
	r.err = cmp.Or[error](r.err, &cluster.Problem{Outcome: cluster.BadInput, Where: where, What: cluster.Printable(what), Fix: fix})
}

// section is a mapping in the file. One that is absent has no values.
type section struct {
	*reader
	name   string
	node   *yaml.Node
	values map[string]yaml.Node
}

func (r *reader) section(name string, node *yaml.Node) section {
	s := section{reader: r, name: name, node: cmp.Or(node, &yaml.Node{})}
	if node == nil {
		return s
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node.Line, name+" must hold `key: value` lines", "see the example in docs/configuration.md")
		return s
	}
	for i := 0; i < len(node.Content); i += 2 {
		if key := node.Content[i]; s.keyNode(key.Value) != key {
			r.fail(key.Line, fmt.Sprintf("this key is on line %d already", s.keyNode(key.Value).Line), "keep one of them; each entry of a list begins with `- `")
		}
	}
	if node.Decode(&s.values) != nil {
		r.fail(node.Line, name+" has a key that is not a word", "quote a value that holds braces or brackets")
	}
	return s
}

// keyNode returns nil for a key that is absent, or merged in from an anchor.
func (s section) keyNode(key string) *yaml.Node {
	for i := 0; i < len(s.node.Content); i += 2 {
		if s.node.Content[i].Value == key {
			return s.node.Content[i]
		}
	}
	return nil
}

// reject reports a mistake at the key's line, or at the section's if the key is missing.
func (s section) reject(key, what, fix string) {
	s.fail(cmp.Or(s.keyNode(key), s.node).Line, what, fix)
}

// allow rejects all other keys. It names only a plain word outside the hooks, where it may be a piece of a command.
func (s section) allow(keys ...string) {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if slices.Contains(keys, key) {
			continue
		}
		what := "unknown key"
		if matches(`[a-zA-Z_-]+`, key) && !slices.Contains(keys, "run") {
			what += " " + key
		}
		s.reject(key, what+" in "+s.name, "the keys there are "+strings.Join(keys, ", "))
	}
}

// value returns nil for a key that is absent or empty.
func (s section) value(key string) *yaml.Node {
	node := s.values[key]
	return resolved(&node)
}

func resolved(node *yaml.Node) *yaml.Node {
	if node = cmp.Or(node.Alias, node); node.IsZero() || node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

func (s section) text(key string) string { return strings.TrimSpace(s.scalar(key, s.value(key))) }

func (s section) scalar(key string, node *yaml.Node) string {
	switch {
	case node == nil:
		return ""
	case node.Kind != yaml.ScalarNode:
		s.reject(key, s.name+"."+key+" must be text", "put it in quotes if it begins with a bracket or a brace")
	case s.beginsWithTag(node):
		s.reject(key, s.name+"."+key+" begins with `!`, which YAML would drop", "put it in quotes")
	}
	return node.Value
}

// beginsWithTag looks at the file itself, as the parser leaves no trace of the lone `!` that negates a command.
func (r *reader) beginsWithTag(node *yaml.Node) bool {
	line := []rune(r.lines[min(node.Line, len(r.lines))-1])
	rest := string(line[min(node.Column-1, len(line)):])
	return strings.HasPrefix(rest, "!") && !strings.HasPrefix(rest, "!!str ")
}

// oneOf reads a word from a fixed set. Without a fallback, the key is required.
func oneOf[Word ~string](s section, key string, fallback Word, words ...Word) Word {
	word := cmp.Or(Word(s.text(key)), fallback)
	if !slices.Contains(words, word) {
		names := make([]string, len(words))
		for i := range words {
			names[i] = string(words[i])
		}
		s.reject(key, s.name+"."+key+" is missing or unknown", "use one of "+strings.Join(names, ", "))
	}
	return word
}
