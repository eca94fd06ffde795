package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/schedule"
)

// Addon is an installation of one of the projects that kubehop knows.
type Addon struct {
	Name, Version string
	// Method is Helm, Namespace is kube-system and Workload the name in lower case, unless they are set.
	Method              cluster.AddonMethod
	Namespace, Workload string
	Owner               cluster.AddonOwner
	// Charts names the charts that have a release. With none it is the project's main chart.
	Charts       []string
	SeparateCRDs bool
	// Operated says that its chart holds only an operator, which is ready long before the add-on has rolled out.
	Operated bool
}

type addon struct {
	Addon
	project  cluster.AddonProject `store:"-"`
	releases []*release
	// running is the oldest version that has a pod, and wanted that of the workload.
	running, wanted cluster.Version
	pending         string
	rollouts        int
	broken          []string // series
	// checked is the chart's version whose preflight has passed, and defined that whose CRDs have been applied.
	checked, defined string
	// awaited is what its owner installs once a run has been seen to wait, and idleLooks how long that has lasted.
	awaited   []cluster.Version
	idleLooks int
}

// Install adds an add-on that is ready.
func (c *Cluster) Install(spec Addon) {
	c.at(func() {
		spec.Method, spec.Namespace = cmp.Or(spec.Method, cluster.AddonByHelm), cmp.Or(spec.Namespace, "kube-system")
		spec.Workload = cmp.Or(spec.Workload, strings.ToLower(spec.Name))
		version := cluster.VersionOf(spec.Version)
		a := &addon{Addon: spec, project: schedule.Project(nil, spec.Name), running: version, wanted: version}
		for _, chart := range a.project.Charts {
			if spec.Method == cluster.AddonByHelm && (slices.Contains(spec.Charts, chart.Name) || len(spec.Charts) == 0 && chart.Main()) {
				series := schedule.SeriesOf(a.project, version)
				series.Latest = version
				a.releases = append(a.releases, newRelease(a, chart, schedule.ChartVersion(chart, series)))
			}
		}
		c.installed = append(c.installed, a)
	})
}

func (c *Cluster) addonNamed(name string) *addon {
	return c.installed[slices.IndexFunc(c.installed, func(a *addon) bool { return a.Name == name })]
}

// Upgrade is an add-on's owner, who gives its workload another version.
func (c *Cluster) Upgrade(name, version string) {
	c.at(func() { c.rollOut(c.addonNamed(name), cluster.VersionOf(version)) })
}

// UpgradeWhenAwaited has an add-on's owner install each version in turn, once a run has waited two minutes for that.
func (c *Cluster) UpgradeWhenAwaited(name string, versions ...string) {
	c.at(func() { c.addonNamed(name).awaited = cluster.Map(versions, cluster.VersionOf) })
}

// BreakAddon keeps the pods of some series from becoming ready. With none, they all do again.
func (c *Cluster) BreakAddon(name string, series ...string) {
	c.at(func() {
		a := c.addonNamed(name)
		if a.broken = series; a.pending != "" {
			c.rollOut(a, a.wanted)
		}
	})
}

// Provide says which version of an add-on the manifests of a configuration's entry hold.
func (c *Cluster) Provide(entry, name, version string) {
	c.at(func() { c.provided[entry] = provision{c.addonNamed(name), cluster.VersionOf(version)} })
}

type provision struct {
	addon   *addon
	version cluster.Version
}

func (a *addon) image(version cluster.Version) string {
	return "registry.demo.invalid/" + a.project.Images[0] + ":" + version.String()
}

func (c *Cluster) addonContents(sources []cluster.AddonSource) (contents []cluster.AddonContent) {
	for _, source := range sources {
		if provided, known := c.provided[source.Name]; known {
			contents = append(contents, cluster.AddonContent{AddonSource: source, Images: []string{provided.addon.image(provided.version)}})
		}
	}
	return contents
}

// rollOut replaces an add-on's pods. As in a real cluster, the old ones are gone before the last new one is ready.
func (c *Cluster) rollOut(a *addon, version cluster.Version) {
	if a.wanted.Less(version) {
		c.checkAddonStep(a, version)
		c.log = append(c.log, fmt.Sprintf("%s %s at %s", a.Name, version, c.config.Series()))
	}
	a.wanted, a.pending = version, a.Workload+": its pods are being replaced"
	if version.Less(a.running) {
		a.running = version
	}
	a.rollouts++
	rollout := a.rollouts
	unlessReplaced := func(seconds float64, apply func()) {
		c.after(seconds, func() {
			if a.rollouts == rollout {
				apply()
			}
		})
	}
	unlessReplaced(20, func() { a.running, a.pending = version, a.Workload+": 1 pod is not ready" })
	unlessReplaced(40, func() {
		if !slices.Contains(a.broken, version.Series()) {
			a.pending = ""
		}
	})
}

func (c *Cluster) checkAddonStep(a *addon, version cluster.Version) {
	shortcut := schedule.SeriesOf(a.project, version).Shortcut
	if step := a.project.Step; step > 0 && version.Minor()-a.running.Minor() > step && shortcut.Series() != a.running.Series() {
		c.violate("an add-on skipped a minor: %s", a.Name+" "+version.String())
	}
	if a.pending != "" {
		c.violate("an add-on moved on before it was ready: %s", a.Name+" "+version.String())
	}
}

func (a api) InstalledAddons(ctx context.Context, _ []cluster.AddonProject) (installed []cluster.InstalledAddon, err error) {
	err = a.onAPI(ctx, Op{Name: "InstalledAddons"}, func() error {
		a.cluster.noticeWaiting()
		installed = a.cluster.installedAddons()
		return nil
	})
	return installed, err
}

// noticeWaiting takes many looks in a row, with nothing rolling out, for a run that waits. It looks once a second.
func (c *Cluster) noticeWaiting() {
	const patience = 120
	rolling := slices.ContainsFunc(c.installed, func(a *addon) bool { return a.pending != "" })
	for _, a := range c.installed {
		if a.idleLooks++; rolling {
			a.idleLooks = 0
		}
		if a.idleLooks > patience && len(a.awaited) > 0 {
			c.rollOut(a, a.awaited[0])
			a.awaited = a.awaited[1:]
		}
	}
}

func (c *Cluster) installedAddons() []cluster.InstalledAddon {
	return cluster.Map(c.installed, func(a *addon) cluster.InstalledAddon {
		seen := cluster.InstalledAddon{
			Name: a.Name, Network: a.project.Network, Version: a.running, Tag: a.running.String(), Pending: a.pending,
			Kind: "Deployment", Namespace: a.Namespace, Workload: a.Workload, Method: a.Method, Owner: a.Owner, SeparateCRDs: a.SeparateCRDs,
			Releases: cluster.Map(a.releases, func(r *release) cluster.AddonRelease { return r.AddonRelease }),
		}
		if a.project.Network {
			seen.Kind = "DaemonSet"
		}
		if a.running.Less(a.wanted) {
			seen.Wanted = a.wanted
		}
		return seen
	})
}

// Installed returns the add-ons as they are now.
func (c *Cluster) Installed() (installed []cluster.InstalledAddon) {
	c.at(func() { installed = c.installedAddons() })
	return installed
}
