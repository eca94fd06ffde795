package trial

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// The programs of a rehearsal's copy. A trial has started them with just the cluster's flags, so here some may differ.

// Where the copy's programs listen on their own loopback. A live one does not listen there.
const (
	CopyEtcdAddress = "127.0.0.1:23790"
	CopyAPIPort     = 26443
)

// The files in the directory that APIServerOnCopy is given.
const (
	IdentityFile   = "identity.pem"
	EncryptionFile = "encryption.yaml"
)

const (
	dataDir     = "/kubehop-data"
	ownDir      = "/kubehop-own"
	programsDir = "/usr/local/bin"
	copyPeerURL = "http://127.0.0.1:23800"
)

// Sources returns the paths of the node that the manifests' components mount, but for etcd's data.
func Sources(all ...cluster.Manifests) (sources []string) {
	for _, manifests := range all {
		for _, text := range manifests {
			manifest, err := cluster.ParseManifest(text)
			if err != nil {
				continue // ProgramOf says so
			}
			for _, mount := range mountsOf(manifest.Spec.Volumes, manifest.Spec.Containers[0]) {
				if mount.Target != path.Clean(manifest.Flag("data-dir")) && mount.Target != path.Clean(manifest.Flag("wal-dir")) {
					sources = append(sources, mount.Source)
				}
			}
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// OwnEtcd stands in for an external etcd, with the programs in a directory. One that is not static needs the host's libraries.
func OwnEtcd(programs string) Program {
	return Program{
		Mounts: []Mount{{"/lib", "/lib"}, {"/lib64", "/lib64"}, {"/usr/lib", "/usr/lib"}, {"/usr/lib64", "/usr/lib64"}, {programs, programsDir}},
		Command: asOnlyMember([]string{
			"etcd", "--name=copy", "--listen-peer-urls=" + copyPeerURL, "--initial-advertise-peer-urls=" + copyPeerURL,
			"--advertise-client-urls=http://" + CopyEtcdAddress, "--quota-backend-bytes=" + strconv.FormatInt(1<<34, 10),
		}),
	}
}

// EtcdOnCopy returns an etcd that runs on the data in a directory, and that also answers at CopyEtcdAddress without TLS.
func (p Program) EtcdOnCopy(data string) Program {
	listens := strings.TrimPrefix(cluster.Flag(p.Command, "listen-client-urls")+",http://"+CopyEtcdAddress, ",")
	p = p.withoutFlags("wal-dir", "listen-client-http-urls").withFlags("data-dir="+dataDir+"/etcd", "listen-client-urls="+listens)
	p.Writable = []Mount{{data, dataDir}}
	return p
}

// Restoring returns the command with which etcdutl or etcdctl makes that etcd's data from the file snapshot in its directory.
func (p Program) Restoring(tool string) Program {
	flag := func(name string) string { return "--" + name + "=" + cluster.Flag(p.Command, name) }
	p.Env = []string{"ETCDCTL_API=3"}
	p.Command = []string{
		tool, "snapshot", "restore", dataDir + "/snapshot", "--name=" + cmp.Or(cluster.Flag(p.Command, "name"), "default"),
		flag("data-dir"), flag("initial-cluster"), flag("initial-advertise-peer-urls"),
	}
	return p
}

// CopyOptions say how an API server on the copy differs from the cluster's.
type CopyOptions struct {
	// Own is a directory with the IdentityFile, a certificate and its key. The API server shows that, and wants it of its clients.
	Own string
	// OwnEncryption is set if the directory has an EncryptionFile too, and OwnEtcd if etcd is not the cluster's stacked one.
	OwnEncryption, OwnEtcd bool
	// Memory is what the API server should stay below, in bytes.
	Memory int64
}

// callingPlugins are the admission plugins that would refuse what they cannot ask a server about.
var callingPlugins = []string{"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook", "ImagePolicyWebhook"}

// APIServerOnCopy returns an API server that works without a network. With no cache it reads each object from etcd when it
// is asked, and needs far less memory.
func (p Program) APIServerOnCopy(options CopyOptions) Program {
	identity := path.Join(ownDir, IdentityFile)
	enabled := cluster.Without(p.listed("enable-admission-plugins"), callingPlugins)
	disabled := append(p.listed("disable-admission-plugins"), callingPlugins...)
	p = p.withoutFlags("tls-sni-cert-key", "etcd-servers-overrides", "egress-selector-config-file", "cloud-provider", "cloud-config",
		"audit-log-path", "audit-webhook-config-file", "audit-policy-file", "v", "vmodule",
	).withFlags("bind-address=127.0.0.1", "secure-port="+strconv.Itoa(CopyAPIPort),
		"tls-cert-file="+identity, "tls-private-key-file="+identity, "client-ca-file="+identity,
		"enable-admission-plugins="+strings.Join(enabled, ","), "disable-admission-plugins="+strings.Join(disabled, ","))
	p.Command = append(p.Command, "--watch-cache=false") // the last one counts, and an earlier one may have no value
	if options.OwnEtcd {
		p = p.withoutFlags("etcd-cafile", "etcd-certfile", "etcd-keyfile").withFlags("etcd-servers=http://" + CopyEtcdAddress)
	}
	if options.OwnEncryption {
		p = p.withFlags("encryption-provider-config=" + path.Join(ownDir, EncryptionFile))
	}
	p.Mounts = append(slices.Clip(p.Mounts), Mount{options.Own, ownDir})
	p.Env = append(slices.Clip(p.Env), "GOMEMLIMIT="+strconv.FormatInt(options.Memory, 10))
	return p
}

// Proxy returns a kube-proxy that validates the file config.conf in a directory, writes it out again and ends.
func Proxy(image, own string) Program {
	return Program{
		Image: image, Mounts: []Mount{{own, ownDir}},
		Command: []string{"kube-proxy", "--config=" + ownDir + "/config.conf", "--write-config-to=" + scratchDir + "/config.conf"},
	}
}

// APIVersions returns those that an API server's --runtime-config turns on by name.
func (p Program) APIVersions() (versions []string) {
	for _, item := range p.listed("runtime-config") {
		name, value, _ := strings.Cut(item, "=")
		if on, err := strconv.ParseBool(cmp.Or(value, "true")); on && err == nil && strings.Count(name, "/") == 1 && !strings.HasPrefix(name, "api/") {
			versions = append(versions, name)
		}
	}
	return versions
}

// listed returns the items of a flag that takes a list, and that may be repeated.
func (p Program) listed(name string) (items []string) {
	for _, flag := range kubeadmconfig.ParseFlags(p.Command).Named(name) {
		items = append(items, strings.Fields(strings.ReplaceAll(flag.Value, ",", " "))...)
	}
	return items
}

func (p Program) withoutFlags(names ...string) Program {
	for _, name := range names {
		p.Command = without(p.Command, name)
	}
	return p
}

// withFlags sets each NAME=VALUE in place of any that the command has.
func (p Program) withFlags(flags ...string) Program {
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		p.Command = append(without(p.Command, name), "--"+flag)
	}
	return p
}
