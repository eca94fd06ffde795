package preflight

import (
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/route"
)

func (in Input) replacesCoreDNS() bool { return slices.ContainsFunc(in.Route, in.replacesCoreDNSAt) }

func (in Input) replacesCoreDNSAt(hop cluster.Hop) bool {
	dns, _ := route.CoreDNS(in.Facts, hop.Kubernetes) // an error would have refused the route already
	return in.Facts.CoreDNS != nil && !dns.Skip
}

var addonDrift = check{
	id: "addon-drift", severity: cluster.Blocker, title: "CoreDNS or kube-proxy was edited by hand",
	severities: blockerOrInfo,
	loses:      cluster.LosesNothing,
	about: "kubeadm replaces the CoreDNS Deployment, all but its number of replicas, the Service `kube-dns`, the kube-proxy " +
		"DaemonSet and both ServiceAccounts. Of kube-proxy's ConfigMap it keeps only `config.conf`. It keeps an edited Corefile, " +
		"unless that differs from its own only in the upstream server or the zones, and it may drop the keys beside it.",
	repair: "Keeps the edits in a kubeadm patch where the hop takes one. Otherwise it saves them in the cluster, and puts them " +
		"back after each control plane's kubeadm.",
	repairOrder: repairDrift,
	needs:       []cluster.SurveyPart{cluster.PartCoreDNS, cluster.PartKubeProxy, cluster.PartAddonEdits},
	run:         findAddonDrift, repairsInfo: true,
}

// addonObject is an object that a hop's kubeadm overwrites.
type addonObject struct {
	name string // KIND/NAME
	hop  cluster.Version
	// patchTarget is set where that kubeadm takes patches for the object.
	patchTarget string
	// byInstaller is set where the only edit is one that the cluster's installer makes.
	byInstaller bool
	// edits returns the hand edits that kubeadm would undo in spite of these patches, as a strategic merge patch.
	edits func(patches []cluster.File) (string, error)
}

func findAddonDrift(in Input) []finding {
	hops := cluster.Filter(in.Route, func(hop cluster.Hop) bool {
		return slices.ContainsFunc(in.Facts.ControlPlanes(), func(node *cluster.Node) bool { return in.work.At(hop, node).Kubeadm })
	})
	if len(hops) == 0 {
		return nil
	}
	saved, err := cluster.ParseAddonEdits(in.Facts.Survey.AddonEdits)
	if err != nil {
		return []finding{notChecked(err.Error())}
	}
	planes, found := controlPlanesOf(in)
	patchesKnown := len(found) == 0
	for _, object := range slices.Concat(dnsObjects(in, planes, hops), proxyObjects(in, planes, hops[0].Kubernetes)) {
		if object.patchTarget != "" && patchesKnown {
			found = append(found, object.keptByPatches(in)...)
		} else {
			found = append(found, object.putBack(in, saved)...)
		}
	}
	return found
}

func dnsObjects(in Input, planes controlPlanes, hops []cluster.Hop) (objects []addonObject) {
	i := slices.IndexFunc(hops, in.replacesCoreDNSAt)
	if i < 0 {
		return nil
	}
	survey, hop := in.Facts.Survey, hops[i].Kubernetes
	if survey.CoreDNS != nil {
		object := addonObject{name: "deployment/coredns", hop: hop, edits: func(patches []cluster.File) (string, error) {
			return kubeadmconfig.CoreDNSEdits(survey.CoreDNS, patches)
		}}
		if hop.Minor() >= 31 {
			object.patchTarget = kubeadmconfig.CoreDNSTarget
		}
		objects = append(objects, object)
	}
	last, _ := route.Defaults(hops[len(hops)-1].Kubernetes)
	return slices.Concat(objects,
		unpatched("service/kube-dns", hop, survey.DNSService, kubeadmconfig.DNSServiceEdits),
		unpatched("serviceaccount/coredns", hop, survey.DNSAccount, kubeadmconfig.AccountEdits),
		unpatched("configmap/coredns", hop, survey.DNSConfigMap, func(live *corev1.ConfigMap) (string, error) {
			return planes.config.CorefileEdits(live, cluster.TagOf(in.Facts.CoreDNS.Image), last.CoreDNS)
		}),
	)
}

