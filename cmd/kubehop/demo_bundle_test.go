package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/bundle/bundletest"
	"github.com/kubehop/kubehop/internal/cluster"
)

func TestTheDemoTakesItsStartAndItsRouteFromABundle(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("kubeadm is asked only on Linux")
	}
	t.Parallel()
	file := filepath.Join(t.TempDir(), "night.zip")
	request := bundle.Request{
		Versions: []cluster.Version{cluster.VersionOf(bundletest.First), cluster.VersionOf(bundletest.Second)},
		Archs:    []string{"arm64"}, Mirrors: bundletest.New(t).Mirrors, Progress: func(string) {},
	}
	if _, err := bundle.Write(t.Context(), file, request); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command("kubehop", "demo", "--instant", "--bundle", file).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantWords(t, string(output), "v1.31.14 -> v1.32.3 -> v1.33.4", "Now v1.33.4")

	if output, err = exec.Command("kubehop", "demo", "--instant", "--bundle", file, "--from", "1.30").CombinedOutput(); err == nil {
		t.Errorf("a bundle without 1.31 took a cluster from 1.30:\n%s", output)
	}
	wantWords(t, string(output), "1.31", "night.zip")
}
