package node

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

var (
	documentBreak = regexp.MustCompile(`(?m)^---`)
	patchesField  = regexp.MustCompile(`(?m)^ *patches:`)
)

// patchesDirs returns the directories that kubeadm's configuration files name for patches, and then the usual one.
func patchesDirs(found records) (dirs []string, invalid error) {
	type section struct{ Patches struct{ Directory string } }
	for _, file := range slices.Concat(found.under("setup-yaml/").files(), found.under("setup-yml/").files(), found.under("setup-conf/").files()) {
		for _, text := range documentBreak.Split(file.Text, -1) {
			var document struct {
				section             // of InitConfiguration and JoinConfiguration
				Apply, Node section // of UpgradeConfiguration
			}
			// Going on without the patches would undo them. The parser's message is dropped, as it may quote a token.
			if yaml.Unmarshal([]byte(text), &document) != nil && patchesField.MatchString(text) {
				invalid = fmt.Errorf("%s names kubeadm patches, but is not valid YAML: correct it, or move it elsewhere", cluster.Printable(file.Path))
			}
			dirs = append(dirs, document.Patches.Directory, document.Apply.Patches.Directory, document.Node.Patches.Directory)
		}
	}
	return append(slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" }), cluster.DefaultPatchesDir), invalid
}

// runtimeEndpoint returns the socket of the container runtime, from the kubelet's flags or else from its files.
func runtimeEndpoint(found records, kubeletArgs []string) string {
	endpoint := cluster.Flag(kubeletArgs, "container-runtime-endpoint")
	for _, name := range []string{"instance-config", "kubelet-config"} {
		var config struct{ ContainerRuntimeEndpoint string }
		_ = yaml.Unmarshal([]byte(found[name]), &config) // the checks report a file that cannot be parsed
		endpoint = cmp.Or(endpoint, config.ContainerRuntimeEndpoint)
	}
	if found.has("dockershim") {
		endpoint = cmp.Or(endpoint, "/var/run/dockershim.sock")
	}
	endpoint = cmp.Or(strings.Trim(endpoint, `"'`), "/run/containerd/containerd.sock")
	if strings.HasPrefix(endpoint, "/") {
		return "unix://" + endpoint
	}
	return endpoint
}
