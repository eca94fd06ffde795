package preflight

import (
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const idImageUnavailable = "image-unavailable"

var imageUnavailable = check{
	id: idImageUnavailable, severity: cluster.Blocker, title: "A node cannot get a hop's image",
	severities: blockerOrWarning,
	about: "The node lacks the image, and its registry and every mirror in containerd's configuration report that they lack it. Nothing " +
		"is pulled. It is a warning where the tag comes from kubehop's tables, as for etcd. A registry that cannot be reached " +
		"with `curl`, or wants credentials, raises `not-checked`. If you accept that, images are still pulled before each hop changes anything.",
	run: onHosts(func(_ Input, _ *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		for _, image := range survey.Images {
			if image.Doubt != "" {
				f := notChecked("could not check the supply of images: " + image.Doubt)
				if image.Guessed {
					f.Severity = cluster.Warning
				}
				found = append(found, f)
			}
			if !image.Missing {
				continue
			}
			f := finding{
				Hop: image.Hop, Objects: []string{image.Name}, Message: "The registry lacks an image that " + image.Hop.String() + " needs",
				Fix: "Push " + image.Name + " to the registry, or import it on each node.",
			}
			if image.Guessed {
				f.Severity, f.Message = cluster.Warning, "The registry lacks an image that kubeadm "+image.Hop.String()+" is expected to ask for"
			}
			found = append(found, f)
		}
		return found
	}),
}

var imageRepository = check{
	id: "image-repository", severity: cluster.Blocker, title: "kubeadm-config names the wrong image repository",
	loses: cluster.LosesNothing,
	about: "kubeadm takes its images from `imageRepository` in kubeadm-config. That must be the mirror that you gave kubehop, " +
		"if any, and not the frozen `k8s.gcr.io`. Only kubeadm 1.25 replaces `k8s.gcr.io` by itself.",
	repair: "Sets `imageRepository` in kubeadm-config.",
	run: func(in Input) []finding {
		stored := in.Facts.Config.ImageRepository
		for _, hop := range in.Route {
			wanted, minor := kubeadmconfig.Repository(stored, in.Options.Mirrors, hop.Kubernetes), hop.Kubernetes.Minor()
			f := finding{Hop: hop.Kubernetes, Message: "kubeadm would pull from " + stored + ", not from the mirror " + wanted}
			switch mirrored := in.Options.Mirrors.Images != ""; {
			case wanted == strings.TrimSuffix(stored, "/"):
				continue
			case mirrored:
			case stored == "" || minor == 25:
				return nil
			default:
				f.Message = "kubeadm would pull from " + stored + ", which was frozen in April 2023"
			}
			at := kubeadmConfigPlace(in)
			f.Fix = "Set imageRepository: " + wanted + " with: " + at.editHint()
			f.changes = setValue(at, "set imageRepository to "+wanted, wanted, "imageRepository")
			return []finding{f}
		}
		return nil
	},
}
