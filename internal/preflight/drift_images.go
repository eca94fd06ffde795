package preflight

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// imageSetting is one imageRepository of kubeadm-config, with the images that it decides.
type imageSetting struct {
	section []string
	value   string // empty where it follows the general one
	images  []runningImage
}

type runningImage struct{ name, node, repository string }

func (s *imageSetting) add(name, node, image string) {
	s.images = append(s.images, runningImage{name, node, path.Dir(image)})
}

// keep returns the change that sets the repository which runs, unless the images are not all from the same.
func (s *imageSetting) keep(in Input) []change {
	if len(s.images) == 0 || slices.ContainsFunc(s.images, func(i runningImage) bool { return i.repository != s.images[0].repository }) {
		return nil
	}
	keys, repository := append(slices.Clip(s.section), "imageRepository"), s.images[0].repository
	return setValue(kubeadmConfigPlace(in), "set "+strings.Join(keys, ".")+" to "+repository, repository, keys...)
}

// sameRepository allows for CoreDNS, which some repositories keep in a directory.
func sameRepository(a, b string) bool {
	bare := func(repository string) string {
		return strings.TrimSuffix(strings.TrimSuffix(repository, "/"), "/coredns")
	}
	return bare(a) == bare(b)
}

var imageDrift = check{
	id: "image-drift", severity: cluster.Blocker, title: "A component runs from another repository than kubeadm-config names",
	loses: cluster.LosesNothing,
	about: "Someone pointed a manifest or an add-on at another image repository by hand. kubeadm will point it back.",
	repair: "Sets the `imageRepository` of etcd, of CoreDNS or of the rest in kubeadm-config, if all the images that it " +
		"decides come from the same repository.",
	repairOrder: repairDrift,
	run:         findImageDrift,
}

func findImageDrift(in Input) []finding {
	planes, found := controlPlanesOf(in)
	if len(planes.manifests) == 0 || in.Options.Mirrors.Images != "" {
		return found // with a mirror, the change of repository is intended
	}
	general := &imageSetting{}
	etcd := &imageSetting{section: kubeadmconfig.SectionPath(cluster.EtcdPod), value: planes.config.Etcd.Local.ImageRepository}
	dns := &imageSetting{section: []string{"dns"}, value: planes.config.DNS.ImageRepository}
	for _, m := range planes.manifests {
		setting := general
		if m.component == cluster.EtcdPod {
			setting = etcd
		}
		setting.add(string(m.component), m.node.Name, m.Running.Spec.Containers[0].Image)
	}
	if addon := in.Facts.KubeProxy; addon != nil {
		general.add("kube-proxy", "", addon.Image)
	}
	if in.replacesCoreDNS() {
		dns.add("coredns", "", in.Facts.CoreDNS.Image)
	}
	stored := kubeadmconfig.Repository(planes.config.ImageRepository, cluster.Mirrors{}, in.Route[len(in.Route)-1].Kubernetes)
	for _, setting := range []*imageSetting{general, etcd, dns} {
		changes := setting.keep(in)
		for _, follower := range []*imageSetting{etcd, dns} { // pin those that would wrongly inherit the new general value
			if setting == general && changes != nil && follower.value == "" && len(follower.images) > 0 &&
				!sameRepository(follower.images[0].repository, general.images[0].repository) {
				changes = append(changes, follower.keep(in)...)
			}
		}
		for _, image := range setting.images {
			next := cmp.Or(setting.value, stored)
			if !sameRepository(image.repository, next) && !sameRepository(image.repository, kubeadmconfig.OldRegistry) {
				found = append(found, image.drift(in, next, slices.Clone(changes)))
			}
		}
	}
	return found
}

func (i runningImage) drift(in Input, next string, changes []change) finding {
	fix := "There is no repair while the images come from different repositories. Take them all from one repository, and check again."
	if len(changes) > 0 {
		fix = "To stay with it, " + changes[0].summary + " with: " + kubeadmConfigPlace(in).editHint()
	}
	return finding{
		Hop: in.Route[0].Kubernetes, Nodes: []string{i.node}, Objects: []string{i.name},
		Message: "kubeadm will take images from another repository than those that run now",
		Detail:  difference(i.name+":", []string{i.repository}, []string{next}), Fix: fix,
		changes: changes,
	}
}
