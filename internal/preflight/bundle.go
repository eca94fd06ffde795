package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

func bundleIncomplete() check {
	return check{
		id: "bundle-incomplete", severity: cluster.Blocker, title: "The bundle lacks a release that a node needs",
		about: "With `--bundle` nothing is downloaded, so the bundle must hold every release of the route for the architecture of every node.",
		run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []cluster.Finding) {
			if in.Options.Bundle == "" {
				return nil
			}
			if survey.OffersFault != "" {
				return []cluster.Finding{{Message: "The bundle cannot be read", Detail: survey.OffersFault, Fix: "Copy it again, or make it again with `kubehop bundle`."}}
			}
			arch := node.Host.Install.Arch
			for _, hop := range in.Route {
				version := hop.Kubernetes
				if slices.Contains(survey.Offers.Versions, version) || node.Kubelet == version && !node.ControlPlane() {
					continue
				}
				found = append(found, cluster.Finding{
					Hop: version, Objects: []string{version.String()}, Message: fmt.Sprintf("The bundle has no %s for %s", version, arch),
					Fix: fmt.Sprintf("Make it again with `kubehop bundle`, with a path through %s and with %s in --arch.", version, arch),
				})
			}
			return found
		}),
	}
}
