package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func load(t *testing.T, text string) (cluster.Settings, error) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"kubehop.yaml": text,
		"cni.yaml":     "{apiVersion: v1, kind: Namespace, metadata: {name: cni}}",
		"broken.yaml":  "kind: Secret\nstringData:\n  key: s3cret: x",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load("kubehop.yaml")
}

func TestMirrors(t *testing.T) {
	got, err := load(t, "\ufeffversion: 1\r\nmirrors:\r\n  binaries: https://mirror.example.com/release/\r\n  images: registry.example.com:5000/k8s \r\n")
	if want := (cluster.Mirrors{Binaries: "https://mirror.example.com/release", Images: "registry.example.com:5000/k8s"}); err != nil || got.Mirrors != want {
		t.Error(got, err)
	}
}

func TestEverythingIsReadAsItWasTyped(t *testing.T) {
	got, err := load(t, `---
mirrors: {packages: "https://example.com/k8s/", packagesKey: 0123 4567 89ab cdef 0123 4567 89ab cdef 0123 4567, etcd: http://example.com/etcd}
patches: /etc/kubernetes/patches/
addons:
  - {name: cni, path: cni.yaml, kubernetes: 1.30}
hooks:
  - &first
    name: patch
    at: drained
    on: node
    timeout: 1h
    run: |
      ! test -e /hold # keep
  - {<<: *first, name: again, on: bastion, distribution: 1.20, run: true}
groups:
  - {name: db, nodes: [w1, "disk in (ssd, nvme)", "!spot"], maxUnavailable: 25%}
  - {name: edge, nodes: role=edge, maxUnavailable: 1}
---
`)
	dir, _ := os.Getwd()
	want := cluster.Settings{
		File: filepath.Join(dir, "kubehop.yaml"), Patches: "/etc/kubernetes/patches",
		Mirrors: cluster.Mirrors{Packages: "https://example.com/k8s", PackagesKey: "0123456789ABCDEF0123456789ABCDEF01234567", Etcd: "http://example.com/etcd"},
		Addons: []cluster.AddonSource{{Name: "cni", Path: filepath.Join(dir, "cni.yaml"), At: cluster.AfterWorkers,
			Scope: cluster.Scope{Kubernetes: "1.30"}, Timeout: 10 * time.Minute}},
		Hooks: []cluster.Hook{
			{Name: "patch", At: cluster.Drained, OnNode: true, Dir: dir, Timeout: time.Hour, Run: "! test -e /hold # keep\n"},
			{Name: "again", At: cluster.Drained, Dir: dir, Scope: cluster.Scope{Distribution: "1.20"}, Timeout: time.Hour, Run: "true"},
		},
		Groups: []cluster.Group{
			{Name: "db", Nodes: []string{"w1", "disk in (ssd, nvme)", "!spot"}, MaxUnavailable: cluster.Quota{Value: 25, Percent: true}},
			{Name: "edge", Nodes: []string{"role=edge"}, MaxUnavailable: cluster.Quota{Value: 1}},
		},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\n got %+v\nwant %+v", err, got, want)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	const hook = "hooks:\n- name: a\n  at: drained\n"
	for text, says := range map[string]string{
		"- a":                                                    ":1: the file must hold",
		"patches: patches":                                       ":1: patches must be the absolute",
		"patches: /a\n---\npatches: /b":                          ":3: the file holds a second document",
		"patches: /a\npatches: /b":                               ":2: this key is on line 1",
		"mirrors:\n  packagesKey: 9A296436":                      ":2: mirrors.packagesKey",
		"addons:\n  name: a":                                     ":1: addons must be a list",
		"addons:\n- name: ../a":                                  ":2: addons.name",
		"addons:\n-\n":                                           "must hold",
		"addons:\n- name: a\n  path: gone":                       ":3: add-on a: stat",
		"addons:\n- name: a\n  path: broken.yaml":                "broken.yaml:3: it is not valid YAML",
		"addons:\n- name: a\n  at: drained":                      "before-control-plane",
		hook:                                                     "hook a has no command",
		hook + "  on: true":                                      ":4: hooks.on",
		hook + "  kubernetes: 1.3":                               ":4: hooks.kubernetes",
		hook + "  timeout: 30":                                   ":4: hooks.timeout",
		hook + "  run: [ -f s3cret ]":                            ":4: hooks.run must be text",
		hook + "  run: ! grep s3cret":                            ":4: hooks.run begins with `!`",
		hook + "  run: *s3cret":                                  "not valid YAML",
		hook + "  run: curl -H 'Token: s3cret'":                  ":4: it is not valid YAML",
		hook + "  run: echo \"s3cret #1\"":                       ":4: hook a has a shell syntax error",
		hook + "  run: x\n- {name: a, at: drained, run: y}":      ":5: the entry on line 2",
		"hooks: [{name: a, run: echo a, s3cret}]":                ":1: unknown key in hooks",
		"groups:\n- name: a\n  nodes: w1, w2":                    ":3: \"w1, w2\" is neither",
		"groups:\n- name: a\n  nodes: [a in (b]":                 "is neither",
		"groups:\n- name: a\n  nodes: [w1]\n  maxUnavailable: 0": ":4: group a needs maxUnavailable",
		"version: 2\nhooks: []":                                  `kubehop.yaml:1: version "2"`,
		"mirrors:\n  image: x":                                   "kubehop.yaml:2: unknown key image",
		"mirrors:\n  images: https://example.com":                "kubehop.yaml:2: mirrors.images",
		"mirrors:\n  binaries: [a]":                              "kubehop.yaml:2: mirrors.binaries",
		"mirrors:\n  binaries: https://me:s3cret@example.com":    "no password",
		"mirrors:\n\timages: x":                                  "kubehop.yaml:2: it is not valid YAML",
	} {
		_, err := load(t, text)
		if cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
