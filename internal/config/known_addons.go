package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/schedule"
)

// readKnownAddons reads the operator's own add-ons, and their changes to the built-in ones. Each is returned whole.
func readKnownAddons(top section) (projects []cluster.AddonProject) {
	return readList(top, "knownAddons", func(s section) cluster.AddonProject {
		project := readKnownAddon(s)
		if slices.ContainsFunc(projects, func(other cluster.AddonProject) bool { return strings.EqualFold(other.Name, project.Name) }) {
			s.reject("name", "an earlier entry is named "+project.Name+" too", "join the two")
		}
		projects = append(projects, project)
		return project
	})
}

// readKnownAddon starts from the built-in project of that name. A key that is written replaces what that has.
func readKnownAddon(s section) cluster.AddonProject {
	s.allow("name", "images", "network", "published", "guide", "retired", "note", "step", "latestPatchFirst", "rollback", "chart", "series")
	name := s.text("name")
	if !matches(`[a-zA-Z0-9][a-zA-Z0-9. -]{0,62}`, name) {
		s.reject("name", "knownAddons.name is missing or not usable", "use up to 63 letters, digits, spaces, dots and hyphens")
	}
	project := schedule.Project(nil, name)
	project.Name = cmp.Or(project.Name, name)
	if s.has("images") {
		project.Images = readImageEnds(s)
	}
	if len(project.Images) == 0 {
		s.reject("name", "kubehop does not know the add-on "+name+", and it has no images",
			"add `images: [acme/operator]`, or use a name that docs/addons.md lists")
	}
	replaceText(s, "published", &project.Published)
	replaceText(s, "guide", &project.Guide)
	replaceText(s, "retired", &project.Retired)
	replaceText(s, "note", &project.Note)
	project.Network = readBool(s, "network", project.Network)
	project.LatestPatchFirst = readBool(s, "latestPatchFirst", project.LatestPatchFirst)
	project.Rollback = readBool(s, "rollback", project.Rollback)
	if s.has("step") {
		var err error
		if project.Step, err = strconv.Atoi(s.text("step")); err != nil || project.Step < 0 {
			s.reject("step", "knownAddons.step must be a number of minors", "write 1 for one minor at a time, or 0 for no limit")
		}
	}
	if s.has("chart") {
		empty := &yaml.Node{Line: s.values["chart"].Key.Line}
		project.Charts = readKnownChart(s.section("knownAddons.chart", cmp.Or(s.value("chart"), empty)), project.Charts)
	}
	project.Series = readAllSeries(s, project.Series)
	return project
}

func (s section) has(key string) bool { return s.values[key].Key != nil }

func replaceText(s section, key string, into *string) {
	if s.has(key) {
		*into = s.text(key)
	}
}

func readImageEnds(s section) (images cluster.ImageEnds) {
	items := []*yaml.Node{s.value("images")}
	if items[0] == nil {
		return nil
	} else if items[0].Kind == yaml.SequenceNode {
		items = items[0].Content
	}
	for _, item := range items {
		image := strings.TrimSpace(s.scalar("images", resolved(item)))
		if !matches(`([\w.-]+(:\d+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?`, image) {
			s.fail(item.Line, "knownAddons.images must hold the ends of images' paths", "write one to an entry, with no tag, as acme/operator")
		}
		images = append(images, image)
	}
	return images
}

// readKnownChart changes the chart that installs the add-on itself. A project's other charts follow it to another repository.
func readKnownChart(s section, known []cluster.AddonChart) []cluster.AddonChart {
	s.allow("name", "repository", "prefix")
	charts := slices.Clone(known)
	if !slices.ContainsFunc(charts, cluster.AddonChart.Main) {
		charts = append(charts, cluster.AddonChart{})
	}
	main := &charts[slices.IndexFunc(charts, cluster.AddonChart.Main)]
	replaceText(s, "name", &main.Name)
	replaceText(s, "prefix", &main.Prefix)
	inRegistry := strings.HasPrefix(main.Name, "oci://")
	if inRegistry {
		main.Repository = ""
	}
	if s.has("repository") {
		for i := range charts {
			charts[i].Repository = strings.TrimRight(s.text("repository"), "/")
		}
	}
	switch {
	case !matches(`[\w.-]+|oci://[\w.:-]+(/[\w.-]+)+`, main.Name):
		s.reject("name", "knownAddons.chart.name must be a chart's name, or an oci:// address with no version and no password",
			"write it as cilium, or as oci://registry.example.com/charts/cilium")
	case inRegistry && len(charts) > 1:
		s.reject("name", "the add-on has several charts, so one address is not enough", "name the registry's directory in mirrors.charts instead")
	case inRegistry && main.Repository != "":
		s.reject("repository", "a chart with an oci:// address has no repository", "leave the repository out")
	case !inRegistry && !matches(`https?://[^\s?#@]+`, main.Repository):
		s.reject("repository", "knownAddons.chart.repository must be an http or https URL with no password in it",
			"write it as https://charts.example.com; for a registry, put the whole oci:// address into name")
	case !matches(`v?`, main.Prefix):
		s.reject("prefix", "knownAddons.chart.prefix must be v or empty", "for other versions, give each series its own `chart:`")
	}
	return charts
}

