package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// RenewalInput is what the steps of a renewal depend on. None of it needs the API.
type RenewalInput struct {
	// PKI holds the hosts that take part. One that could not be read is left out.
	PKI     *cluster.PKI
	Hop     cluster.Hop
	Options cluster.Options
	// Began is when the run started. What has been renewed since is not renewed again.
	Began time.Time
}

// Renewal returns the steps of `kubehop certs renew`, or none if no certificate is due.
//
// Hosts on which a vital certificate has expired may be down, and cannot wait for each other: they get their files and are
// started together. That leaves alone whatever is found to work, so every server then takes its turn as on a live cluster.
// The dead workers come first. A control plane may start by itself once it has its files, and if the run ended there, the
// controller manager would evict the pods of every node that is still silent.
func Renewal(in RenewalInput) cluster.HopPlan {
	var servers, workers []renewalHost
	for _, read := range in.PKI.Hosts {
		if host := in.host(read); read.Err == nil && host.serves() {
			servers = append(servers, host)
		} else if read.Err == nil && host.takesPart() {
			workers = append(workers, host)
		}
	}
	if !slices.ContainsFunc(slices.Concat(servers, workers), renewalHost.takesPart) {
		return cluster.HopPlan{Hop: in.Hop}
	}
	slices.SortStableFunc(servers, func(a, b renewalHost) int { return cmp.Compare(a.turn(), b.turn()) })
	dead := cluster.Filter(workers, func(h renewalHost) bool { return h.expired })
	live := cluster.Filter(workers, func(h renewalHost) bool { return !h.expired })

	var down []renewalHost
	turn := []func(renewalHost) []cluster.Step{renewalHost.renew, renewalHost.reload, renewalHost.health}
	serversTurn := turn
	if slices.ContainsFunc(servers, func(h renewalHost) bool { return h.expired }) {
		down, serversTurn = servers, turn[1:] // an API server is down without etcd too, whatever its own certificates
	}
	whole := func(kind cluster.StepKind, title string) []cluster.Task {
		return once(cluster.Step{Kind: kind, Version: in.Hop.Kubernetes, Title: title, Estimate: usualTime(kind, false)})
	}
	return cluster.HopPlan{Hop: in.Hop, Phases: withTasks([]cluster.Phase{
		oneByOne("backup", whole(cluster.StepBackup, "back up etcd, and each host's configuration and certificates")),
		titled("start the workers' kubelets", allAtOnce("revive-workers", onHosts(dead, renewalHost.renew, renewalHost.revive))),
		titled("new certificates for the control plane", allAtOnce("renew", onHosts(down, renewalHost.renew))),
		titled("start the control plane", allAtOnce("revive", onHosts(down, renewalHost.revive))),
		titled("wait for etcd and the API", allAtOnce("servers", onHosts(down, renewalHost.serversHealth))),
		titled("control plane", oneByOne("control-plane", onHosts(cluster.Filter(servers, renewalHost.takesPart), serversTurn...))),
		titled("wait for the workers' kubelets", allAtOnce("revived-workers", onHosts(dead, renewalHost.health))),
		window("workers", in.Options.MaxUnavailable.Of(len(in.PKI.Hosts)-len(servers)), onHosts(live, turn...)),
		oneByOne("verify", whole(cluster.StepVerify, "verify the certificates and the nodes")),
		allAtOnce("tidy", onHosts(slices.Concat(servers, workers), renewalHost.tidy)),
	})}
}

// RenewStep returns the step that replaces certificates on a host. It restarts nothing, and needs nothing to be running.
func RenewStep(host *cluster.Host, version cluster.Version, name string, files []cluster.RenewedFile) cluster.Step {
	on := renewalHost{Host: host, version: version, member: host.Member() != nil}
	step := on.step(cluster.StepRenew, "renew "+cluster.Count(len(files), "certificate"))
	step.Name, step.Renewing = name, &cluster.Renewing{Files: files}
	return step
}

// renewalHost is a host with its part in a renewal.
type renewalHost struct {
	*cluster.Host
	version cluster.Version
	due     []cluster.RenewedFile
	expired bool
	member  bool
}

func (in RenewalInput) host(read *cluster.HostCertificates) renewalHost {
	expired := slices.ContainsFunc(read.Certificates, func(c cluster.Certificate) bool { return c.Vital() && c.Renewable() && c.ExpiredAt(in.PKI.Time) })
	return renewalHost{
		Host: read.Host, version: in.Hop.Kubernetes, due: DueFiles(in.PKI, read, in.Began),
		expired: expired || read.Host.HadExpired(), member: read.RunsMember(),
	}
}

func (h renewalHost) serves() bool { return h.ControlPlane() || h.member }

// takesPart is also true of a host whose files are new, and which may not have been restarted.
func (h renewalHost) takesPart() bool { return len(h.due) > 0 || h.InRenewal() }

// turn puts the hosts that only run etcd first, and last the one with the cluster's address, which then moves only once.
func (h renewalHost) turn() int {
	switch {
	case !h.ControlPlane():
		return 0
	case !h.HoldsEndpoint:
		return 1
	}
	return 2
}

func onHosts(hosts []renewalHost, parts ...func(renewalHost) []cluster.Step) (tasks []cluster.Task) {
	for _, host := range hosts {
		task := cluster.Task{Node: cmp.Or(host.NodeName, host.Name)}
		for _, part := range parts {
			task.Steps = append(task.Steps, part(host)...)
		}
		if len(task.Steps) > 0 {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

func (h renewalHost) step(kind cluster.StepKind, title string) cluster.Step {
	step := cluster.Step{
		Kind: kind, Node: cmp.Or(h.NodeName, h.Name), Host: h.Name, Version: h.version, Title: title, Estimate: usualTime(kind, h.serves()),
		ControlPlane: h.ControlPlane(), Quorum: h.serves(), KeepsKubelet: true, Renewing: &cluster.Renewing{Again: len(h.due) > 0},
	}
	if h.member && h.Manifests[cluster.EtcdPod] == "" { // a unit beside the static pod would take its ports
		step.Etcd = h.Etcd
	}
	return step
}

func (h renewalHost) renew() []cluster.Step {
	switch {
	case len(h.due) == 0:
		return nil
	case h.expired:
		return []cluster.Step{RenewStep(h.Host, h.version, cluster.AfterExpiry, h.due)}
	}
	return []cluster.Step{RenewStep(h.Host, h.version, "", h.due)}
}

func (h renewalHost) revive() []cluster.Step {
	if h.serves() {
		return []cluster.Step{h.step(cluster.StepRevive, "start what is down")}
	}
	return []cluster.Step{h.step(cluster.StepRevive, "start the kubelet")}
}

func (h renewalHost) reload() []cluster.Step {
	if h.serves() {
		return []cluster.Step{h.step(cluster.StepReload, "restart what holds an old certificate")}
	}
	return []cluster.Step{h.step(cluster.StepReload, "restart the kubelet, if it holds an old certificate")}
}

func (h renewalHost) serversHealth() []cluster.Step {
	step := h.step(cluster.StepRenewalHealth, "wait for etcd and the API server")
	step.Name = cluster.ServersOnly
	return []cluster.Step{step}
}

func (h renewalHost) health() []cluster.Step {
	return []cluster.Step{h.step(cluster.StepRenewalHealth, "wait until it works with the new certificates")}
}

func (h renewalHost) tidy() []cluster.Step {
	return []cluster.Step{h.step(cluster.StepTidy, "remove temporary files")}
}
