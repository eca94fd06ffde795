package textfile

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// isJSON reports whether a text is one JSON object or array, or several in a row.
func isJSON(text string) bool {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return errors.Is(err, io.EOF)
		}
		if value[0] != '{' && value[0] != '[' {
			return false
		}
	}
}

// jsonDocuments builds the tree that the YAML parser would, which itself refuses some valid JSON, such as \/ and the
// escapes of emoji. The nodes have a line, and no column.
func jsonDocuments(text string) ([]*yaml.Node, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var documents, open []*yaml.Node
	for line := 1; ; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		line += strings.Count(text[start:decoder.InputOffset()], "\n")
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node := jsonNode(token)
		node.Line, node.Tag = line, node.ShortTag()
		if len(open) == 0 {
			documents = append(documents, &yaml.Node{Kind: yaml.DocumentNode, Line: line, Content: []*yaml.Node{node}})
		} else {
			parent := open[len(open)-1]
			parent.Content = append(parent.Content, node)
		}
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		}
		return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token}
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(token)}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
}
