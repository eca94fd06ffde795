package route

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

//go:embed data/kfd.yaml
var kfdYAML string

var builtInKFD = sync.OnceValue(func() *Catalog {
	catalog, err := parseCatalog("kfd", kfdYAML)
	if err != nil {
		panic(err) // the file is part of the program
	}
	return catalog
})

const maxCatalogBytes = 16 << 20

type Catalog struct {
	Name     string
	releases []release // oldest first
}

// release is a point that a path can visit.
type release struct {
	cluster.Release
	distribution cluster.Version
	// coreDNS and etcd are image tags, and are empty where the release's source names none.
	coreDNS, etcd string
	// upgradesTo is nil where any distribution version may follow.
	upgradesTo []cluster.Version
	source     string
	// caveat is set where nothing shows that the release exists.
	caveat string
}

func compareReleases(a, b release) int {
	return cmp.Or(a.Kubernetes.Compare(b.Kubernetes), a.distribution.Compare(b.distribution))
}

// LoadCatalog reads a catalog file, or the built-in catalog "kfd".
func LoadCatalog(nameOrPath string) (*Catalog, error) {
	if strings.EqualFold(nameOrPath, "kfd") {
		return builtInKFD(), nil
	}
	text, err := textfile.Read(nameOrPath, maxCatalogBytes)
	if err != nil {
		problem := cluster.InputError("cannot read the catalog: "+err.Error(), "")
		if errors.Is(err, fs.ErrNotExist) {
			problem.Fix = "give --catalog the path of a catalog file, or the built-in name kfd"
		}
		problem.Err = err
		return nil, problem
	}
	return parseCatalog(nameOrPath, text)
}

// find returns the releases that match on both axes, oldest first.
func (c *Catalog) find(kubernetes, distribution selector) []release {
	return cluster.Filter(c.releases, func(r release) bool { return kubernetes.matches(r.Kubernetes) && distribution.matches(r.distribution) })
}

// restricts reports whether any release limits what may follow it.
func (c *Catalog) restricts() bool {
	return slices.ContainsFunc(c.releases, func(r release) bool { return r.upgradesTo != nil })
}

// asDistribution explains that a version typed for Kubernetes is one of the distribution's, if it is.
func (c *Catalog) asDistribution(typed selector, flag string) string {
	found := c.find(selector{}, typed)
	if len(found) == 0 || !typed.typed() || typed.latest {
		return ""
	}
	return fmt.Sprintf("%s looks like a %s version, which ships Kubernetes %s: for that, use %s %s",
		typed.text, c.Name, cluster.List(kubernetesOf(found)), flag, typed.text)
}

// asKubernetes explains that a version typed for the distribution is one of Kubernetes', if it is.
func (c *Catalog) asKubernetes(typed selector, flag string) string {
	found := c.find(typed, selector{})
	if len(found) == 0 || !typed.typed() || typed.latest {
		return ""
	}
	return fmt.Sprintf("%s looks like a Kubernetes version, not a %s version: for that, use %s %s", typed.text, c.Name, flag, typed.text)
}

func kubernetesOf(releases []release) []string {
	return slices.Compact(cluster.Map(releases, func(r release) string { return r.Kubernetes.String() }))
}

func namesOf(releases []release) []string { return cluster.Map(releases, release.String) }

// sameOnBothAxes reports whether a version means the same releases, whichever axis it is read on.
func (c *Catalog) sameOnBothAxes(typed selector) bool {
	return slices.Equal(namesOf(c.find(typed, selector{})), namesOf(c.find(selector{}, typed)))
}
