package addon

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubehop/kubehop/internal/textfile"
)

// decode reads documents as kubectl does. Where names a line of the text.
func decode(text string, where func(line int) string) (objects []*unstructured.Unstructured, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for line := 1; ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, bad(where(line), "the next `---` has text after it", "put `---` on a line of its own")
		}
		if err := checkKeys(string(document), line-1, where); err != nil {
			return nil, err
		}
		more, err := decodeDocument(document, func(within int) string { return where(line + max(within, 1) - 1) })
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
		line += bytes.Count(document, []byte("\n")) + 1 // the separator that ends a document is no part of it
	}
}

// checkKeys refuses a repeated key, of which kubectl's parser would keep only the last. Other mistakes are for that
// parser to report. linesBefore is the number of lines in the file before the text.
func checkKeys(text string, linesBefore int, where func(line int) string) error {
	_, err := textfile.YAMLDocuments(text)
	repeated, ok := errors.AsType[*textfile.RepeatedKeyError](err)
	if !ok {
		return nil
	}
	repeated.Line, repeated.First = repeated.Line+linesBefore, repeated.First+linesBefore
	if repeated.Key == "apiVersion" || repeated.Key == "kind" {
		return bad(where(repeated.Line), repeated.Complaint(),
			"if the document holds more than one object, put a line with `---` between them")
	}
	return bad(where(repeated.Line), repeated.Complaint(), textfile.RepeatedKeyFix)
}

// decodeDocument reads one YAML document, or a stream of JSON.
func decodeDocument(document []byte, where func(line int) string) (objects []*unstructured.Unstructured, err error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(document), 4096)
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			line, complaint := textfile.YAMLFault(err)
			return nil, bad(where(line), complaint, "correct the manifest; a template must be rendered first")
		}
		var fields map[string]any
		if len(raw) > 0 && utiljson.Unmarshal(raw, &fields) != nil {
			return nil, bad(where(1), "this document is no Kubernetes object", "each needs apiVersion, kind and metadata.name")
		}
		if fields == nil {
			continue // only comments
		}
		more, err := flatten(&unstructured.Unstructured{Object: fields})
		if err != nil {
			return nil, bad(where(1), err.Error(), "each object needs apiVersion, kind and metadata.name; generateName cannot be applied")
		}
		objects = append(objects, more...)
	}
}

// flatten returns the object itself, or the items of a List.
func flatten(object *unstructured.Unstructured) (objects []*unstructured.Unstructured, err error) {
	if items, listed := object.Object["items"]; listed && strings.HasSuffix(object.GetKind(), "List") && (items == nil || object.IsList()) {
		list, _ := items.([]any)
		for _, item := range list {
			fields, _ := item.(map[string]any)
			member := &unstructured.Unstructured{Object: fields}
			if fields != nil && member.GetKind() == "" && member.GetAPIVersion() == "" { // as in the API's own lists
				member.SetAPIVersion(object.GetAPIVersion())
				member.SetKind(strings.TrimSuffix(object.GetKind(), "List"))
			}
			more, err := flatten(member)
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
		}
		return objects, nil
	}
	namespace, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "namespace")
	_, namespaceIsText := namespace.(string)
	switch kind := object.GroupVersionKind(); {
	case kind.Kind == "" || kind.Version == "":
		return nil, errors.New("an object in this document lacks apiVersion or kind")
	case object.GetName() == "":
		return nil, errors.New("a " + kind.Kind + " in this document has no name")
	case namespace != nil && !namespaceIsText, len(content.IsPathSegmentName(object.GetName()))+len(content.IsPathSegmentName(object.GetNamespace())) > 0:
		return nil, errors.New("a " + kind.Kind + " in this document has a name or namespace that the API cannot take")
	}
	// What `kubectl get -o yaml` adds would tie the manifest to one moment of one cluster.
	for _, field := range []string{"resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "selfLink"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return []*unstructured.Unstructured{object}, nil
}
