package node

import (
	"archive/tar"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/script/scripttest"
)

func TestTheStageScriptImportsDeliveredImagesUnderTheClustersNames(t *testing.T) {
	step := bundledStep(t)
	step.Kind, step.Install.Method, step.ImageRepository = cluster.StepStage, cluster.Binaries, "own.example.com/k8s"
	// delivered returns a node that got every image but one, and whose one tool keeps the archive that it is handed.
	delivered := func(socket, tool, without string) *scripttest.Node {
		n := scripttest.New(t)
		step.SkipImages = []string{without}
		if _, err := unpack(t, step, n.Root+script.Dir(step.Version)+"/bundle"); err != nil {
			t.Fatal(err)
		}
		kubeadm := script.Dir(step.Version) + "/bundle/bin/kubeadm"
		n.Write(kubeadm, "#!/bin/sh\n[ $1 != version ] || { echo "+step.Version.String()+"; exit; }\n"+n.Read(kubeadm))
		step.SkipImages = []string{"coredns"}
		n.Tool(tool, `echo "${0##*/} $*" >&2; cp image.tar /loaded.tar`)
		host := &cluster.Host{Runtime: cluster.ContainerRuntime{Endpoint: "unix://" + socket, Snapshotter: "zfs"}}
		n.Write("/job/input", script.JobInput(step, host))
		return n
	}
	for _, test := range []struct{ socket, tool, want string }{
		{"/run/k8s/containerd.sock", "ctr", "ctr -a /run/k8s/containerd.sock -n k8s.io images import --snapshotter zfs "},
		{"/run/crio/crio.sock", "skopeo", "containers-storage:own.example.com/k8s/pause:3.10"},
		{"/run/crio/crio.sock", "podman", "podman load -i "},
		{"/run/cri-dockerd.sock", "docker", "docker load -i "},
	} {
		n := delivered(test.socket, test.tool, "coredns")
		if output := n.Must(script.ForStep(step)); !strings.Contains(output, test.want) || strings.Count(output, "importing ") != 2 {
			t.Fatal(output)
		}
		tag := name.MustParseReference("own.example.com/k8s/pause:3.10").(name.Tag)
		image, err := tarball.ImageFromPath(n.Root+"/loaded.tar", &tag)
		if err == nil {
			_, err = tar.NewReader(mutate.Extract(image)).Next()
		}
		if err != nil {
			t.Errorf("%s got no sound archive: %v", test.tool, err)
		}
	}
	const socket = "/run/containerd/containerd.sock"
	delivered(socket, "docker", "coredns").Fails(script.ForStep(step), "this node has no ctr")
	delivered(socket, "ctr", "pause").Fails(script.ForStep(step), "the bundle lacks the image own.example.com/k8s/pause:3.10")
}
