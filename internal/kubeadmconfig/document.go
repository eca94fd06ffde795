// Package kubeadmconfig knows what kubeadm will write: it reads and edits kubeadm's configuration and patches, and
// compares what they yield with the files on a node. It does no I/O.
//
// Start at Config.Compare for static pods, ParseKubelet for the kubelet, and the functions named Edits for CoreDNS and kube-proxy.
// "Stock" means what kubeadm writes when nothing is configured or patched.
package kubeadmconfig

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/textfile"
)

// edit passes the root of each YAML document to change. Comments, order and unknown keys survive.
func edit(text string, change func(root *yaml.Node) error) (string, error) {
	documents, err := textfile.YAMLDocuments(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent() // as kubeadm writes lists, so that a diff shows the change alone
	for _, document := range documents {
		if err := errors.Join(change(document.Content[0]), encoder.Encode(document)); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

// lookup follows keys down through mappings. It returns nil where the path ends early.
func lookup(node *yaml.Node, path ...string) *yaml.Node {
	if node == nil || len(path) == 0 {
		return node
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == path[0] {
			return lookup(node.Content[i+1], path[1:]...)
		}
	}
	return nil
}

// scalarAt returns the text of a key of a mapping, or nothing.
func scalarAt(node *yaml.Node, key string) string {
	if value := lookup(node, key); value != nil {
		return value.Value
	}
	return ""
}

// ensure is like lookup, but creates what is missing. The node at the end is of the given kind.
func ensure(node *yaml.Node, kind yaml.Kind, path ...string) *yaml.Node {
	want := yaml.MappingNode
	if len(path) == 0 {
		want = kind
	}
	if node.Kind == yaml.AliasNode { // other users of the anchor must not change
		*node = *node.Alias
		node.Anchor, node.Content = "", append([]*yaml.Node(nil), node.Content...)
	}
	if node.Kind != want || len(node.Content) == 0 {
		*node = yaml.Node{Kind: want, HeadComment: node.HeadComment, FootComment: node.FootComment}
	}
	if len(path) == 0 {
		return node
	}
	child := lookup(node, path[0])
	if child == nil {
		child = &yaml.Node{}
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: path[0]}, child)
	}
	return ensure(child, kind, path[1:]...)
}

// Set returns the YAML text with a scalar stored at the path.
func Set[T string | bool](text string, value T, path ...string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the configuration is empty")
	}
	return edit(text, func(root *yaml.Node) error { return ensure(root, yaml.ScalarNode, path...).Encode(value) })
}

func appendTo[T any](list *yaml.Node, value T) error {
	item := &yaml.Node{}
	list.Content = append(list.Content, item)
	return item.Encode(value)
}
