package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const (
	mebibyte = 1 << 20
	// LeastMemory is the lowest cap with which a control plane starts at all.
	LeastMemory = 512 * mebibyte
	// smallMemory is the cap on a host that only runs kubeadm and a kubelet.
	smallMemory = 384 * mebibyte
	// evictionMemory is what a kubelet wants available by default. A host with no kubelet keeps as much.
	evictionMemory = 100 * mebibyte
	// Above its kubelet's threshold, a host must have startMargin beyond the cap at the start, and endMargin at all times.
	startMargin = 284 * mebibyte
	endMargin   = 100 * mebibyte
)

// place is where a rehearsal runs.
type place struct {
	// host holds the copy, under a cap of memory. source is the control plane whose settings and files that gets.
	host   *cluster.Host
	memory int64
	source *cluster.Node
}

// memoryFor returns the cap for a copy. The data are there twice during the restore, and an API server keeps every pod and Secret decoded.
func (w *walk) memoryFor(host *cluster.Host) int64 {
	if w.Request.Memory != 0 {
		return w.Request.Memory
	}
	var data int64
	for _, member := range w.facts.Etcd.Members {
		data = max(data, member.DBSize)
	}
	memory := 1024*mebibyte + 5*data
	if host.Runtime.Kind() != cluster.Containerd { // its images cannot be mounted, and are unpacked in memory
		memory += 512 * mebibyte
	}
	const unit = 64 * mebibyte
	return (memory + unit - 1) / unit * unit
}

// candidate is a host and its room, or why that is unknown.
type candidate struct {
	host *cluster.Host
	room cluster.Room
	err  error
}

func (w *walk) measure(ctx context.Context, host *cluster.Host) candidate {
	if host.Err != nil {
		return candidate{host: host, err: host.Err}
	}
	room, err := w.Sandboxes.Room(ctx, host)
	w.rooms[host.Name] = room
	return candidate{host, room, err}
}

