package sim

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/script"
)

type hosts struct{ *Client }

func (h hosts) Connect(ctx context.Context, report func(string, error)) error {
	var errs []error
	for _, n := range h.cluster.nodes {
		err := h.onHost(ctx, Op{Name: "Connect", Node: n.name}, func(*node) {})
		errs = append(errs, err, h.cluster.spec.Clock.Sleep(ctx, h.cluster.scaled(20)/time.Duration(len(h.cluster.nodes))))
		report(n.name, err)
	}
	return errors.Join(errs...)
}

func (h hosts) Inspect(ctx context.Context, name string) (host *cluster.Host, err error) {
	err = h.onHost(ctx, Op{Name: "Inspect", Node: name}, func(n *node) { host = h.cluster.inspect(n) })
	return host, err
}

func (c *Cluster) inspect(n *node) *cluster.Host {
	packages := []string{"kubeadm", "kubectl", "kubelet"}
	host := &cluster.Host{
		Name: n.name, NodeName: n.name, CA: "simulated", Managed: n.managed, Rebooting: n.rebooting, Manifests: map[cluster.Component]string{},
		Kubeadm: cluster.Binary{Path: "/usr/bin/kubeadm", Version: n.installed}, Kubelet: cluster.Binary{Path: "/usr/bin/kubelet", Version: n.installed},
		Install: cluster.Install{Method: cluster.Apt, Arch: cmp.Or(c.spec.Arch, "amd64"), Packages: packages, Holds: packages,
			SourceFile: "/etc/apt/sources.list.d/kubernetes.list"},
	}
	host.RuntimeInstall = n.runtime.install()
	host.RuntimeInstall.Arch = host.Install.Arch
	for name, part := range n.components {
		switch {
		case !n.isStatic(name):
			host.Etcd = &cluster.EtcdService{Unit: "etcd", Name: n.name, DataDir: "/var/lib/etcd", PeerURL: n.peerURL(),
				Path: "/usr/local/bin/etcd", Version: n.etcd}
		case part.interruptedAt.IsZero():
			if image := part.image(name); part.manifestImage != image {
				part.manifest, part.manifestImage = c.manifest(n, name, image), image
			}
			host.Manifests[name] = part.manifest
		default:
			host.InterruptedAt = part.interruptedAt
		}
	}
	for key, job := range n.jobs {
		host.Jobs = append(host.Jobs, cluster.Job{Version: key.version, Kind: key.kind, Name: key.name, State: job.state})
	}
	slices.SortFunc(host.Jobs, func(a, b cluster.Job) int {
		return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	if server := n.components[cluster.APIServer]; server != nil && server.interruptedAt.IsZero() {
		host.APIServer = server.version
	}
	if n.kubeletUp {
		host.KubeletArgs = []string{"--config=" + cluster.KubeletConfigFile}
	}
	host.Cgroup = n.cgroups.version()
	n.describeRuntime(host)
	if n.locked() {
		host.Lock = new(n.lock)
	}
	return host
}

// manifest returns a node's static pod as kubeadm would write it from the cluster's settings, so that the checks find no drift.
func (c *Cluster) manifest(n *node, name cluster.Component, image string) string {
	config, _ := kubeadmconfig.Parse("apiVersion: kubeadm.k8s.io/v1beta4\nclusterName: demo\n" + c.encryptionSettings) // the text is valid
	return config.Stock(name, kubeadmconfig.Machine{Name: n.name, Address: n.address, Port: "6443"}, image)
}

func (c *component) image(name cluster.Component) string {
	if name == cluster.EtcdPod {
		return cmp.Or(c.ownImage, "registry.k8s.io/etcd:"+defaults(c.version).Etcd)
	}
	return fmt.Sprintf("registry.k8s.io/%s:%s", name, c.version.ImageTag())
}

func (h hosts) EtcdV2(ctx context.Context, host *cluster.Host) (cluster.EtcdV2, error) {
	return cluster.EtcdV2{}, h.onHost(ctx, Op{Name: "EtcdV2", Node: host.Name}, func(*node) {})
}

func (h hosts) Source(ctx context.Context, host *cluster.Host, _ cluster.Version, _ cluster.Options) (cluster.Source, error) {
	return cluster.Source{}, h.onHost(ctx, Op{Name: "Source", Node: host.Name}, func(*node) {})
}

func (h hosts) Offers(ctx context.Context, host *cluster.Host, first, last int, _ cluster.Options) (cluster.Offers, error) {
	offers := cluster.Offers{Source: "the package source of " + host.NodeName}
	offers.Versions = slices.DeleteFunc(slices.Clone(h.cluster.spec.Offers), func(v cluster.Version) bool { return v.Minor() < first || v.Minor() > last })
	return offers, h.onHost(ctx, Op{Name: "Offers", Node: host.Name}, func(*node) {})
}

// Script returns what a real node would run.
func (hosts) Script(step cluster.Step) string { return script.ForStep(step) }

func (h hosts) Start(ctx context.Context, step cluster.Step, attempt string) error {
	return h.onHost(ctx, Op{Name: "Start", Node: step.Host, Step: step.Kind}, func(n *node) { h.cluster.start(n, step, attempt) })
}

func (n *node) job(step cluster.Step) *job {
	return cmp.Or(n.jobs[jobOf(step)], &job{state: cluster.JobAbsent})
}

func (h hosts) State(ctx context.Context, step cluster.Step) (state cluster.JobState, err error) {
	err = h.onHost(ctx, Op{Name: "State", Node: step.Host, Step: step.Kind}, func(n *node) { state = n.job(step).state })
	return state, err
}

func (h hosts) Follow(ctx context.Context, step cluster.Step, offset int64) (progress cluster.Progress, err error) {
	var untilNextLine time.Duration
	err = h.onHost(ctx, Op{Name: "Follow", Node: step.Host, Step: step.Kind}, func(n *node) {
		job := n.job(step)
		progress = cluster.Progress{Lines: slices.Clone(job.output[min(int(offset), len(job.output)):]), Offset: int64(len(job.output)), State: job.state}
		if job.state == cluster.JobFailed {
			progress.Exit = 1
		}
		untilNextLine = job.next.Sub(h.cluster.now)
	})
	if err == nil && progress.State == cluster.JobRunning && len(progress.Lines) == 0 {
		err = h.cluster.spec.Clock.Sleep(ctx, min(max(untilNextLine, time.Second), 5*time.Second))
	}
	return progress, err
}

func (h hosts) Tidy(ctx context.Context, host string, keep ...cluster.Version) error {
	return h.onHost(ctx, Op{Name: "Tidy", Node: host}, func(n *node) {
		clear(n.runtime.before)
		maps.DeleteFunc(n.jobs, func(key jobKey, _ *job) bool { return !slices.Contains(keep, key.version) })
	})
}

func (h hosts) Deliver(ctx context.Context, step cluster.Step) (err error) {
	var certificates map[string]time.Time
	if step.Restore != nil {
		if certificates, err = certificatesIn(step.Restore.Archive); err != nil {
			return err
		}
	}
	return h.onHost(ctx, Op{Name: "Deliver", Node: step.Host, Step: step.Kind}, func(n *node) {
		if certificates != nil {
			n.certificates.delivered = certificates
		}
	})
}

// RunHere runs nothing: a hook is meant for a real cluster.
func (h hosts) RunHere(ctx context.Context, step cluster.Step, output func(string)) (int, error) {
	output("a simulation runs no hook")
	return 0, h.do(ctx, Op{Name: "RunHere", Node: step.Host, Step: step.Kind}, func() error { h.cluster.ranHook(step); return nil })
}

func (h hosts) Logs(ctx context.Context, host string) (lines []string, err error) {
	err = h.onHost(ctx, Op{Name: "Logs", Node: host}, func(n *node) {
		lines = []string{fmt.Sprintf(`kubelet: "Kubelet version" kubeletVersion=%q`, n.kubelet),
			fmt.Sprintf(`kubelet: "Node was previously registered" node=%q`, n.name)}
	})
	return lines, err
}

func (h hosts) Archive(ctx context.Context, host *cluster.Host, to io.Writer) error {
	var files map[string]string
	if err := h.onHost(ctx, Op{Name: "Archive", Node: host.Name}, func(n *node) { files = h.cluster.archivedCertificates(n) }); err != nil {
		return err
	}
	for name, text := range host.Manifests {
		files[name.Path()] = text
	}
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	err := archive.WriteHeader(&tar.Header{Name: "etc/kubernetes/", Mode: 0o755})
	for path, text := range files {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o600, Size: int64(len(text))}))
		_, writeErr := io.WriteString(archive, text)
		err = errors.Join(err, writeErr)
	}
	if err = errors.Join(err, archive.Close()); err == nil {
		_, err = to.Write(gzipped(plain.Bytes()))
	}
	return err
}

// Locks run on the wall clock, as the executor renews them by it.
func (n *node) locked() bool {
	return n.lock.Token != "" && time.Since(n.lockRenewed) < cluster.LockLifetime
}

func (h hosts) Claim(ctx context.Context, host string, lock cluster.Lock, takeOver bool) (standing cluster.Lock, err error) {
	err = h.onHost(ctx, Op{Name: "Claim", Node: host}, func(n *node) {
		if !n.locked() || n.lock.Token == lock.Token || takeOver && n.lock.StateDir == lock.StateDir {
			n.lock, n.lockRenewed = lock, time.Now()
		}
		standing = n.lock
	})
	return standing, err
}

func (h hosts) Release(ctx context.Context, host string, lock cluster.Lock) error {
	return h.onHost(ctx, Op{Name: "Release", Node: host}, func(n *node) {
		if n.lock.Token == lock.Token {
			n.lock = cluster.Lock{}
		}
	})
}
