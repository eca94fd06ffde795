package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var imageSchemaOne = check{
	id: "image-schema-1", severity: cluster.Blocker, title: "containerd 2 cannot pull an image of Docker's schema 1",
	severities: blockerOrWarning,
	about: "A node keeps the images that it has, so a pod fails only where it must pull one. It is a blocker if a pod uses the image, " +
		"and otherwise a warning. containerd labels such images from 1.6.25 and 1.7.8. One that was pulled before that can only be " +
		"suspected, which is a warning if a pod uses it.",
	run: func(in Input) []finding {
		if in.Options.UpgradeRuntime == "" {
			return nil
		}
		used := imagesInUse(in.Facts.Survey)
		return onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
			hop, reached := reachingContainerd2(in, node)
			if !reached {
				return nil
			}
			if unread := unreadParts(in, cluster.PartPods); len(unread) > 0 {
				return unread
			}
			return schemaOneImages(hop, survey.Containerd, used)
		})(in)
	},
}

func schemaOneImages(hop cluster.Version, survey cluster.ContainerdSurvey, used map[string]string) (found []finding) {
	if survey.ImagesFault != "" {
		return []finding{notChecked("containerd's images cannot be listed: " + survey.ImagesFault)}
	}
	for _, image := range distinct(slices.Concat(survey.SchemaOne, survey.MaybeSchemaOne)) {
		f := finding{
			Severity: cluster.Warning, Hop: hop, Objects: []string{image}, Message: "containerd 2 cannot pull an image of schema 1",
			Fix: "Push the image again with a present-day tool, or move to a newer one. Then remove the old one from the nodes: crictl rmi IMAGE",
		}
		pod, inUse := used[image]
		switch known := slices.Contains(survey.SchemaOne, image); {
		case known && inUse:
			f.Severity, f.Detail = cluster.Blocker, fmt.Sprintf("%s uses %s", pod, image)
		case known:
			f.Detail = "no pod uses " + image + " now"
		case inUse:
			f.Message = "An image may be of schema 1, which containerd 2 cannot pull"
			f.Detail = fmt.Sprintf("%s uses %s, which was converted or imported", pod, image)
			f.Fix = "See whether its manifest in the registry has schemaVersion 1. If so, push it again with a present-day tool."
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}

// imagesInUse names a pod for each image, by the image's name in containerd.
func imagesInUse(survey *cluster.Survey) map[string]string {
	used := map[string]string{}
	if survey == nil {
		return used
	}
	for _, pod := range livePods(survey) {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			name := imagePath(container.Image)
			if !strings.Contains(name, "/") {
				name = "docker.io/library/" + name
			} else if registry := cluster.RegistryOf(name); !strings.HasPrefix(name, registry+"/") {
				name = registry + "/" + name
			}
			used[name+":"+cmp.Or(cluster.TagOf(container.Image), "latest")] = pod.Namespace + "/" + pod.Name
		}
	}
	return used
}
