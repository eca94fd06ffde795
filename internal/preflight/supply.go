package preflight

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const idImageUnavailable = "image-unavailable"

func lacksSource(host *cluster.Host) bool {
	return host.Install.Method == cluster.Apt && host.Install.SourceFile == ""
}

func packageSourceMissing() check {
	return check{
		id: "package-source-missing", severity: cluster.Blocker, title: "A node has no package source for Kubernetes",
		about: "The kubelet came from apt, but no source in `/etc/apt` names a Kubernetes repository any more.",
		run: onHosts(func(_ Input, node *cluster.Node, _ *cluster.HostSurvey) []cluster.Finding {
			if !lacksSource(node.Host) {
				return nil
			}
			return []cluster.Finding{{Message: "No apt source offers Kubernetes", Fix: addSource(node.Kubelet.Minor())}}
		}),
	}
}

const stockKeyring = "/etc/apt/keyrings/kubernetes-apt-keyring.gpg"

func publicRepository(minor int) string {
	return fmt.Sprintf("https://pkgs.k8s.io/core:/stable:/v1.%d/deb/", max(24, minor)) // there is none for older minors
}

// fetchKey takes the key from the newest repository: those of old minors serve a copy that has expired.
func fetchKey(minor int, keyring string) string {
	download := "curl -fsSL " + publicRepository(max(minor, 34)) + "Release.key"
	if strings.HasSuffix(keyring, ".asc") {
		return download + " " + command("-o", keyring)
	}
	return download + " | " + command("gpg", "--dearmor", "--yes", "-o", keyring)
}

func addSource(minor int) string {
	return "mkdir -p /etc/apt/keyrings && " + fetchKey(minor, stockKeyring) + "\n" +
		command("echo", "deb [signed-by="+stockKeyring+"] "+publicRepository(minor)+" /") + " >/etc/apt/sources.list.d/kubernetes.list"
}

func releaseUnavailable() check {
	return check{
		id: "release-unavailable", severity: cluster.Blocker, title: "A node cannot get a hop's packages or binaries",
		about: "Each node asks its own source for every release of the route, without changing its package lists. " +
			"A repository that cannot be read, as with a bad signature, counts too.",
		run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []cluster.Finding) {
			if lacksSource(node.Host) || node.Host.Install.Method == cluster.RPM {
				return nil
			}
			if survey.OffersFault != "" {
				return []cluster.Finding{notChecked("the node's source could not be asked: " + survey.OffersFault)}
			}
			for _, hop := range in.Route {
				version := hop.Kubernetes
				finding := cluster.Finding{
					Hop: version, Objects: []string{version.String()}, Message: "The node's source does not offer " + version.String(),
					Fix: "Add the release to the node's source, or choose one that it has with --to.",
				}
				switch fault := survey.Offers.Faults[version.Minor()]; {
				case slices.Contains(survey.Offers.Versions, version), node.Kubelet == version && !node.ControlPlane():
					continue
				case fault != "":
					finding.Message, finding.Detail = "The node cannot read the repository of "+version.Series(), fault
					finding.Fix = "Mend " + node.Host.Install.SourceFile + ", its key or the node's network, until `apt-get update` passes."
				case version.Minor() < 24 && node.Host.Install.Method == cluster.Apt:
					finding.Fix = "The public repositories have no packages below 1.24. Point the node at a mirror that has."
				}
				found = append(found, finding)
			}
			return found
		}),
	}
}

func repositoryKey() check {
	const notice = 14 * 24 * time.Hour
	return check{
		id: "repository-key", severity: cluster.Blocker, title: "The package repository's key has expired",
		about: "Every key in the keyring that the node's source names has expired. It is a warning for the last 14 days. " +
			"kubehop never skips verification, and never replaces a key that you trust.",
		run: onHosts(func(in Input, _ *cluster.Node, survey *cluster.HostSurvey) []cluster.Finding {
			key := survey.RepositoryKey
			if key.Expires.IsZero() || key.Expires.Sub(in.Facts.Time) > notice {
				return nil
			}
			finding := cluster.Finding{
				Objects: []string{key.Path}, Message: "The key of the Kubernetes package repository " + expiry(in, key.Expires),
				Fix: "Fetch it again. For pkgs.k8s.io: " + fetchKey(in.Route[len(in.Route)-1].Kubernetes.Minor(), key.Path),
			}
			if key.Expires.After(in.Facts.Time) {
				finding.Severity = cluster.Warning
			}
			return []cluster.Finding{finding}
		}),
	}
}

