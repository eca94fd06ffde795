package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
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

var packageSourceMissing = check{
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

// addSource returns the commands that add the public repository, with the copy of the key that it was signed with.
// If that has expired, the upgrade renews it.
func addSource(method cluster.Method, minor int) string {
	own := fmt.Sprintf("%s/core:/stable:/v1.%d/", script.PublicPackages, max(cluster.FirstPackagedMinor, minor))
	if method == cluster.Apt {
		return "mkdir -p /etc/apt/keyrings && curl -fsSL " + own + "deb/Release.key | gpg --dearmor --yes -o " + script.StockKeyring + "\n" +
			command("echo", "deb [signed-by="+script.StockKeyring+"] "+own+"deb/ /") + " >/etc/apt/sources.list.d/kubernetes.list"
	}
	file := "/etc/yum.repos.d/kubernetes.repo"
	lines := []string{"[kubernetes]", "name=Kubernetes", "baseurl=" + own + "rpm/", "gpgcheck=1", "gpgkey=" + own + "rpm/repodata/repomd.xml.key"}
	if method == cluster.Zypper {
		file = "/etc/zypp/repos.d/kubernetes.repo"
	} else {
		lines = append(lines, "exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni")
	}
	return command(append([]string{"printf", `%s\n`}, lines...)...) + " >" + file
}

// notOffered returns the releases that the node needs and that its own source does not offer.
func notOffered(in Input, node *cluster.Node) (versions []cluster.Version) {
	for _, hop := range in.Route {
		done := node.Kubelet == hop.Kubernetes && !node.ControlPlane()
		if !done && !slices.Contains(node.Host.Survey.Offers.Versions, hop.Kubernetes) {
			versions = append(versions, hop.Kubernetes)
		}
	}
	return versions
}

var releaseUnavailable = check{
	id: cluster.FindingUnavailable, severity: cluster.Blocker, title: "A node cannot get a hop's packages or binaries",
	loses: "The programs are installed outside the package manager, which goes on showing the old version.",
	about: "Each node asks its own source for every release of the route, without changing its package lists. " +
		"A repository that cannot be read or verified counts too.",
	repair: "Takes plain binaries for that hop, where the binary source has them. Packages take over at the next hop that has some.",
	run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		if lacksSource(in, node.Host) {
			return nil
		}
		if survey.OffersFault != "" && needsUnconfirmed(in, node) {
			return []finding{notChecked("the node's source could not be asked: " + survey.OffersFault)}
		}
		for _, version := range notOffered(in, node) {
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
				f.Fix = repositoryAdvice(node.Host, fault)
			}
			if slices.Contains(survey.Binaries, version) {
				f.Repair = "install " + version.String() + " as plain binaries, checked against their checksums"
			}
			found = append(found, f)
		}
		return found
	}),
}

// repositoryAdvice tells the faults that only the repository's publisher can correct from those of the node.
func repositoryAdvice(host *cluster.Host, fault string) string {
	const otherwise = " Take plain binaries with --fix " + cluster.FindingUnavailable + ", or name a mirror that signs the packages anew in --config."
	says := func(words string) bool { return strings.Contains(fault, words) }
	switch {
	case says("Signature Packet v3"):
		return "The repository is signed in an old format, which this apt rejects with any key." + otherwise
	case says("EXPKEYSIG"), says("rejects the expired key"):
		return "This package manager rejects an expired key, and kubehop found no extended copy that it could install." + otherwise
	}
	return "Correct " + host.Install.SourceFile + ", its key or the node's network."
}

// needsUnconfirmed reports whether the node needs a release that it was not seen to have in either form.
func needsUnconfirmed(in Input, node *cluster.Node) bool {
	return slices.ContainsFunc(notOffered(in, node), func(version cluster.Version) bool {
		return !node.Host.TakesBinaries(version, in.Options) || !slices.Contains(node.Host.Survey.Binaries, version)
	})
}

