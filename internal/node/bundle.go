package node

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// surveyBundle says what the bundle has for a host, in place of asking the host's sources.
func surveyBundle(host *cluster.Host, route []cluster.Hop, options cluster.Options, images []cluster.Image) (supply, []cluster.Image, error) {
	source, err := bundle.Open(options.Bundle)
	if err != nil {
		return supply{}, nil, err
	}
	defer source.Close()
	offers := source.Offers()
	offers.Versions = slices.DeleteFunc(offers.Versions, func(version cluster.Version) bool {
		_, held := source.Release(version, host.Install.Arch)
		return !held
	})
	images = slices.Clone(images)
	for _, hop := range route {
		// A release that is missing altogether is one finding, not one for each of its images.
		if release, held := source.Release(hop.Kubernetes, host.Install.Arch); held {
			for i, image := range images {
				switch {
				case image.Hop != hop.Kubernetes:
				case chosenByCluster(image, images):
					images[i].Doubt = image.Name + " is the cluster's own choice, which no bundle delivers: the node must have it, or reach its registry"
				default:
					images[i].Missing = !release.Holds(image.Name)
				}
			}
		}
	}
	found := supply{offers: offers, etcd: map[string][]cluster.Version{}}
	for _, archive := range source.Etcd {
		found.etcd[archive.Arch] = append(found.etcd[archive.Arch], archive.Version)
	}
	return found, images, nil
}

// chosenByCluster reports whether kubeadm-config gives etcd or CoreDNS a tag or a repository of its own.
func chosenByCluster(image cluster.Image, all []cluster.Image) bool {
	if name, _, _ := strings.Cut(path.Base(image.Name), ":"); name != "etcd" && name != "coredns" {
		return false
	}
	pause := strings.TrimSuffix(path.Dir(image.Name), "/coredns") + "/pause:"
	return !image.Guessed || !slices.ContainsFunc(all, func(other cluster.Image) bool { return strings.HasPrefix(other.Name, pause) })
}

// deliverBundle sends a host what it needs from the bundle for one step.
func (h *Hosts) deliverBundle(ctx context.Context, step cluster.Step) error {
	source, err := bundle.Open(step.Bundle)
	if err != nil {
		return err
	}
	defer source.Close()
	files, err := bundleUploads(source, step, script.Dir(step.Version)+"/bundle")
	if err != nil {
		return err
	}
	return h.send(ctx, step.Host, files)
}

// bundleUploads lays out dir. In images, the file NAME:TAG lists the blobs beside it that make up that image.
func bundleUploads(source *bundle.Bundle, step cluster.Step, dir string) (files []upload, err error) {
	add := func(name string, blob bundle.Blob, mode fs.FileMode) {
		if target := dir + "/" + name; !slices.ContainsFunc(files, func(file upload) bool { return file.path == target }) {
			files = append(files, upload{target, blob.Size, blob.SHA256, mode, func() (io.ReadCloser, error) { return source.Read(blob) }})
		}
	}
	arch := step.Install.Arch
	lacks := func(what, flags string) error {
		return &cluster.Problem{
			Outcome: cluster.Refused, Where: step.Host, What: fmt.Sprintf("%s has no %s for %s", source.Offers().Source, what, arch),
			Fix: "make it again with `kubehop bundle`, with " + flags + " and --arch " + arch,
		}
	}
	if step.Etcd != nil {
		archive, held := source.EtcdArchive(step.Etcd.Version, arch)
		if !held {
			return nil, lacks("etcd "+step.Etcd.Version.String(), "--etcd "+step.Etcd.Version.String())
		}
		add(archive.FileName(), archive.Blob, 0o644)
		return files, nil
	}
	release, held := source.Release(step.Version, arch)
	if !held {
		return nil, lacks(step.Version.String(), "a path through "+step.Version.String())
	}
	for _, program := range release.Programs {
		add("bin/"+program.Name, program.Blob, 0o755)
	}
	for _, image := range release.Images {
		if name, _, _ := strings.Cut(image.Key(), ":"); slices.Contains(step.SkipImages, name) {
			continue
		}
		var list string
		for _, blob := range image.Blobs() {
			add("images/"+blob.SHA256, blob, 0o644)
			list += blob.SHA256 + "\n"
		}
		files = append(files, textUpload(dir+"/images/"+image.Key(), list, 0o644))
	}
	return files, nil
}