func (w *walk) choosePlace(ctx context.Context) (place, error) {
	if !w.facts.Etcd.HasQuorum() {
		return place{}, cluster.Refusal("etcd has no healthy member that could give a snapshot", "`kubehop status` shows its members")
	}
	planes := cluster.Filter(w.facts.ControlPlanes(), func(node *cluster.Node) bool {
		return node.Host != nil && node.Host.Survey != nil && node.Host.Manifests[cluster.APIServer] != ""
	})
	if len(planes) == 0 {
		return place{}, cluster.Refusal("no control plane's files could be read", "`kubehop plan` says why")
	}
	candidates := cluster.Map(planes, func(node *cluster.Node) candidate { return w.measure(ctx, node.Host) })
	if slices.ContainsFunc(candidates, func(c candidate) bool { return c.room.Locked }) || slices.ContainsFunc(w.facts.Hosts, runsJob) {
		return place{}, &cluster.Problem{Outcome: cluster.Locked, What: "another run is changing this cluster", Fix: "rehearse when it has ended"}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.room.Memory, a.room.Memory) })
	hosts, err := w.named(ctx, candidates)
	if err != nil {
		return place{}, err
	}
	host, err := w.firstWithRoom(hosts, true, "no control plane has room for the copy", "name another host of the inventory with --on")
	if err != nil {
		return place{}, cmp.Or(context.Cause(ctx), err)
	}
	source := host
	if !slices.ContainsFunc(planes, func(node *cluster.Node) bool { return node.Host == host }) {
		if source, err = w.firstWithRoom(candidates, false, "no control plane has room to run the new kubeadm", "make room on one"); err != nil {
			return place{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	return place{host, w.memoryFor(host), planes[slices.IndexFunc(planes, func(node *cluster.Node) bool { return node.Host == source })]}, nil
}

// runsJob reports whether a step still runs on a host. It may have outlived its kubehop, and so the lock.
func runsJob(host *cluster.Host) bool {
	return slices.ContainsFunc(host.Jobs, func(job cluster.Job) bool { return job.State == cluster.JobRunning })
}

// named returns the host that the operator has named, or else the control planes.
func (w *walk) named(ctx context.Context, planes []candidate) ([]candidate, error) {
	on := w.Request.On
	if on == "" {
		return planes, nil
	}
	i := slices.IndexFunc(w.facts.Hosts, func(host *cluster.Host) bool { return host.Name == on })
	if i < 0 {
		i = slices.IndexFunc(w.facts.Hosts, func(host *cluster.Host) bool { return host.NodeName == on })
	}
	if i < 0 {
		names := cluster.Map(w.facts.Hosts, func(host *cluster.Host) string { return host.Name })
		return nil, cluster.InputError(fmt.Sprintf("--on: the inventory has no host %q", on), "add it there, or name one of "+cluster.List(names))
	}
	return []candidate{w.measure(ctx, w.facts.Hosts[i])}, nil
}

func (w *walk) firstWithRoom(candidates []candidate, forCopy bool, what, fix string) (*cluster.Host, error) {
	problem := cluster.Refusal(what, fix)
	if forCopy && w.Request.On != "" {
		problem.What, problem.Fix = w.Request.On+" has no room for the copy", "make room there, or name another host with --on"
	}
	for _, each := range candidates {
		lack := w.lack(each, forCopy)
		if lack == "" {
			return each.host, nil
		}
		problem.Log = append(problem.Log, each.host.Name+" "+lack)
	}
	return nil, problem
}

// lack says why a host cannot have a sandbox, in words that follow its name. It is empty if it can.
func (w *walk) lack(c candidate, forCopy bool) string {
	lacks, memory := c.room.Lacks, int64(smallMemory)
	if forCopy {
		lacks, memory = slices.Concat(lacks, c.room.LacksForCopy), w.memoryFor(c.host)
	}
	keptMemory := memoryThreshold(c.host, c.room) + startMargin
	switch {
	case c.err != nil:
		return "could not be asked: " + cluster.Printable(cluster.Reason(c.err))
	case len(lacks) > 0:
		return "lacks " + cluster.List(lacks)
	case c.room.Memory < memory+keptMemory:
		return fmt.Sprintf("has %s of memory to spare, and needs %s for the rehearsal and %s for itself", size(c.room.Memory), size(memory), size(keptMemory))
	}
	hops := int64(len(w.Hops))
	staging, images := hops*400*mebibyte, int64(0)
	if forCopy {
		images = hops * 600 * mebibyte
	}
	if w.options.Bundle != "" {
		staging = 2*staging + images // as delivered, and as staged
	}
	if c.room.Staging.Mount == c.room.Images.Mount {
		staging, images = staging+images, staging+images
	}
	return cmp.Or(lackOfDisk(c.host, c.room.Staging, staging), lackOfDisk(c.host, c.room.Images, images))
}

func lackOfDisk(host *cluster.Host, disk cluster.Disk, need int64) string {
	kept := evictionThreshold(host, "fs.available", "15%", disk.Size)
	if need == 0 || disk.Free-need >= kept {
		return ""
	}
	lack := fmt.Sprintf("has %s free in %s, and needs %s for downloads", size(disk.Free), disk.Mount, size(need))
	if kept > 0 {
		lack += "; its kubelet evicts pods below " + size(kept)
	}
	return lack
}

func memoryThreshold(host *cluster.Host, room cluster.Room) int64 {
	return max(evictionMemory, evictionThreshold(host, "memory.available", "100Mi", room.Capacity))
}

// evictionThreshold returns the free bytes below which the host's kubelet may evict pods, for the signals that end in these words.
func evictionThreshold(host *cluster.Host, signal, byDefault string, capacity int64) (threshold int64) {
	if host.NodeName == "" {
		return 0
	}
	var settings kubeadmconfig.KubeletSettings
	if host.Survey != nil {
		settings, _ = kubeadmconfig.ParseKubelet(host.Survey.KubeletConfig.Text, nil) // without it, the default counts
	}
	var values []string
	hard := cluster.Flag(host.KubeletArgs, "eviction-hard") != ""
	for path := range settings {
		hard = hard || strings.HasPrefix(path, "evictionHard ")
		if (strings.HasPrefix(path, "evictionHard ") || strings.HasPrefix(path, "evictionSoft ")) && strings.HasSuffix(path, signal) {
			values = append(values, settings.Text(path))
		}
	}
	for item := range strings.SplitSeq(cluster.Flag(host.KubeletArgs, "eviction-hard")+","+cluster.Flag(host.KubeletArgs, "eviction-soft"), ",") {
		if _, value, found := strings.Cut(item, signal+"<"); found {
			values = append(values, value)
		}
	}
	if !hard || settings["mergeDefaultEvictionSettings"] == "true" {
		values = append(values, byDefault)
	}
	for _, value := range values {
		if percent, err := strconv.ParseFloat(strings.TrimSuffix(value, "%"), 64); err == nil && strings.HasSuffix(value, "%") && percent < 100 {
			threshold = max(threshold, int64(percent/100*float64(capacity))) // 100% turns the signal off
		} else if quantity, err := resource.ParseQuantity(value); err == nil {
			threshold = max(threshold, quantity.Value())
		}
	}
	return threshold
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

// openSandboxes must have the host's and the source's. Without another, the rehearsal goes on and names what it leaves out.
func (w *walk) openSandboxes(ctx context.Context) error {
	names := slices.Concat([]string{w.host.Name, w.source.Host.Name}, w.plan.Hosts())
	for i, name := range names {
		if slices.Index(names, name) < i {
			continue
		}
		host, memory := w.facts.Hosts[slices.IndexFunc(w.facts.Hosts, func(host *cluster.Host) bool { return host.Name == name })], int64(smallMemory)
		if host == w.host {
			memory = w.memory
			w.tell(cluster.Version{}, fmt.Sprintf("open a sandbox on %s, with a cap of %s", name, size(memory)))
		}
		needed := host == w.host || host == w.source.Host
		var sandbox cluster.Sandbox
		var err error
		if !needed {
			if lack := w.lack(w.measure(ctx, host), false); lack != "" {
				err = errors.New(name + " " + lack)
			}
		}
		if err == nil {
			sandbox, err = w.Sandboxes.Open(ctx, host, memory, memoryThreshold(host, w.rooms[name])+endMargin)
		}
		switch {
		case err == nil:
			w.sandboxes[name] = sandbox
		case needed || ctx.Err() != nil:
			return cmp.Or(context.Cause(ctx), asRefusal(err))
		default:
			w.leaveOut(cluster.Version{}, name, err)
		}
	}
	return nil
}

// asRefusal says of a failure that it has changed nothing, and left nothing to resume.
func asRefusal(err error) error {
	if cluster.OutcomeOf(err) != cluster.Failed {
		return err
	}
	return cluster.Refusal("the rehearsal cannot begin: "+cluster.Reason(err), "correct that, and rehearse again").Wrapping(err)
}
