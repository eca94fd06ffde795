package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

const (
	containerdConfigFile = "/etc/containerd/config.toml"
	containerdHostsDir   = "/etc/containerd/certs.d"
)

// usualContainerdFiles are asked for at once, so that most nodes need no further round trip.
var usualContainerdFiles = []string{containerdConfigFile, "/etc/containerd/conf.d/*.toml"}

// containerdFiles are a node's TOML files. The probe blanks the usual logins. A header of another name may still hold
// one, so neither the files nor a parser's words about them are kept or shown.
type containerdFiles struct {
	texts records  // by path
	asked []string // the patterns that texts answers
	fetch func(patterns ...string) (records, error)
}

// containerdFiles starts from the answer of a probe, if one has been asked for some patterns already.
func (h *Hosts) containerdFiles(ctx context.Context, host string, found records, asked ...string) *containerdFiles {
	return &containerdFiles{texts: found.under("containerd/"), asked: asked, fetch: func(patterns ...string) (records, error) {
		more, err := h.probe(ctx, host, "probes/containerd", script.Args(patterns...))
		return more.under("containerd/"), err
	}}
}

// matching returns the files that match any of the patterns, in their order. It asks the node only about new ones.
func (f *containerdFiles) matching(patterns ...string) (files []cluster.File, err error) {
	unasked := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		return slices.ContainsFunc(f.asked, func(asked string) bool { return matches(asked, pattern) })
	})
	if len(unasked) > 0 {
		more, err := f.fetch(unasked...)
		if err != nil {
			return nil, err
		}
		maps.Copy(f.texts, more)
		f.asked = slices.Concat(f.asked, unasked)
	}
	for _, pattern := range patterns {
		files = append(files, slices.DeleteFunc(f.texts.files(), func(file cluster.File) bool { return !matches(pattern, file.Path) })...)
	}
	return files, nil
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched || pattern == name
}

// containerdFile is what matters here of one configuration file. Each version has its own name for the plugin that pulls images.
type containerdFile struct {
	Root    string
	Imports []string
	Plugins struct {
		V1 criPlugin `toml:"cri"`
		V2 criPlugin `toml:"io.containerd.grpc.v1.cri"`
		V3 criPlugin `toml:"io.containerd.cri.v1.images"`
	}
}

type criPlugin struct {
	Snapshotter string                       // in version 3
	Containerd  struct{ Snapshotter string } // before it
	Registry    struct {
		ConfigPath string `toml:"config_path"`
		Mirrors    map[string]struct{ Endpoint []string }
	}
}

// containerdConfig is containerd's configuration with its imports.
type containerdConfig struct {
	root, snapshotter, hostsDirs string
	mirrors                      map[string][]string // by registry, or "*"
	invalid                      error               // names a file that was left out, as it is no valid configuration
}

// config reads the main file and then its imports. As in containerd, a later file's setting wins.
func (f *containerdFiles) config() (containerdConfig, error) {
	config := containerdConfig{mirrors: map[string][]string{}}
	seen := map[string]bool{}
	for patterns := []string{containerdConfigFile}; len(patterns) > 0; {
		files, err := f.matching(patterns...)
		if err != nil {
			return config, err
		}
		patterns = nil
		for _, file := range files {
			if !seen[file.Path] {
				seen[file.Path] = true
				patterns = append(patterns, config.merge(file)...)
			}
		}
	}
	return config, nil
}

func (c *containerdConfig) merge(file cluster.File) (imports []string) {
	var parsed containerdFile
	if toml.Unmarshal([]byte(file.Text), &parsed) != nil {
		c.invalid = fmt.Errorf("%s cannot be parsed", file.Path)
		return nil
	}
	c.root = cmp.Or(parsed.Root, c.root)
	for _, plugin := range []criPlugin{parsed.Plugins.V1, parsed.Plugins.V2, parsed.Plugins.V3} {
		c.snapshotter = cmp.Or(plugin.Snapshotter, plugin.Containerd.Snapshotter, c.snapshotter)
		c.hostsDirs = cmp.Or(plugin.Registry.ConfigPath, c.hostsDirs)
		for registry, mirror := range plugin.Registry.Mirrors {
			c.mirrors[registry] = mirror.Endpoint
		}
	}
	return cluster.Map(parsed.Imports, func(pattern string) string { return path.Clean(relativeTo(file.Path, pattern)) })
}

// endpoints returns the base URLs at which containerd may find a registry's images: its mirrors, and then itself.
func (f *containerdFiles) endpoints(registry string) ([]string, error) {
	own := registry
	if registry == "docker.io" {
		own = "registry-1.docker.io"
	}
	config, err := f.config()
	var patterns, addresses []string
	for dir := range strings.SplitSeq(cmp.Or(config.hostsDirs, containerdHostsDir), ":") {
		patterns = append(patterns, path.Join(dir, registry, "hosts.toml"), path.Join(dir, "_default/hosts.toml"))
	}
	files, filesErr := f.matching(patterns...)
	for _, file := range files {
		var hosts struct {
			Server string
			Host   map[string]struct{}
		}
		if toml.Unmarshal([]byte(file.Text), &hosts) != nil {
			config.invalid = fmt.Errorf("%s cannot be parsed", file.Path)
		}
		addresses = slices.Concat(addresses, slices.Sorted(maps.Keys(hosts.Host)), []string{hosts.Server})
	}
	var urls []string
	for _, address := range slices.Concat(addresses, config.mirrors[registry], config.mirrors["*"], []string{own}) {
		if url := registryURL(address); address != "" && !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	return urls, cmp.Or(err, filesErr, config.invalid)
}

// registryURL completes an address to the base of the registry API.
func registryURL(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	address = strings.TrimRight(address, "/")
	if !strings.Contains(address+"/", "/v2/") {
		address += "/v2"
	}
	return address
}
