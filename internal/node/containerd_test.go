package node

import (
	"slices"
	"testing"
)

func containerdWith(texts records) *containerdFiles {
	return &containerdFiles{texts: records{}, fetch: func(...string) (records, error) { return texts, nil }}
}

func TestEachVersionOfContainerdsConfigurationIsRead(t *testing.T) {
	for _, text := range []string{
		"[plugins.cri.containerd]\nsnapshotter = 'zfs'\n[plugins.cri.registry.mirrors.'docker.io']\nendpoint = ['https://a.test/']",
		`version = 2
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata]
		snapshotter = "devmapper"
		[[plugins."io.containerd.transfer.v1.local".unpack_config]]
		snapshotter = "erofs"
		[plugins."io.containerd.grpc.v1.cri".containerd]
		snapshotter = "zfs"
		[plugins."io.containerd.grpc.v1.cri".registry]
		mirrors = {"*" = {endpoint = ["a.test"]}, "quay.io" = {endpoint = ["b.test"]}}
		[plugins."io.containerd.grpc.v1.cri".registry.configs."a.test".auth]
		password = "s3cret"`,
		"version = 3\n[plugins.'io.containerd.cri.v1.images']\nsnapshotter = 'zfs'\nregistry.config_path = '/empty:/hosts'",
		"imports = ['config.toml', 'more/*.toml']\nplugins.cri.containerd.snapshotter = 'native'",
	} {
		files := containerdWith(records{
			containerdConfigFile:          "root = '/data'\n" + text,
			"/etc/containerd/more/a.toml": "imports = ['../config.toml', '/b.toml']\nplugins.cri.registry.config_path = '/hosts'",
			"/b.toml":                     "plugins.cri.containerd.snapshotter = 'zfs'",
			"/hosts/docker.io/hosts.toml": "server = 'https://registry-1.docker.io'\n[host.'https://a.test/v2']\ncapabilities = ['pull']\nheader.x = 'y'",
		})
		if config, err := files.config(); err != nil || config.root != "/data" || config.snapshotter != "zfs" {
			t.Errorf("got %+v, %v from:\n%s", config, err, text)
		}
		if got, err := files.endpoints("docker.io"); err != nil || !slices.Equal(got, []string{"https://a.test/v2", "https://registry-1.docker.io/v2"}) {
			t.Errorf("got %q, %v from:\n%s", got, err, text)
		}
	}
}

func TestTheRuntimesEndpointComesFromTheFirstPlaceThatNamesOne(t *testing.T) {
	found := records{"instance-config": "containerRuntimeEndpoint: /instance", "kubelet-config": `{"containerRuntimeEndpoint": "/config"}`, "dockershim": ""}
	if got := runtimeEndpoint(found, []string{"--container-runtime-endpoint=unix:///flag"}); got != "unix:///flag" {
		t.Error(got)
	}
	for _, next := range [][2]string{{"instance-config", "/instance"}, {"kubelet-config", "/config"}, {"dockershim", "/var/run/dockershim.sock"}} {
		if got := runtimeEndpoint(found, nil); got != "unix://"+next[1] {
			t.Errorf("with %s: %s", next[0], got)
		}
		delete(found, next[0])
	}
}
