package textfile

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAMLDocuments returns the documents of a YAML or JSON text that are not empty. Each holds its root as its one child.
// A key that a mapping has twice is a *RepeatedKeyError.
func YAMLDocuments(text string) ([]*yaml.Node, error) {
	parse := yamlDocuments
	if isJSON(text) {
		parse = jsonDocuments
	}
	documents, err := parse(text)
	for _, document := range documents {
		if err := checkKeys(document); err != nil {
			return nil, err
		}
	}
	return documents, err
}

func yamlDocuments(text string) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case document.Content[0].ShortTag() != "!!null":
			documents = append(documents, &document)
		}
	}
}

// YAMLFault returns the line, or 0, and the complaint in a YAML parser's error. A complaint that quotes the text is
// replaced, as the text may be a password.
func YAMLFault(err error) (line int, complaint string) {
	if repeated, ok := errors.AsType[*RepeatedKeyError](err); ok {
		return repeated.Line, repeated.Complaint()
	}
	complaint = "it is not valid YAML"
	match := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(err.Error())
	if match == nil {
		return 0, complaint
	}
	if regexp.MustCompile(`^([a-zA-Z <>-]|'.')+$`).MatchString(match[2]) {
		complaint += ": " + match[2]
	}
	line, _ = strconv.Atoi(match[1])
	return line, complaint
}
