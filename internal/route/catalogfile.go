package route

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

const releaseExample = "{distribution: 2.4.0, kubernetes: v1.26.8}"

// catalogFile and releaseEntry keep their values as nodes, so that every error can name its line.
type catalogFile struct {
	Version  yaml.Node `yaml:"version"`
	Name     yaml.Node `yaml:"name"`
	Releases yaml.Node `yaml:"releases"`
}

type releaseEntry struct {
	Distribution yaml.Node `yaml:"distribution"`
	Kubernetes   yaml.Node `yaml:"kubernetes"`
	CoreDNS      yaml.Node `yaml:"coredns"`
	Etcd         yaml.Node `yaml:"etcd"`
	UpgradesTo   yaml.Node `yaml:"upgradesTo"`
}

// listed is a release with its place in the file.
type listed struct {
	release
	line      int
	edgeLines []int // of each of upgradesTo
}

func parseCatalog(path, text string) (*Catalog, error) {
	catalog, problem := decodeCatalog(text, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if problem != nil {
		if leftover := textfile.FindLeftover(text); leftover != nil {
			problem = atLine(leftover.Line, leftover.What, leftover.Fix)
		}
		problem.Where = joined(": ", path, problem.Where)
		problem.What = cluster.Printable(problem.What)
		return nil, problem
	}
	return catalog, nil
}

func atLine(line int, what, fix string) *cluster.Problem {
	return cluster.InputError(what, fix).At(fmt.Sprintf("line %d", line))
}

func decodeCatalog(text, defaultName string) (*Catalog, *cluster.Problem) {
	root, problem := onlyDocument(text)
	if problem != nil {
		return nil, problem
	}
	var file catalogFile
	if problem := decodeMapping(root, &file, "a catalog", "version", "name", "releases"); problem != nil {
		return nil, problem
	}
	if version := resolved(&file.Version); !version.IsZero() && version.Value != "1" {
		return nil, atLine(version.Line, fmt.Sprintf("catalog format version %q is not known", version.Value), "write version: 1, or use a newer kubehop")
	}
	list := resolved(&file.Releases)
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, atLine(cmp.Or(list.Line, root.Line), "the catalog lists no releases", "under releases, list entries such as - "+releaseExample)
	}
	entries := make([]listed, len(list.Content))
	for i, node := range list.Content {
		if entries[i], problem = decodeRelease(node); problem != nil {
			return nil, problem
		}
	}
	if problem := checkReleases(entries); problem != nil {
		return nil, problem
	}
	name := strings.Join(strings.Fields(cluster.Printable(resolved(&file.Name).Value)), " ")
	catalog := &Catalog{Name: cmp.Or(name, cluster.Printable(defaultName))}
	for _, entry := range entries {
		entry.source = Request{Catalog: catalog}.Source()
		catalog.releases = append(catalog.releases, entry.release)
	}
	slices.SortFunc(catalog.releases, compareReleases)
	return catalog, nil
}

func onlyDocument(text string) (root *yaml.Node, problem *cluster.Problem) {
	documents, err := textfile.YAMLDocuments(text)
	switch {
	case err != nil:
		return nil, notYAML(err)
	case len(documents) == 0:
		return nil, cluster.InputError("the catalog is empty", "under releases, list entries such as - "+releaseExample)
	case len(documents) > 1:
		return nil, atLine(documents[1].Content[0].Line, "a second YAML document begins", "keep one catalog in a file")
	}
	return documents[0].Content[0], nil
}

func notYAML(err error) *cluster.Problem {
	if repeated, ok := errors.AsType[*textfile.RepeatedKeyError](err); ok {
		what := fmt.Sprintf("mapping key %q already defined at line %d", cmp.Or(repeated.Key, "..."), repeated.First)
		return atLine(repeated.Line, what, textfile.RepeatedKeyFix)
	}
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok {
		return cluster.InputError(typed.Errors[0], "correct the YAML")
	}
	return cluster.InputError(strings.TrimPrefix(err.Error(), "yaml: "), "correct the YAML")
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// decodeMapping refuses unknown keys: a misspelt upgradesTo would otherwise allow every step.
func decodeMapping[T catalogFile | releaseEntry](node *yaml.Node, into *T, what string, keys ...string) *cluster.Problem {
	fix := "the keys of " + what + " are " + strings.Join(keys, ", ")
	node = resolved(node)
	if node.Kind != yaml.MappingNode {
		return atLine(node.Line, "this is not "+what, fix)
	}
	for _, field := range textfile.Fields(node) {
		if key := field.Key; !slices.Contains(keys, key.Value) {
			return atLine(key.Line, fmt.Sprintf("unknown key %q", key.Value), fix)
		}
	}
	if err := node.Decode(into); err != nil {
		return notYAML(err)
	}
	return nil
}

func decodeRelease(node *yaml.Node) (listed, *cluster.Problem) {
	var entry releaseEntry
	problem := decodeMapping(node, &entry, "a release", "distribution", "kubernetes", "coredns", "etcd", "upgradesTo")
	if problem != nil {
		return listed{}, problem
	}
	if entry.Kubernetes.IsZero() {
		return listed{}, atLine(node.Line, "the release names no Kubernetes version", "write it as "+releaseExample)
	}
	version := func(key string, node *yaml.Node) (string, cluster.Version) {
		text := strings.TrimSpace(resolved(node).Value)
		v := cluster.VersionOf(text)
		if v.IsZero() && !node.IsZero() && problem == nil {
			problem = atLine(node.Line, fmt.Sprintf("%s: %q is not a version", key, text), "write all three numbers, as in 2.4.0 or v1.26.8+vmware.1")
		}
		return text, v
	}
	r := listed{line: node.Line}
	_, r.Kubernetes = version("kubernetes", &entry.Kubernetes)
	r.Distribution, r.distribution = version("distribution", &entry.Distribution)
	r.coreDNS, _ = version("coredns", &entry.CoreDNS)
	r.etcd, _ = version("etcd", &entry.Etcd)
	if problem == nil && r.Kubernetes.Major() != 1 {
		return r, atLine(entry.Kubernetes.Line, fmt.Sprintf("kubernetes: %s is not a Kubernetes version", r.Kubernetes),
			"the distribution's own version belongs under distribution")
	}
	if edges := resolved(&entry.UpgradesTo); !edges.IsZero() {
		if edges.Kind != yaml.SequenceNode {
			return r, atLine(edges.Line, "upgradesTo is not a list", "write upgradesTo: [2.5.0], or [] for a release that leads nowhere")
		}
		r.upgradesTo = []cluster.Version{}
		for _, edge := range edges.Content {
			_, to := version("upgradesTo", edge)
			r.upgradesTo, r.edgeLines = append(r.upgradesTo, to), append(r.edgeLines, edge.Line)
		}
	}
	return r, problem
}