func readAllSeries(project section, known []cluster.AddonSeries) []cluster.AddonSeries {
	all, list := slices.Clone(known), project.value("series")
	if list == nil {
		return all
	}
	if list.Kind != yaml.SequenceNode {
		project.reject("series", "knownAddons.series must be a list", "begin each entry with `- series: `")
		return all
	}
	lines := map[string]int{}
	for _, item := range list.Content {
		s := project.section("knownAddons.series", cmp.Or(resolved(item), item))
		s.allow("series", "oldest", "newest", "latest", "chart", "from", "manual", "note")
		name := strings.TrimLeft(s.text("series"), "vV")
		if first := cluster.VersionOf(name + ".0"); first.IsZero() || first.Series() != name {
			s.reject("series", "knownAddons.series.series must be a major and a minor", `write it as "1.4"; the patch goes into latest`)
		}
		if line, taken := lines[name]; taken {
			s.reject("series", fmt.Sprintf("the entry on line %d is for %s too", line, name), "join the two, and quote a series that ends in 0")
		}
		lines[name] = item.Line
		i := slices.IndexFunc(all, func(series cluster.AddonSeries) bool { return series.Series == name })
		if i < 0 {
			i, all = len(all), append(all, cluster.AddonSeries{Series: name})
		}
		readSeries(s, &all[i])
		ownVersions := slices.ContainsFunc(known, func(series cluster.AddonSeries) bool { return series.Chart != "" })
		if ownVersions && s.text("latest") != "" && all[i].Chart == "" {
			s.reject("latest", "this add-on's charts have versions of their own", "name the version of that patch's chart too, as `chart:`")
		}
	}
	slices.SortFunc(all, func(a, b cluster.AddonSeries) int { return a.First().Compare(b.First()) })
	return all
}

func readSeries(s section, series *cluster.AddonSeries) {
	replaceMinor(s, "oldest", &series.Oldest)
	replaceMinor(s, "newest", &series.Newest)
	if series.Newest != 0 && series.Newest < series.Oldest {
		s.reject("newest", fmt.Sprintf("the range of %s, %s to %s, ends before it begins", series.Series, series.Oldest, series.Newest),
			"correct oldest or newest")
	}
	if s.has("latest") {
		latest := cluster.VersionOf(s.text("latest"))
		if s.text("latest") != "" && (latest.Series() != series.Series || latest != latest.Core()) {
			s.reject("latest", "latest must be a release of the series "+series.Series, "write it as "+series.Series+".3, and quote a series that ends in 0")
		}
		if series.Chart != "" && !latest.IsZero() && latest != series.Latest && !s.has("chart") {
			s.reject("latest", "the built-in chart "+series.Chart+" installs "+series.Latest.String(),
				"name the version of the new patch's chart too, as `chart:`")
		}
		if !latest.IsZero() && series.Oldest == 0 && series.Newest == 0 {
			s.reject("latest", "no upgrade can go to "+series.Series+", as its range is unknown", "add oldest, newest or both")
		}
		series.Latest = latest
	}
	if replaceText(s, "chart", &series.Chart); series.Chart != "" && cluster.VersionOf(series.Chart).IsZero() {
		s.reject("chart", "knownAddons.series.chart must be one version of the chart", "write it as 4.12.8")
	}
	if text := s.text("from"); s.has("from") {
		series.From = cmp.Or(cluster.VersionOf(text), cluster.VersionOf(text+".0")).Core()
		if text != "" && series.From.IsZero() || !series.From.Less(series.First()) {
			s.reject("from", "from must be a series or a release before "+series.Series, `write it as "1.2" or 1.2.5`)
		}
	}
	if s.has("manual") {
		series.Manual, series.IfStored, series.IfKernelBelow = s.text("manual"), nil, ""
	}
	replaceText(s, "note", &series.Note)
}

func replaceMinor(s section, key string, into *cluster.Minor) {
	if !s.has(key) {
		return
	}
	*into = 0
	// Not 1.3, which a tool that rewrites YAML makes of 1.30.
	if text := strings.TrimLeft(s.text(key), "vV"); text != "" && (into.UnmarshalText([]byte(text)) != nil || *into < 8) {
		s.reject(key, s.name+"."+key+" must be a minor of Kubernetes", `write it as "1.30"`)
	}
}
