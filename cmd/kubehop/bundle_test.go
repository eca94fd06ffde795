package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/bundle/bundletest"
)

func TestABundleHoldsEveryHopOfThePath(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("kubeadm is asked only on Linux")
	}
	source, dir := bundletest.New(t), t.TempDir()
	source.Files["/release/stable.txt"] = bundletest.Second
	source.Files["/release/stable-1.32.txt"], source.Files["/release/stable-1.33.txt"] = bundletest.First, bundletest.Second
	settings := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(settings, fmt.Appendf(nil, "version: 1\nmirrors: {binaries: %q, images: %q, etcd: %q}\n", source.Binaries,
		source.Images, source.Etcd), 0o600); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	command := newBundleCommand()
	command.SetOut(&stdout)
	command.SetErr(&stderr)
	command.SetArgs([]string{"--from", "1.31.4", "--to", "1.33", "--arch", "arm64", "--etcd", "3.5.21", "--config", settings, "--file",
		dir + "/night.zip", "-o", "json"})
	if err := command.Execute(); err != nil {
		t.Fatal(err)
	}
	var report struct {
		Size           int64
		Releases, Etcd []struct{ Version, Arch string }
	}
	err := json.Unmarshal([]byte(stdout.String()), &report)
	if got := fmt.Sprint(report.Releases, report.Etcd); err != nil || report.Size == 0 || got != "[{v1.32.3 arm64} {v1.33.4 arm64}] [{v3.5.21 arm64}]" {
		t.Errorf("%v\n%s", err, &stdout)
	}
	if !strings.Contains(stderr.String(), "collecting kubelet v1.33.4 for arm64") {
		t.Errorf("no progress in:\n%s", &stderr)
	}
}
