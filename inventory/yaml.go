package inventory

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/textfile"
)

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// parseYAML returns the documents of a YAML or JSON file that are not empty.
func parseYAML(file, text string) ([]*value, error) {
	// The library builds its whole tree before the values can be counted, so their separators are counted first.
	separators := 0
	for _, separator := range []string{"\n", ",", "[", "{", "- "} {
		separators += strings.Count(text, separator)
	}
	if separators > maxYAMLValues {
		return nil, tooManyValues(place{file: file})
	}
	parsed, err := textfile.YAMLDocuments(text)
	if err != nil {
		return nil, yamlSyntaxError(file, text, err)
	}
	var documents []*value
	tree := yamlTree{file: file, anchors: map[*yaml.Node]anchored{}}
	for _, node := range parsed {
		document, err := tree.convert(node.Content[0])
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func tooManyValues(at place) error {
	return at.fault("use fewer nested aliases, or remove what is not about hosts",
		"more than the limit of %d YAML values once aliases are expanded", maxYAMLValues)
}

func yamlSyntaxError(file, text string, err error) error {
	if repeated, ok := errors.AsType[*textfile.RepeatedKeyError](err); ok {
		return place{file, repeated.Line}.repeated(repeated)
	}
	at, what := place{file: file}, err.Error()
	if match := yamlErrorLine.FindStringSubmatch(what); match != nil {
		at.line, _ = strconv.Atoi(match[1])
		what = match[2]
	}
	// The library's message would show an unquoted password that starts with a star.
	if match := unknownAnchor.FindStringSubmatch(what); match != nil {
		before, _, _ := strings.Cut(text, "*"+match[1])
		at.line = strings.Count(before, "\n") + 1
		what = "a value starts with * but names no anchor"
	}
	if lines := strings.Split(text, "\n"); at.line > 0 {
		// The library names the line on which the value before the tab began.
		for i := at.line - 1; i < min(at.line+1, len(lines)); i++ {
			if strings.HasPrefix(strings.TrimLeft(lines[i], " "), "\t") {
				return place{file, i + 1}.fault("indent with spaces", "not valid YAML: the line is indented with a tab")
			}
		}
	}
	return at.fault("near that line, check the indentation and put quotes around values with special characters", "not valid YAML: %s", what)
}

// yamlTree turns nodes into values. Aliases share their anchor's value, but count at full size.
type yamlTree struct {
	file    string
	anchors map[*yaml.Node]anchored
	size    int
}

type anchored struct {
	value *value
	size  int
}

func (t *yamlTree) convert(node *yaml.Node) (*value, error) {
	at := place{t.file, node.Line}
	target, known := t.anchors[node.Alias]
	t.size += 1 + target.size
	if t.size > maxYAMLValues {
		return nil, tooManyValues(at)
	}
	if node.Kind == yaml.AliasNode {
		if !known {
			return nil, at.fault("move the alias out of the value that it names", "an alias contains itself")
		}
		return target.value, nil
	}
	before := t.size
	v, err := t.build(at, node)
	if node.Anchor != "" {
		t.anchors[node] = anchored{v, t.size - before}
	}
	return v, err
}

func (t *yamlTree) build(at place, node *yaml.Node) (*value, error) {
	if node.Kind == yaml.ScalarNode {
		return yamlScalar(at, node), nil
	}
	children := make([]*value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if children[i], err = t.convert(child); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return &value{place: at, shape: list, items: children}, nil
	}
	v := &value{place: at, shape: mapping}
	for i := 0; i+1 < len(children); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			v.merge(children[i+1])
		}
	}
	for i := 0; i+1 < len(children); i += 2 {
		if key := children[i]; node.Content[i].Tag != "!!merge" {
			v.set(key.place, strings.TrimSpace(key.text), children[i+1])
		}
	}
	return v, nil
}

// merge takes in the fields of a << key. Of several maps the first wins, so it is set last.
func (v *value) merge(from *value) {
	for i := len(from.items) - 1; i >= 0; i-- {
		v.merge(from.items[i])
	}
	for _, f := range from.fields {
		v.set(f.place, f.name, f.value)
	}
}

func yamlScalar(at place, node *yaml.Node) *value {
	switch {
	case node.Tag == "!vault" || strings.HasPrefix(node.Value, vaultHeader):
		return vaultValue(at)
	case node.Tag == "!!null":
		return &value{place: at, text: node.Value}
	case node.Tag != "!unsafe" && !strings.HasPrefix(node.Tag, "!!"):
		return at.unknown("put quotes around the value", "the value starts with !, which YAML reads as a tag")
	}
	return &value{place: at, shape: scalar, text: node.Value, literal: node.Tag == "!unsafe"}
}

const vaultHeader = "$ANSIBLE_VAULT;"

func vaultValue(at place) *value {
	return at.unknown("write it in the clear; only passwords can be typed instead", "the value is encrypted with Ansible Vault")
}
