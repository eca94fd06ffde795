package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/install"
)

// onPackageSources is onHosts for the checks of package sources. They are skipped with a bundle, which replaces every source.
func onPackageSources(inspect hostCheck) func(Input) []finding {
	return func(in Input) []finding {
		if in.Options.Bundle != "" {
			return nil
		}
		return onHosts(inspect)(in)
	}
}

func takesPackages(in Input, host *cluster.Host) bool {
	return slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool { return !host.TakesBinaries(hop.Kubernetes, in.Options) })
}

func lacksSource(in Input, host *cluster.Host) bool {
	return host.Install.SourceFile == "" && takesPackages(in, host)
}

func packageSourceMissing() check {
	return check{
		id: "package-source-missing", severity: cluster.Blocker, title: "A node has no package source for Kubernetes",
		about: "The kubelet came from a package, but no source of its package manager names a Kubernetes repository any more.",
		run: onPackageSources(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
			if !lacksSource(in, node.Host) {
				return nil
			}
			method := node.Host.Install.Method
			return []finding{{Message: "No " + string(method) + " source offers Kubernetes", Fix: addSource(method, node.Kubelet.Minor())}}
		}),
	}
}

// addSource takes the key from a recent repository: those of old minors serve a copy that has expired.
func addSource(method cluster.Method, minor int) string {
	repository := func(least int) string {
		return fmt.Sprintf("%s/core:/stable:/v1.%d/", install.PublicPackages, max(least, minor))
	}
	own, recent := repository(cluster.FirstPackagedMinor), repository(34)
	if method == cluster.Apt {
		return "mkdir -p /etc/apt/keyrings && curl -fsSL " + recent + "deb/Release.key | gpg --dearmor --yes -o " + install.StockKeyring + "\n" +
			command("echo", "deb [signed-by="+install.StockKeyring+"] "+own+"deb/ /") + " >/etc/apt/sources.list.d/kubernetes.list"
	}
	file := "/etc/yum.repos.d/kubernetes.repo"
	lines := []string{"[kubernetes]", "name=Kubernetes", "baseurl=" + own + "rpm/", "gpgcheck=1", "gpgkey=" + recent + "rpm/repodata/repomd.xml.key"}
	if method == cluster.Zypper {
		file = "/etc/zypp/repos.d/kubernetes.repo"
	} else {
		lines = append(lines, "exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni")
	}
	return command(append([]string{"printf", `%s\n`}, lines...)...) + " >" + file
}

// unpackaged returns the releases that the node needs and that its own method lacks.
func unpackaged(in Input, node *cluster.Node) (versions []cluster.Version) {
	for _, hop := range in.Route {
		if done := node.Kubelet == hop.Kubernetes && !node.ControlPlane(); !done && !slices.Contains(node.Host.Survey.Offers.Versions, hop.Kubernetes) {
			versions = append(versions, hop.Kubernetes)
		}
	}
	return versions
}

func releaseUnavailable() check {
	return check{
		id: cluster.FindingUnavailable, severity: cluster.Blocker, title: "A node cannot get a hop's packages or binaries",
		about: "Each node asks its own source for every release of the route, without changing its package lists. " +
			"A repository that cannot be read or verified counts too.",
		repair: "Takes plain binaries for that hop, where the binary source has them. Packages take over at the next hop that has some.",
		run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
			if lacksSource(in, node.Host) {
				return nil
			}
			if survey.OffersFault != "" && takesUnasked(in, node) {
				return []finding{notChecked("the node's source could not be asked: " + survey.OffersFault)}
			}
			for _, version := range unpackaged(in, node) {
				automatic := version.Minor() < cluster.FirstPackagedMinor || version.Build() != ""
				f := finding{
					Hop: version, Objects: []string{version.String()}, Message: "The node's source does not offer " + version.String(),
					Fix: "Add the release to the node's source, or choose one that it has with --to.",
				}
				switch fault := survey.Offers.Faults[version.Minor()]; {
				case automatic && slices.Contains(survey.Binaries, version):
					continue
				case automatic && node.Host.Install.Method != cluster.Binaries:
					f.Message = "Neither the node's packages nor the binary source offer " + version.String()
					f.Fix = "Name a mirror that has its binaries in --config, or choose another release with --to."
				case fault != "":
					f.Message, f.Detail = "The node cannot read the repository of "+version.Series(), fault
					f.Fix = "Mend " + node.Host.Install.SourceFile + ", its key or the node's network."
				}
				if slices.Contains(survey.Binaries, version) {
					f.Repair = "install " + version.String() + " as plain binaries, checked against their checksums"
				}
				found = append(found, f)
			}
			return found
		}),
	}
}

// takesUnasked reports whether the node needs a release that it was not seen to have in either form.
func takesUnasked(in Input, node *cluster.Node) bool {
	return slices.ContainsFunc(unpackaged(in, node), func(version cluster.Version) bool {
		return !node.Host.TakesBinaries(version, in.Options) || !slices.Contains(node.Host.Survey.Binaries, version)
	})
}

func binariesInstead() check {
	return check{
		id: "binaries-instead", severity: cluster.Warning, title: "A node takes plain binaries in place of packages",
		about: "The public repositories have no packages below 1.24. For such a hop the package's programs are replaced by binaries " +
			"that are checked against their checksums. Until packages take over again, the package manager shows the old version.",
		run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
			for _, version := range unpackaged(in, node) {
				if version.Minor() < cluster.FirstPackagedMinor && slices.Contains(survey.Binaries, version) {
					found = append(found, finding{
						Objects: []string{version.String()}, Message: "There are no packages below 1.24, so plain binaries are installed; packages return at 1.24",
						Fix: "Nothing, but do not reinstall the Kubernetes packages before then.",
					})
				}
			}
			return found
		}),
	}
}
