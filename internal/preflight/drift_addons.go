package preflight

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/route"
)

func imageDrift() check {
	return check{
		id: "image-drift", severity: cluster.Warning, title: "A component runs from another repository than kubeadm-config names",
		about: "Someone pointed a manifest or an add-on at another image repository by hand. kubeadm will point it back.",
		run: func(in Input) []cluster.Finding {
			planes, found := controlPlanesOf(in)
			if len(planes.manifests) == 0 || in.Options.Mirrors.Images != "" {
				return found // a move to a mirror is meant
			}
			stored := cmp.Or(planes.config.ImageRepository, kubeadmconfig.Registry)
			compare := func(image, repository, name string, nodes ...string) {
				running := strings.TrimSuffix(path.Dir(image), "/coredns")
				if running == strings.TrimSuffix(strings.TrimSuffix(repository, "/"), "/coredns") || running == kubeadmconfig.OldRegistry {
					return
				}
				found = append(found, cluster.Finding{
					Hop: in.Route[0].Kubernetes, Nodes: nodes, Objects: []string{name},
					Message: "kubeadm will take images from another repository than those that run now",
					Detail:  difference(name+":", []string{running}, []string{repository}),
					Fix:     "To stay with " + running + ", set it as imageRepository with: " + kubeadmConfigPlace(in).editHint(),
				})
			}
			for _, m := range planes.manifests {
				repository := cmp.Or(planes.config.Section(m.component).ImageRepository, stored)
				compare(m.Running.Spec.Containers[0].Image, repository, string(m.component), m.node.Name)
			}
			if addon := in.Facts.KubeProxy; addon != nil {
				compare(addon.Image, stored, "kube-proxy")
			}
			if in.replacesCoreDNS() {
				compare(in.Facts.CoreDNS.Image, cmp.Or(planes.config.DNS.ImageRepository, stored), "coredns")
			}
			return found
		},
	}
}

func (in Input) replacesCoreDNS() bool {
	return in.Facts.CoreDNS != nil && slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool {
		plan, _ := route.CoreDNS(in.Facts, hop.Kubernetes) // a route that it refuses never gets here
		return !plan.Skip
	})
}

func addonDrift() check {
	return check{
		id: "addon-drift", severity: cluster.Warning, title: "CoreDNS or kube-proxy was edited by hand",
		about: "kubeadm replaces the CoreDNS Deployment, all but its number of replicas, and the kube-proxy DaemonSet. Changes to " +
			"their placement, resources, arguments and volumes are lost. The Corefile and kube-proxy's configuration are kept.",
		needs: []cluster.SurveyPart{cluster.PartCoreDNS, cluster.PartKubeProxy},
		run: func(in Input) (found []cluster.Finding) {
			if dns := in.Facts.Survey.CoreDNS; dns != nil && in.replacesCoreDNS() {
				found = append(found, editedAddon(in, "deployment/"+dns.Name, dns.Spec.Template.Spec, stockCoreDNS())...)
			}
			if proxy := in.Facts.Survey.KubeProxy; proxy != nil {
				found = append(found, editedAddon(in, "daemonset/"+proxy.Name, proxy.Spec.Template.Spec, stockKubeProxy())...)
			}
			return found
		},
	}
}

// stockAddon is what any release of kubeadm puts into an add-on's pods.
type stockAddon struct {
	patchTarget      string
	patchedFrom      int // the first minor whose kubeadm takes patches for it
	words, volumes   []string
	requests, limits map[corev1.ResourceName]string
}

func stockCoreDNS() stockAddon {
	return stockAddon{
		patchTarget: kubeadmconfig.CoreDNSTarget, patchedFrom: 31,
		words: []string{"-conf", "/etc/coredns/Corefile"}, volumes: []string{"config-volume"},
		requests: map[corev1.ResourceName]string{corev1.ResourceCPU: "100m", corev1.ResourceMemory: "70Mi"},
		limits:   map[corev1.ResourceName]string{corev1.ResourceMemory: "170Mi"},
	}
}