func legacyRepository() check {
	return check{
		id: "legacy-repository", severity: cluster.Warning, title: "A source still names apt.kubernetes.io",
		about: "That repository closed in March 2024, and makes `apt-get update` fail. kubehop reads only the Kubernetes source, " +
			"so a leftover in another file does not hinder it.",
		run: onHosts(func(_ Input, node *cluster.Node, survey *cluster.HostSurvey) (found []cluster.Finding) {
			for _, file := range survey.LegacySources {
				fix := command("sed", "-i", "-E", `/apt\.kubernetes\.io|packages\.cloud\.google\.com\/apt\/? +kubernetes/ s/^/# /`, file)
				if file == node.Host.Install.SourceFile {
					fix += "\n" + addSource(node.Kubelet.Minor())
				}
				found = append(found, cluster.Finding{Objects: []string{file}, Message: "An apt source names a repository that has closed", Fix: fix})
			}
			return found
		}),
	}
}

func imageUnavailable() check {
	return check{
		id: idImageUnavailable, severity: cluster.Blocker, title: "A node cannot get a hop's image",
		about: "The node lacks the image, and its registry and every mirror in containerd's configuration deny having it. Nothing " +
			"is pulled. It is a warning where the tag comes from kubehop's tables, as for etcd. A registry that cannot be reached " +
			"with `curl`, or wants credentials, is reported as not checked; staging then pulls before anything changes.",
		run: onHosts(func(_ Input, _ *cluster.Node, survey *cluster.HostSurvey) (found []cluster.Finding) {
			for _, image := range survey.Images {
				if image.Doubt != "" {
					found = append(found, notChecked("could not check the supply of images: "+image.Doubt))
				}
				if !image.Missing {
					continue
				}
				finding := cluster.Finding{
					Hop: image.Hop, Objects: []string{image.Name}, Message: "The registry lacks an image that " + image.Hop.String() + " needs",
					Fix: "Push " + image.Name + " to the registry, or import it on each node.",
				}
				if image.Guessed {
					finding.Severity, finding.Message = cluster.Warning, "The registry lacks an image that kubeadm "+image.Hop.String()+" is expected to ask for"
				}
				found = append(found, finding)
			}
			return found
		}),
	}
}

func imageRepository() mendable {
	return mendable{
		check: check{
			id: "image-repository", severity: cluster.Blocker, title: "kubeadm-config names the wrong image repository",
			about: "kubeadm takes its images from `imageRepository` in kubeadm-config. That must be the mirror that you gave kubehop, " +
				"if any, and not the frozen `k8s.gcr.io`. kubeadm 1.25 makes the second change by itself, but no other does.",
			repair: "Sets `imageRepository` in kubeadm-config.",
		},
		find: func(in Input) []hazard {
			stored := in.Facts.Config.ImageRepository
			for _, hop := range in.Route {
				wanted, minor := kubeadmconfig.Repository(stored, in.Options.Mirrors, hop.Kubernetes), hop.Kubernetes.Minor()
				finding := cluster.Finding{Hop: hop.Kubernetes, Message: "kubeadm would pull from " + stored + ", not from the mirror " + wanted}
				switch mirrored := in.Options.Mirrors.Images != ""; {
				case wanted == strings.TrimSuffix(stored, "/"):
					continue
				case mirrored:
				case stored == "" || minor == 25:
					return nil
				default:
					finding.Message = "kubeadm would pull from " + stored + ", which was frozen in April 2023"
				}
				at := kubeadmConfigPlace(in)
				finding.Fix = "Set imageRepository: " + wanted + " with: " + at.editHint()
				return []hazard{{finding, []change{{
					place: at, summary: "set imageRepository to " + wanted,
					apply: func(text string) (string, error) { return kubeadmconfig.Set(text, wanted, "imageRepository") },
				}}}}
			}
			return nil
		},
	}
}
