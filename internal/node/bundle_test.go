package node

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/bundle/bundletest"
	"github.com/kubehop/kubehop/internal/cluster"
)

// bundledStep has a bundle with one release and one etcd, for amd64.
func bundledStep(t *testing.T) cluster.Step {
	if runtime.GOOS != "linux" {
		t.Skip("kubeadm is asked only on Linux")
	}
	step := cluster.Step{Host: "w1", Version: cluster.VersionOf(bundletest.First), Install: cluster.Install{Arch: "amd64"}}
	step.Bundle = filepath.Join(t.TempDir(), "night.zip")
	if _, err := bundle.Write(t.Context(), step.Bundle, bundle.Request{
		Versions: []cluster.Version{step.Version}, Etcd: []cluster.Version{cluster.VersionOf(bundletest.Etcd)},
		Archs: []string{"amd64"}, Mirrors: bundletest.New(t).Mirrors, Progress: func(string) {},
	}); err != nil {
		t.Fatal(err)
	}
	return step
}

// unpack writes what a step delivers into dir, and returns the names.
func unpack(t *testing.T, step cluster.Step, dir string) (names []string, err error) {
	source, err := bundle.Open(step.Bundle)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	files, err := bundleUploads(source, step, dir)
	for _, file := range files {
		content, openErr := file.open()
		if openErr != nil {
			t.Fatal(openErr)
		}
		data, readErr := io.ReadAll(content)
		if err := errors.Join(readErr, os.MkdirAll(filepath.Dir(file.path), 0o755), os.WriteFile(file.path, data, file.mode)); err != nil {
			t.Fatal(err)
		}
		names = append(names, strings.TrimPrefix(file.path, dir+"/"))
	}
	return names, err
}

func TestTheSurveySaysWhatTheBundleLacks(t *testing.T) {
	step, later := bundledStep(t), cluster.VersionOf(bundletest.Second)
	route := []cluster.Hop{{Release: cluster.Release{Kubernetes: step.Version}}, {Release: cluster.Release{Kubernetes: later}}}
	found, images, err := surveyBundle(&cluster.Host{Install: step.Install}, route, cluster.Options{Bundle: step.Bundle}, []cluster.Image{
		{Name: "registry.k8s.io/pause:3.10", Hop: step.Version, Guessed: true},
		{Name: "registry.k8s.io/coredns/coredns:v1.12.0", Hop: step.Version, Guessed: true},
		{Name: "registry.k8s.io/kube-apiserver:v1.32.3", Hop: step.Version},
		{Name: "registry.k8s.io/kube-proxy:v1.33.4", Hop: later},
		{Name: "coredns/coredns:v1.12.0", Hop: step.Version, Guessed: true},
		{Name: "registry.k8s.io/etcd:3.5.99-0", Hop: step.Version},
	})
	if err != nil || !slices.Equal(found.offers.Versions, []cluster.Version{step.Version}) ||
		!slices.Equal(found.etcd["amd64"], []cluster.Version{cluster.VersionOf(bundletest.Etcd)}) {
		t.Fatalf("%+v, %v", found, err)
	}
	for i, image := range images {
		if image.Missing != (i == 2) || (image.Doubt != "") != (i >= 4) {
			t.Errorf("%+v", image)
		}
	}
	found, _, err = surveyBundle(&cluster.Host{Install: cluster.Install{Arch: "arm64"}}, route, cluster.Options{Bundle: step.Bundle}, nil)
	if err != nil || len(found.offers.Versions) > 0 {
		t.Errorf("for arm64: %+v, %v", found, err)
	}
}

func TestAHostGetsOnlyWhatItsStepNeeds(t *testing.T) {
	step := bundledStep(t)
	step.SkipImages = []string{"coredns", "kube-proxy"}
	if names, err := unpack(t, step, t.TempDir()); err != nil || len(names) != 6 || names[1] != "bin/kubelet" || names[5] != "images/pause:3.10" {
		t.Errorf("%q, %v", names, err)
	}
	step.Etcd = &cluster.EtcdService{Version: cluster.VersionOf(bundletest.Etcd)}
	if names, err := unpack(t, step, t.TempDir()); err != nil || !slices.Equal(names, []string{"etcd-v3.5.21-linux-amd64.tar.gz"}) {
		t.Errorf("%q, %v", names, err)
	}
	step.Install.Arch = "arm64"
	if _, err := unpack(t, step, t.TempDir()); err == nil || !strings.Contains(err.Error(), "w1: the bundle night.zip has no etcd v3.5.21 for arm64") {
		t.Error(err)
	}
}
