package node

import (
	"context"
	"io"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Links are followed, as pki is often one. tar exits 1 for a link that leads nowhere, and for a file that changed while
// it was read, as a log kept in /etc/kubernetes will.
const archiveScript = `
cd /
{
	for file; do [ ! -f "$file" ] && [ "$file" != "$patches" ] || echo "$file"; done
	ls -d /etc/kubernetes /var/lib/kubelet/*config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet
	systemctl cat kubelet | sed -n 's|^# \(/[^ ]*/kubelet\.service[^ ]*\)$|\1|p'
} 2>/dev/null | sed 's|^/||' | sort -u | tar -czhf - --exclude=etc/kubernetes/tmp -T - || [ $? -eq 1 ]
`

// Archive streams the host's Kubernetes and kubelet configuration, and the files that its manifests name.
func (h *Hosts) Archive(ctx context.Context, host *cluster.Host, to io.Writer) error {
	return h.pool.Run(ctx, host.Name, "patches="+shellescape.Quote(host.PatchesDir)+"; set -- "+shellescape.QuoteCommand(namedFiles(host))+archiveScript, to)
}

// namedFiles returns the paths outside /etc/kubernetes that the components' flags name, such as an encryption configuration.
func namedFiles(host *cluster.Host) []string {
	paths := []string{host.Install.SourceFile, cluster.Flag(host.KubeletArgs, "config")}
	if host.Etcd != nil {
		paths = append(paths, host.Etcd.Files...)
	}
	if host.PatchesDir != "" {
		paths = append(paths, host.PatchesDir)
	}
	for _, text := range host.Manifests {
		manifest, err := cluster.ParseManifest(text)
		if err != nil {
			continue // it is archived as it is
		}
		for _, arg := range manifest.Args() {
			name, value, _ := strings.Cut(arg, "=")
			if name == "--audit-log-path" || name == "--log-file" {
				continue
			}
			for _, inside := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ':' }) {
				paths = append(paths, manifest.HostPath(inside))
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" || strings.HasPrefix(path, "/etc/kubernetes/") })
	slices.Sort(paths)
	return slices.Compact(paths)
}