func proxyObjects(in Input, planes controlPlanes, hop cluster.Version) []addonObject {
	survey := in.Facts.Survey
	if survey.KubeProxy == nil {
		return nil
	}
	object := addonObject{name: "daemonset/kube-proxy", hop: hop, edits: func(patches []cluster.File) (string, error) {
		return kubeadmconfig.KubeProxyEdits(survey.KubeProxy, patches)
	}}
	if hop.Minor() >= 37 {
		object.patchTarget = kubeadmconfig.KubeProxyTarget
	}
	endpoints := []string{in.Facts.Config.Endpoint}
	for _, m := range planes.manifests {
		if in.Facts.Config.Endpoint == "" {
			endpoints = append(endpoints, net.JoinHostPort(m.machine.Address, m.machine.Port))
		}
	}
	configMap := unpatched("configmap/kube-proxy", hop, survey.ProxyConfigMap, func(live *corev1.ConfigMap) (string, error) {
		return kubeadmconfig.ProxyConfigEdits(live, endpoints)
	})
	// Kubespray and KubeKey, which also bring their own DNS, point kube-proxy at the balancer on each node.
	if configMap != nil && in.Facts.OwnDNS != "" {
		rest, err := kubeadmconfig.ProxyConfigEdits(survey.ProxyConfigMap, []string{"127.0.0.1", "localhost"})
		configMap[0].byInstaller = err == nil && rest == ""
	}
	account := unpatched("serviceaccount/kube-proxy", hop, survey.ProxyAccount, kubeadmconfig.AccountEdits)
	return slices.Concat([]addonObject{object}, account, configMap)
}

// unpatched describes an object that no kubeadm takes patches for, if the cluster has it.
func unpatched[T any](name string, hop cluster.Version, live *T, edits func(*T) (string, error)) []addonObject {
	if live == nil {
		return nil
	}
	return []addonObject{{name: name, hop: hop, edits: func([]cluster.File) (string, error) { return edits(live) }}}
}

// keptByPatches looks at each control plane's patches, as any of them may be the one whose kubeadm writes the add-ons.
func (o addonObject) keptByPatches(in Input) (found []finding) {
	for _, node := range slices.DeleteFunc(in.Facts.ControlPlanes(), lacksHost) {
		patch, err := o.edits(node.Host.Survey.Patches)
		if err != nil {
			found = append(found, notChecked(o.name+": "+err.Error(), node.Name))
		} else if patch != "" {
			keep := addPatch(node, o.patchTarget, "strategic", patch, "keep the edits to "+o.name+" in a patch")
			found = append(found, o.report(patch, "Add those lines to "+keep.path+" on every control plane.", keep))
		}
	}
	return found
}

// putBack reports edits that no patch can keep. Their repair saves them in a ConfigMap, to be applied again after kubeadm.
func (o addonObject) putBack(in Input, saved cluster.AddonEdits) []finding {
	patch, err := o.edits(nil)
	if err != nil {
		return []finding{notChecked(o.name + ": " + err.Error())}
	}
	edit := cluster.AddonEdit{Object: o.name, Patch: patch}
	if patch == "" || slices.Contains(saved.Edits, edit) {
		return nil
	}
	fix := "Or save those lines as patch.yaml, pass --ignore addon-drift:" + o.name + ", and after each hop run: " +
		command("kubectl", "-n", "kube-system", "patch", o.name, "--patch-file", "patch.yaml")
	f := o.report(patch, "Pass --fix addon-drift.\n"+fix, change{
		place:   place{kind: cluster.EditConfigMap, path: cluster.AddonEditsKey, text: in.Facts.Survey.AddonEdits},
		summary: "save the edits to " + o.name + ", to put them back after kubeadm", apply: edit.SaveIn,
	})
	if o.byInstaller {
		f.Severity, f.Detail, f.Fix = cluster.Info, "", "Nothing."
		f.Message = "kube-proxy uses the installer's local balancer; kubehop points it there again after kubeadm"
	}
	return []finding{f}
}

func (o addonObject) report(patch, fix string, keep change) finding {
	return finding{
		Hop: o.hop, Objects: []string{o.name}, Message: "kubeadm would discard edits to " + o.name,
		Detail: strings.TrimRight(kubeadmconfig.Mask(patch), "\n"), Fix: fix,
		changes: []change{keep},
	}
}
