package route

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func saved(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "acme.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCatalogErrorsNameTheLine(t *testing.T) {
	const head = "releases:\n- {distribution: 1.0.0, kubernetes: v1.30.1, upgradesTo: [2.0.0]}\n"
	const second = "- {distribution: 2.0.0, kubernetes: v1.31.1"
	for _, c := range []struct{ name, text, want string }{
		{"cycle", head + second + ", upgradesTo: [1.0.0]}", "line 3: upgradesTo makes a cycle: 1.0.0 -> 2.0.0 -> 1.0.0"},
		{"own cycle", head + second + ", upgradesTo: [2.0.0]}", "line 3: upgradesTo makes a cycle: 2.0.0 -> 2.0.0"},
		{"duplicate", head + second + "}\n- {distribution: v2.0.0, kubernetes: 1.31.1}", "line 4: v1.31.1 (v2.0.0) is a duplicate of the release on line 3"},
		{"dangling", head + "- distribution: 2.0.0\n  kubernetes: v1.31.1\n  upgradesTo:\n  - 3.0.0", "line 6: upgradesTo names 3.0.0"},
		{"bad Kubernetes", head + "- {distribution: 2.0.0, kubernetes: 1.30}", `line 3: kubernetes: "1.30" is not a version`},
		{"bad CoreDNS", head + second + ", coredns: [1]}", "line 3: coredns: "},
		{"swapped axes", head + "- {distribution: 1.31.1, kubernetes: 2.0.0}", "line 3: kubernetes: v2.0.0 is not a Kubernetes version"},
		{"no Kubernetes", head + "- {distribution: 2.0.0}", "line 3: the release names no Kubernetes"},
		{"no distribution", head + "- {kubernetes: 1.31.1}", "line 3: the release names no distribution"},
		{"misspelt key", head + second + ", upgradeTo: []}", `line 3: unknown key "upgradeTo"`},
		{"repeated key", head + second + ", kubernetes: v1.31.2}", "line 3: mapping key"},
		{"blank upgradesTo", head + second + ", upgradesTo: }", "line 3: upgradesTo is not a list"},
		{"not a release", head + "- 2.0.0", "line 3: this is not a release"},
		{"newer format", "version: 2\n" + head, `line 1: catalog format version "2"`},
		{"no releases", "name: Acme\nreleases: []", "line 2: the catalog lists no releases"},
		{"two documents", head + "---\n" + head, "line 4: a second YAML document"},
		{"not YAML", head + "\t- x", "line "},
		{"empty", "# nothing\n", "the catalog is empty"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := LoadCatalog(saved(t, c.text))
			expectProblem(t, err, cluster.BadInput, "acme.yaml: "+c.want, "fix: ")
		})
	}
	_, err := LoadCatalog(filepath.Join(t.TempDir(), "tkg"))
	expectProblem(t, err, cluster.BadInput, "tkg", "built-in name kfd")
}

func TestCatalogsAsPeopleWriteThem(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"saved on Windows": {"\ufeff---\r\nreleases:\r\n- {distribution: v1.0.0, kubernetes: '1.30.1'}\r\n- {distribution: v2.0.0, " +
			"kubernetes: 1.31.1}\r\n---\r\n", "v1.31.1 (v2.0.0)"},
		"merge keys": {"releases:\n- &a {distribution: &d 1.0.0, kubernetes: 1.30.1, upgradesTo: [*d]}\n- {<<: *a, kubernetes: 1.31.1}",
			"v1.31.1 (1.0.0)"},
		"Kubernetes alone": {"releases:\n- kubernetes: 1.31.1\n- kubernetes: 1.30.1", "v1.31.1"},
	} {
		t.Run(name, func(t *testing.T) {
			catalog, err := LoadCatalog(saved(t, c.text))
			if err != nil || catalog.Name != "acme" {
				t.Fatal(catalog, err)
			}
			hops, err := Between(Request{From: cluster.Release{Kubernetes: ver("1.30.1")}, Target: to("latest"), Catalog: catalog})
			expectRoute(t, hops, err, c.want)
		})
	}
}

// BenchmarkCatalogOf5000 reads the file and finds the path from its first release to its last.
func BenchmarkCatalogOf5000(b *testing.B) {
	const size = 5000
	for name, entry := range map[string]func(i int) string{
		"20 minors": func(i int) string { return fmt.Sprintf("kubernetes: 1.%d.%d", 19+i/250, i%250) },
		"2 minors":  func(i int) string { return fmt.Sprintf("kubernetes: 1.%d.%d", 19+i/2500, i%2500) },
		"CoreDNS on every tenth": func(i int) string {
			return fmt.Sprintf("kubernetes: 1.%d.%d", 19+i/250, i%250) +
				strings.Repeat(fmt.Sprintf(", coredns: 1.%d.0", i*7%499), max(0, i%10-8)*min(1, size-1-i))
		},
		"one chain": func(i int) string {
			return fmt.Sprintf("kubernetes: 1.%d.0, upgradesTo: [%s]", 19+i/2500, strings.Repeat(fmt.Sprintf("1.0.%d", i+1), min(1, size-1-i)))
		},
	} {
		lines := []string{"releases:"}
		for i := range size {
			lines = append(lines, fmt.Sprintf("- {distribution: 1.0.%d, %s}", i, entry(i)))
		}
		path := saved(b, strings.Join(lines, "\n"))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				catalog, err := LoadCatalog(path)
				if err != nil {
					b.Fatal(err)
				}
				hops, err := Between(Request{From: catalog.releases[0].Release, Target: to("latest"), Catalog: catalog})
				if err != nil || hops[len(hops)-1].Distribution != "1.0.4999" {
					b.Fatal(err)
				}
			}
		})
	}
}
