package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

var inTreeProvider = check{
	id: "in-tree-provider", severity: cluster.Blocker, title: "A component uses a built-in cloud provider",
	about: "OpenStack's provider is gone in 1.26 and AWS's in 1.27. The others are switched off in 1.29, and gone by 1.31.",
	run: onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) (found []finding) {
		providers := []string{cluster.Flag(node.Host.KubeletArgs, "cloud-provider")}
		for _, component := range []cluster.Component{cluster.APIServer, cluster.ControllerManager} {
			text, exists := node.Host.Manifests[component]
			manifest, err := cluster.ParseManifest(text)
			if exists && err != nil {
				found = append(found, notChecked(component.Path()+": "+err.Error()))
			}
			providers = append(providers, manifest.Flag("cloud-provider"))
		}
		for _, provider := range distinct(providers) {
			minor, builtIn := map[string]int{"openstack": 26, "aws": 27, "azure": 29, "gce": 29, "vsphere": 29}[provider]
			hop, reached := in.kubeletReaching(node, minor)
			if !reached { // the kubelet is past that minor, so feature gates keep the provider on until it is removed
				hop, reached = in.firstFrom(map[string]int{"azure": 30, "vsphere": 30, "gce": 31}[provider])
			}
			if builtIn && reached && hop.Minor() >= minor {
				found = append(found, finding{
					Hop: hop, Objects: []string{provider}, Message: fmt.Sprintf("%s has no working built-in provider for %s", hop.Series(), provider),
					Fix: "Move to the provider's cloud-controller-manager and CSI driver first, with --cloud-provider=external.",
				})
			}
		}
		return found
	}),
}

var emptyFlagsFile = check{
	id: "empty-flags-file", severity: cluster.Blocker, title: "kubeadm 1.35 fails on a missing or empty kubeadm-flags.env",
	severities: blockerOrWarning,
	about: "kubeadm 1.35 rewrites that file, and stops where it is missing. 1.35.0 also stops with \"no flags found in file\" " +
		"where it holds no flag, which is a warning.",
	run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		hop, _ := in.firstFrom(35)
		f := finding{Hop: hop, Objects: []string{cluster.KubeadmFlagsFile}}
		switch {
		case hop.Minor() != 35:
			return nil
		case survey.NoKubeadmFlags:
			f.Message = "kubeadm 1.35 fails where kubeadm-flags.env is missing"
			f.Fix = "On " + node.Name + `, write the line KUBELET_KUBEADM_ARGS="" into it, and go to 1.35.1 or later.`
		case hop.Core() == cluster.VersionOf("1.35.0") && len(kubeadmFlagsOf(survey)) == 0:
			f.Severity, f.Message, f.Fix = cluster.Warning, "kubeadm 1.35.0 fails where kubeadm-flags.env holds no flag", "Go to a later patch of 1.35."
		default:
			return nil
		}
		return []finding{f}
	}),
}

var pkiUnmounted = check{
	id: "pki-unmounted", severity: cluster.Blocker, title: "A flag names a file under /etc/pki, which kubeadm stops mounting",
	about: "From 1.31 kubeadm mounts only `/etc/pki/ca-trust` and `/etc/pki/tls/certs` into the control plane, not all of `/etc/pki`.",
	run: func(in Input) []finding {
		hop, reached := in.hopReaching(31)
		if !reached {
			return nil
		}
		planes, found := controlPlanesOf(in)
		for _, m := range planes.manifests {
			mounts := slices.Concat(kubeadmconfig.VolumesOf(m.Running), planes.config.Section(m.component).ExtraVolumes)
			mounts = slices.DeleteFunc(mounts, func(v kubeadmconfig.Volume) bool { return v.Name == "etc-pki" })
			mounts = append(mounts, kubeadmconfig.Volume{MountPath: "/etc/pki/ca-trust"}, kubeadmconfig.Volume{MountPath: "/etc/pki/tls/certs"})
			for _, flag := range m.running {
				if strings.HasPrefix(flag.Value, "/etc/pki/") && !slices.ContainsFunc(mounts, func(v kubeadmconfig.Volume) bool {
					return v.Holds(flag.Value)
				}) {
					found = append(found, finding{
						Hop: hop.Kubernetes, Nodes: []string{m.node.Name}, Objects: []string{string(m.component) + "/" + flag.Name},
						Message: "From 1.31 the control plane cannot see " + flag.Value,
						Fix:     "Add its directory to the component's extraVolumes, under a name other than etc-pki: " + kubeadmConfigPlace(in).editHint(),
					})
				}
			}
		}
		return found
	},
}
