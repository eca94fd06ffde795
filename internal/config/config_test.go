package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func load(t *testing.T, text string) (cluster.Settings, error) {
	path := filepath.Join(t.TempDir(), "kubehop.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestMirrors(t *testing.T) {
	got, err := load(t, "\ufeffversion: 1\r\nmirrors:\r\n  binaries: https://mirror.example.com/release/\r\n  images: registry.example.com:5000/k8s \r\n")
	if want := (cluster.Mirrors{Binaries: "https://mirror.example.com/release", Images: "registry.example.com:5000/k8s"}); err != nil || got.Mirrors != want {
		t.Error(got, err)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, says := range map[string]string{
		"version: 2\nhooks: []":                               `kubehop.yaml:1: version "2"`,
		"mirrors:\n  image: x":                                "kubehop.yaml:2: unknown key image",
		"mirrors:\n  images: https://example.com":             "kubehop.yaml:2: mirrors.images",
		"mirrors:\n  binaries: [a]":                           "kubehop.yaml:2: mirrors.binaries",
		"mirrors:\n  binaries: https://me:s3cret@example.com": "no password",
		"mirrors:\n\timages: x":                               "kubehop.yaml:2: it is not valid YAML",
	} {
		_, err := load(t, text)
		if cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
