package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

func repositoryKey() check {
	return check{
		id: "repository-key", severity: cluster.Warning, title: "The package repository's key has expired, or is missing",
		about: "The node's copy has expired or will within 14 days, or it lacks the key of a repository that it is to use. kubehop " +
			"fetches the freshest copy that the repositories have, and installs it only if the fingerprint is that of the key which " +
			"the node trusts, of pkgs.k8s.io's key, or of the one in `--config`. Without a valid copy, `release-unavailable` blocks.",
		run: onPackageSources(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
			key, source := survey.RepositoryKey, survey.Source
			renews := source.Key != "" && takesPackages(in, node.Host)
			if key.Expires.IsZero() || key.Expires.Sub(in.Facts.Time) > cluster.KeyNotice {
				if !renews || source.MoveTo != "" {
					return nil
				}
				return []finding{{
					Severity: cluster.Info, Message: "The node lacks the key of its Kubernetes packages; kubehop adds " + source.Fingerprint, Fix: "Nothing.",
				}}
			}
			f := finding{Objects: []string{key.Path}, Message: "The key of the Kubernetes package repository " + expiry(in, key.Expires)}
			if renews {
				f.Message += "; kubehop installs a newer copy before it stages packages"
				f.Fix = "Nothing. The copy has the same fingerprint, " + source.Fingerprint + "."
			} else {
				f.Message += ", and the repository has no newer copy"
				f.Fix = "Put an extended copy of the key in the repository. Once it has expired, --fix release-unavailable takes plain binaries."
			}
			return []finding{f}
		}),
	}
}

func legacyRepository() check {
	return check{
		id: "legacy-repository", severity: cluster.Warning, title: "A source still names a legacy repository",
		about: "apt.kubernetes.io and yum.kubernetes.io closed in March 2024, and their mirrors end at 1.28. kubehop moves the node's " +
			"Kubernetes source at the first hop that has packages. A leftover in another file does not hinder it.",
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
}