var binariesInstead = check{
	id: "binaries-instead", severity: cluster.Warning, title: "A node takes plain binaries in place of packages",
	about: "The public repositories have no packages below 1.24. For such a hop the package's programs are replaced by binaries " +
		"that are checked against their checksums. Until packages take over again, the package manager shows the old version.",
	run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		for _, version := range notOffered(in, node) {
			if version.Minor() < cluster.FirstPackagedMinor && slices.Contains(survey.Binaries, version) {
				found = append(found, finding{
					Objects: []string{version.String()},
					Message: "There are no packages below 1.24, so plain binaries are installed; packages return at 1.24",
					Fix:     "Nothing, but do not reinstall the Kubernetes packages before then.",
				})
			}
		}
		return found
	}),
}

var repositoryKey = check{
	id: "repository-key", severity: cluster.Warning, title: "The package repository's key has expired, or is missing",
	severities: warningOrInfo,
	about: "The node's copy has expired or will within 14 days, or it lacks the key of a repository that it is to use. kubehop " +
		"merges the node's copy with those that the repositories have. It takes only the fingerprint of the key which the node " +
		"trusts, of pkgs.k8s.io's key, or of the one in `--config`. If the key stays expired and the package manager rejects it, " +
		"`release-unavailable` blocks.",
	run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		key, source := survey.RepositoryKey, survey.Source
		installs := source.Key != "" && takesPackages(in, node.Host)
		if key.Expires.IsZero() || key.Expires.Sub(in.Facts.Time) > cluster.KeyNotice {
			if !installs || source.MoveTo != "" {
				return nil
			}
			message := "The node lacks the key of its Kubernetes packages; kubehop adds " + source.Fingerprint
			if key.Path != "" {
				message = "The node's copy of the key " + source.Fingerprint + " is newer than some packages; kubehop adds its earlier self-signatures"
			}
			return []finding{{Severity: cluster.Info, Message: message, Fix: "Nothing."}}
		}
		f := finding{Objects: []string{key.Path}, Message: "The key of the Kubernetes package repository " + cluster.Expiry(key.Expires, in.Facts.Time)}
		if installs && (source.KeyExpires.IsZero() || source.KeyExpires.After(key.Expires)) {
			f.Message += "; kubehop installs a newer copy before it downloads packages"
			f.Fix = "Nothing. The copy has the same fingerprint, " + source.Fingerprint + "."
			return []finding{f}
		}
		f.Message += ", and the repository has no newer copy"
		f.Fix = "Put an extended copy of the key in the repository. Once it has expired, --fix release-unavailable takes plain binaries."
		if key.Expires.Before(in.Facts.Time) && len(notOffered(in, node)) == 0 {
			f.Fix = "Nothing for this upgrade: " + string(node.Host.Install.Method) + " accepts what the key signed before it expired."
		}
		return []finding{f}
	}),
}

var legacyRepository = check{
	id: "legacy-repository", severity: cluster.Warning, title: "A source still names a legacy repository",
	about: "apt.kubernetes.io and yum.kubernetes.io closed in March 2024, and their mirrors end at 1.28. kubehop moves the node's " +
		"Kubernetes source at the first hop that has packages. An old entry in another file is only reported.",
	run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		own, source := node.Host.Install.SourceFile, survey.Source
		first := slices.IndexFunc(in.Route, func(hop cluster.Hop) bool { return !node.Host.TakesBinaries(hop.Kubernetes, in.Options) })
		if source.MoveTo != "" && first >= 0 {
			f := finding{
				Hop: in.Route[first].Kubernetes, Objects: []string{own},
				Message: "The node's source names a legacy repository; kubehop moves it to " + source.MoveTo,
				Fix:     "Nothing. To use a mirror instead, name it in --config.",
			}
			if source.Key != "" {
				f.Detail = "It will trust the key " + source.Fingerprint + "."
			}
			return []finding{f}
		}
		for _, file := range survey.LegacySources {
			f := finding{
				Objects: []string{file}, Message: "A package source names a repository that has closed",
				Fix: "Remove that entry with: " + command("sudoedit", file),
			}
			if file == own {
				f.Fix = "Leave it: kubehop moves it at the first hop that takes packages."
			}
			found = append(found, f)
		}
		return found
	}),
}
