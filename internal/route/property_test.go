package route

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubehop/kubehop/internal/cluster"
)

// model is a release in plain numbers. The rules are stated on it a second time, and searched by brute force.
type model struct {
	minor, patch, build, distribution, coreDNS int
	upgradesTo                                 []int // nil for no limit
}

func (m model) kubernetes() int { return m.minor*100 + m.patch*10 + m.build }
func (m model) age() int        { return m.kubernetes()*10 + m.distribution }

func (m model) release() cluster.Release {
	// Patches 8 to 10 and builds 9 and 10 order differently as text.
	return cluster.Release{
		Kubernetes: ver(fmt.Sprintf("1.%d.%d+acme.%d", 25+m.minor, 8+m.patch, 9+m.build)), Distribution: fmt.Sprintf("2.%d.0", 8+m.distribution),
	}
}

func (m model) allows(next model, coreDNS int) bool {
	return next.kubernetes() >= m.kubernetes() && next.minor <= m.minor+1 && next.distribution >= m.distribution && next.age() != m.age() &&
		(m.upgradesTo == nil || slices.Contains(m.upgradesTo, next.distribution)) && (next.coreDNS == 0 || next.coreDNS >= coreDNS)
}

// everyPath returns each legal path from a release, as the ages of its hops.
func everyPath(all []model, from model, coreDNS int) [][]int {
	paths := [][]int{{}}
	for _, next := range all {
		if from.allows(next, coreDNS) {
			for _, rest := range everyPath(all, next, max(coreDNS, next.coreDNS)) {
				paths = append(paths, append([]int{next.age()}, rest...))
			}
		}
	}
	return paths
}

func drawCatalog(t *rapid.T) ([]model, *Catalog) {
	all := rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) model {
		draw := func(name string, most int) int { return rapid.IntRange(0, most).Draw(t, name) }
		return model{
			minor: draw("minor", 3), patch: draw("patch", 2), build: draw("build", 1),
			distribution: draw("distribution", 3), coreDNS: draw("coredns", 1) * draw("version", 3),
		}
	}), 4, 12, model.age).Draw(t, "releases")
	text := "releases:\n"
	for i, m := range all {
		text += fmt.Sprintf("- kubernetes: %s\n  distribution: %s\n", m.release().Kubernetes, m.release().Distribution)
		if m.coreDNS > 0 {
			text += fmt.Sprintf("  coredns: v1.%d.1_acme.1\n", 8+m.coreDNS)
		}
		if rapid.IntRange(0, 3).Draw(t, "limited") == 3 {
			all[i].upgradesTo = []int{}
			var names []string
			for _, other := range all {
				if other.age() != m.age() && other.distribution >= m.distribution && rapid.Bool().Draw(t, "listed") {
					all[i].upgradesTo, names = append(all[i].upgradesTo, other.distribution), append(names, other.release().Distribution)
				}
			}
			text += "  upgradesTo: [" + strings.Join(names, ", ") + "]\n"
		}
	}
	catalog, err := parseCatalog("drawn", text)
	if err != nil {
		t.Fatal(err)
	}
	return all, catalog
}

func TestEveryPathObeysTheRulesAndNoneIsShorter(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		all, catalog := drawCatalog(t)
		ages := map[cluster.Release]int{}
		for _, m := range all {
			ages[m.release()] = m.age()
		}
		for _, from := range all {
			paths := everyPath(all, from, from.coreDNS)
			slices.SortFunc(paths, func(a, b []int) int {
				if len(a) != len(b) {
					return len(a) - len(b)
				}
				return slices.Compare(b, a)
			})
			for _, goal := range all {
				best := slices.IndexFunc(paths, func(path []int) bool { return append([]int{from.age()}, path...)[len(path)] == goal.age() })
				target := cluster.Target{Kubernetes: goal.release().Kubernetes.String(), Distribution: goal.release().Distribution}
				hops, err := Between(Request{From: from.release(), Target: target, Catalog: catalog})
				var got []int
				for _, hop := range hops {
					got = append(got, ages[hop.Release])
				}
				switch {
				case best >= 0 && (err != nil || !slices.Equal(got, paths[best])):
					t.Fatalf("from %s to %s: got %v, %v; want %v", from.release(), goal.release(), got, err, paths[best])
				case best < 0 && (cluster.OutcomeOf(err) != cluster.Refused || strings.Contains(err.Error(), "pinned")):
					t.Fatalf("from %s to %s there is no path: got %v, %v", from.release(), goal.release(), got, err)
				case best < 0 && strings.Contains(err.Error(), "nearest target") != (len(paths) > 1):
					t.Fatalf("with %d paths open, the refusal is: %v", len(paths)-1, err)
				}
			}
		}
	})
}