func stockKubeProxy() stockAddon {
	return stockAddon{
		patchTarget: kubeadmconfig.KubeProxyTarget, patchedFrom: 37,
		words:   []string{"/usr/local/bin/kube-proxy", "--config=/var/lib/kube-proxy/config.conf", "--hostname-override=$(NODE_NAME)"},
		volumes: []string{"kube-proxy", "xtables-lock", "lib-modules"},
	}
}

// additions returns what a pod has beyond the stock one, as the spec of a strategic patch, or nil.
func (stock stockAddon) additions(spec corev1.PodSpec) *corev1.PodSpec {
	spec = *spec.DeepCopy()
	own := spec.Containers[0]
	added := corev1.Container{Name: own.Name}
	if slices.ContainsFunc(slices.Concat(own.Command, own.Args), func(word string) bool { return !slices.Contains(stock.words, word) }) {
		added.Command, added.Args = own.Command, own.Args
	}
	changed := func(have corev1.ResourceList, stock map[corev1.ResourceName]string) corev1.ResourceList {
		maps.DeleteFunc(have, func(name corev1.ResourceName, amount resource.Quantity) bool { return amount.String() == stock[name] })
		return have
	}
	added.Resources = corev1.ResourceRequirements{Requests: changed(own.Resources.Requests, stock.requests), Limits: changed(own.Resources.Limits, stock.limits)}
	added.VolumeMounts = slices.DeleteFunc(own.VolumeMounts, func(m corev1.VolumeMount) bool { return slices.Contains(stock.volumes, m.Name) })

	maps.DeleteFunc(spec.NodeSelector, func(key, value string) bool { return strings.HasSuffix(key, "kubernetes.io/os") && value == "linux" })
	rest := corev1.PodSpec{
		NodeSelector: spec.NodeSelector, TopologySpreadConstraints: spec.TopologySpreadConstraints, InitContainers: spec.InitContainers,
		Volumes:    slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return slices.Contains(stock.volumes, v.Name) }),
		Containers: append([]corev1.Container{added}, spec.Containers[1:]...),
	}
	if slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return t.Key != "" && t.Key != "CriticalAddonsOnly" && t.Key != masterRole && t.Key != controlPlaneRole
	}) {
		rest.Tolerations = spec.Tolerations // a patch replaces the whole list
	}
	if a := spec.Affinity; a != nil && (a.NodeAffinity != nil || a.PodAffinity != nil ||
		a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0) {
		rest.Affinity = a
	}
	if bare := (corev1.PodSpec{Containers: []corev1.Container{{Name: own.Name}}}); rest.Size() == bare.Size() {
		return nil
	}
	return &rest
}

func editedAddon(in Input, object string, spec corev1.PodSpec, stock stockAddon) []cluster.Finding {
	patchable := in.Route[0].Kubernetes.Minor() >= stock.patchedFrom
	unpatched := func(node *cluster.Node) bool {
		return lacksHost(node) || node.Host.Survey == nil || !slices.ContainsFunc(node.Host.Survey.Patches, func(file cluster.File) bool {
			return kubeadmconfig.PatchTarget(file.Path) == stock.patchTarget
		})
	}
	if len(spec.Containers) == 0 || patchable && !slices.ContainsFunc(in.Facts.ControlPlanes(), unpatched) {
		return nil
	}
	added := stock.additions(spec)
	if added == nil {
		return nil
	}
	raw, _ := yaml.Marshal(map[string]map[string]map[string]*corev1.PodSpec{"spec": {"template": {"spec": added}}}) // a PodSpec always encodes
	patch := kubeadmconfig.Mask(strings.ReplaceAll(string(raw), "        resources: {}\n", ""))
	fix := "Save those lines as patch.yaml, and after the upgrade run: " + command("kubectl", "-n", "kube-system", "patch", object, "--patch-file", "patch.yaml")
	if patchable {
		fix = "Save those lines on every control plane as " + patchesDirOf(in.Facts.ControlPlanes()...) + "/" + stock.patchTarget + ".yaml."
	}
	return []cluster.Finding{{
		Hop: in.Route[0].Kubernetes, Objects: []string{object}, Message: "kubeadm would discard edits to " + object,
		Detail: strings.TrimRight(patch, "\n"), Fix: fix,
	}}
}
