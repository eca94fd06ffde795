package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

var bundleIncomplete = check{
	id: "bundle-incomplete", severity: cluster.Blocker, title: "The bundle lacks a release that a node needs",
	about: "With `--bundle` nothing is downloaded, so the bundle must hold every release of the route for the architecture of every node, " +
		"and each etcd that `--upgrade-etcd` installs.",
	run: func(in Input) []finding {
		return slices.Concat(onHosts(releasesNotInBundle)(in), etcdNotInBundle(in))
	},
}

func releasesNotInBundle(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
	if in.Options.Bundle == "" {
		return nil
	}
	if survey.OffersFault != "" {
		return []finding{{Message: "The bundle cannot be read", Detail: survey.OffersFault, Fix: "Copy it again, or make it again with `kubehop bundle`."}}
	}
	arch := node.Host.Install.Arch
	for _, version := range notOffered(in, node) {
		found = append(found, finding{
			Hop: version, Objects: []string{version.String()}, Message: fmt.Sprintf("The bundle has no %s for %s", version, arch),
			Fix: fmt.Sprintf("Make it again with `kubehop bundle`, with a path through %s and with %s in --arch.", version, arch),
		})
	}
	return found
}

// etcdNotInBundle reads the bundle's contents from any node's survey, as a host that runs only etcd is not surveyed.
func etcdNotInBundle(in Input) (found []finding) {
	i := slices.IndexFunc(in.Facts.Hosts, func(host *cluster.Host) bool { return host.Survey != nil && host.Survey.OffersFault == "" })
	if in.Options.Bundle == "" || i < 0 {
		return nil
	}
	bundled := in.Facts.Hosts[i].Survey.BundledEtcd
	for hop, path := range route.EtcdPaths(in.Facts, in.Route, in.Options.UpgradeEtcd) {
		for _, version := range path {
			for _, host := range in.Facts.Hosts {
				if arch := host.Install.Arch; host.Etcd != nil && host.Etcd.Version.Less(version) && !slices.Contains(bundled[arch], version) {
					found = append(found, finding{
						Hop: in.Route[hop].Kubernetes, Nodes: []string{host.Name}, Objects: []string{"etcd-" + version.String()},
						Message: fmt.Sprintf("The bundle has no etcd %s for %s", version, arch),
						Fix: fmt.Sprintf("Make it again with `kubehop bundle`, with %s in --etcd and %s in --arch.",
							strings.TrimPrefix(version.String(), "v"), arch),
					})
				}
			}
		}
	}
	return found
}
