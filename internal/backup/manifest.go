package backup

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	manifestName    = "manifest.json"
	manifestFormat  = "kubehop-backup"
	manifestVersion = 1
)

// Open reads a backup's manifest. Whether its files are whole is for Verify to say.
func Open(dir string) (*cluster.Saved, error) {
	refuse := func(what, fix string) (*cluster.Saved, error) {
		return nil, &cluster.Problem{Outcome: cluster.Refused, Where: dir, What: what, Fix: fix}
	}
	const another = "choose another; `kubehop backups` lists them"
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return refuse("this is no backup: "+err.Error(), another)
	}
	var head struct {
		Format  string
		Version int
	}
	if json.Unmarshal(text, &head) == nil && head.Format == manifestFormat && head.Version > manifestVersion {
		return refuse(fmt.Sprintf("the backup has version %d, and this kubehop reads up to %d", head.Version, manifestVersion), "use the kubehop that wrote it, or a newer one")
	}
	saved := &cluster.Saved{Dir: dir}
	if json.Unmarshal(text, saved) != nil || saved.Format != manifestFormat ||
		slices.ContainsFunc(saved.Files(), func(file cluster.SavedFile) bool { return !filepath.IsLocal(file.Name) }) {
		return refuse("the backup's "+manifestName+" is damaged", another)
	}
	return saved, nil
}

// List opens every backup in a cluster's directory, the oldest first, and returns an error for each that cannot be opened.
func List(dir string) (all []*cluster.Saved, errs []error) {
	entries, _ := os.ReadDir(dir) // no directory, no backups
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == partialName {
			continue
		}
		if saved, err := Open(filepath.Join(dir, entry.Name())); err != nil {
			errs = append(errs, err)
		} else {
			all = append(all, saved)
		}
	}
	slices.SortStableFunc(all, func(a, b *cluster.Saved) int { return a.Taken.Compare(b.Taken) })
	return all, errs
}

// ConfigMap returns the text that a key of a ConfigMap had, as NAME/KEY.
func ConfigMap(saved *cluster.Saved, path string) (string, error) {
	text, err := os.ReadFile(filepath.Join(saved.Dir, saved.ConfigMaps[path].Name))
	return string(text), err
}

// addonImages returns, by node, the images of kubeadm's add-ons that run there.
func addonImages(facts *cluster.Facts) map[string][]string {
	images := map[string][]string{}
	for _, addon := range []*cluster.Addon{facts.KubeProxy, facts.CoreDNS} {
		if addon == nil || facts.Survey == nil {
			continue
		}
		for _, pod := range facts.Survey.Pods {
			node := pod.Spec.NodeName
			if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == addon.Image }) && !slices.Contains(images[node], addon.Image) {
				images[node] = append(images[node], addon.Image)
			}
		}
	}
	return images
}

func describe(running *cluster.Node, archive cluster.SavedFile, addons []string) cluster.SavedNode {
	host := running.Host
	return cluster.SavedNode{
		Name: running.Name, Host: host.Name, Kubelet: running.Kubelet, Kubeadm: host.Kubeadm.Version, Managed: host.Managed,
		Images: host.Images(), AddonImages: addons, Install: host.Install, Etcd: host.Member(), Archive: archive,
	}
}
