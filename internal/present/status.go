package present

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Status is what `kubehop status` shows. Its JSON keys are a contract.
type Status struct {
	Cluster  string `json:"cluster"`
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
	// Kubernetes is the oldest running API server's version.
	Kubernetes    cluster.Version `json:"kubernetes,omitzero"`
	EndOfLife     string          `json:"endOfLife,omitempty"`
	Hosts         []hostStatus    `json:"hosts"`
	Versions      []route.Reading `json:"versions"`
	Disagreements []string        `json:"disagreements"`
	Unfinished    *cluster.Run    `json:"unfinished"`
	// Partial is the record of a run that left nodes behind on purpose.
	Partial *cluster.PartialRun `json:"partial"`
	// ExternalEtcd is empty where etcd is stacked.
	ExternalEtcd []memberStatus `json:"externalEtcd"`
	// Skipped are the workers that the latest run left behind.
	Skipped []string      `json:"skipped"`
	Lock    *cluster.Lock `json:"lock,omitempty"`
	// ExpiredCertificates is set where they are why the API does not answer.
	ExpiredCertificates []listedCertificate `json:"expiredCertificates,omitempty"`
}

type hostStatus struct {
	Name    string          `json:"name"`
	Node    string          `json:"node,omitempty"`
	Role    cluster.Role    `json:"role,omitempty"`
	Kubelet cluster.Version `json:"kubelet,omitzero"`
	Install cluster.Method  `json:"install,omitempty"`
	State   string          `json:"state"`
	// Error says why the host could not be inspected.
	Error string `json:"error,omitempty"`
}

type memberStatus struct {
	Name string `json:"name"`
	// Host is empty if no host of the inventory runs the member.
	Host     string          `json:"host,omitempty"`
	Endpoint string          `json:"endpoint"`
	Version  cluster.Version `json:"version,omitzero"`
	State    string          `json:"state"`
}

// NewStatus describes a cluster. Each of the two runs may be nil.
func NewStatus(facts *cluster.Facts, unfinished, latest *cluster.Run) Status {
	readings, disagreements := route.Versions(facts)
	report := Status{
		Cluster: facts.ID, Name: facts.Config.ClusterName, Endpoint: facts.Config.Endpoint,
		Versions: append([]route.Reading{}, readings...), Disagreements: append([]string{}, disagreements...),
		Unfinished: unfinished, Skipped: []string{}, Hosts: []hostStatus{},
		Partial: facts.Partial, ExternalEtcd: externalMembers(facts),
	}
	oldest, newest := facts.APIServers()
	report.Kubernetes, report.EndOfLife = oldest, route.EndOfLife(oldest)
	nodes := map[*cluster.Host]*cluster.Node{}
	for _, node := range facts.Nodes {
		nodes[node.Host] = node
		if latest != nil && slices.Contains(latest.Skipped, node.Name) && (node.Kubelet.Less(newest) || node.OurCordon) {
			report.Skipped = append(report.Skipped, node.Name)
		}
	}
	for _, host := range facts.Hosts {
		status := describeHost(host, nodes[host], len(facts.Nodes) > 0)
		if host.Err != nil {
			status.Error = cluster.Printable(host.Err.Error())
		}
		report.Hosts = append(report.Hosts, status)
		report.Lock = cmp.Or(report.Lock, host.Lock)
	}
	for _, node := range facts.Nodes {
		if node.Host == nil {
			report.Hosts = append(report.Hosts, hostStatus{Node: node.Name, Role: node.Role(), Kubelet: node.Kubelet, State: NodeState(node)})
		}
	}
	return report
}

func externalMembers(facts *cluster.Facts) []memberStatus {
	if !facts.Config.ExternalEtcd || len(facts.Etcd.Members) == 0 {
		return []memberStatus{}
	}
	return cluster.Map(facts.Etcd.Members, func(member cluster.EtcdMember) memberStatus {
		state := cmp.Or(member.Fault, "healthy")
		if member.Leader {
			state += ", leader"
		} else if member.Learner {
			state += ", learner"
		}
		return memberStatus{member.Name, member.Host, member.Endpoint, member.Version, state}
	})
}

func describeHost(host *cluster.Host, node *cluster.Node, apiAnswers bool) hostStatus {
	switch {
	case node != nil:
		return hostStatus{Name: host.Name, Node: node.Name, Role: node.Role(), Kubelet: node.Kubelet, Install: host.Install.Method, State: NodeState(node)}
	case host.Err != nil:
		return hostStatus{Name: host.Name, State: "unreachable"}
	case host.NodeName != "" && !apiAnswers:
		return hostStatus{Name: host.Name, Node: host.NodeName, Install: host.Install.Method, State: "unknown: the API does not answer"}
	case host.Etcd != nil, slices.Contains(host.ListedRoles, cluster.RoleEtcd) && len(host.ListedRoles) == 1:
		return hostStatus{Name: host.Name, Role: cluster.RoleEtcd, State: "reached, not a node"}
	}
	return hostStatus{Name: host.Name, State: "not in the cluster"}
}

// NodeState says whether a node is ready and cordoned, and if none of the inventory's hosts is that node.
func NodeState(node *cluster.Node) string {
	state := "NotReady"
	if node.Ready {
		state = "Ready"
	}
	if node.OurCordon {
		state += ", cordoned by kubehop"
	} else if node.Cordoned {
		state += ", cordoned"
	}
	if node.Host == nil {
		state += ", no host reached"
	}
	return state
}

// WriteText writes the status for a terminal. It is no Document, as scripts look for its rows in the first column.
func (r Status) WriteText(w io.Writer) {
	if r.Cluster != "" {
		WriteLines(w, "", strings.Join(strings.Fields(fmt.Sprintf("Cluster %s %s (%s)", r.Name, r.Endpoint, r.Cluster)), " "))
	}
	if !r.Kubernetes.IsZero() {
		fmt.Fprintf(w, "Kubernetes %s, end of life %s\n", r.Kubernetes, cmp.Or(r.EndOfLife, "not known"))
	}
	var hosts, members, versions [][]string
	for _, host := range r.Hosts {
		hosts = append(hosts, []string{host.Name, host.Node, string(host.Role), host.Kubelet.String(), string(host.Install), host.State})
	}
	for _, m := range r.ExternalEtcd {
		members = append(members, []string{m.Name, cmp.Or(m.Host, "(not in the inventory)"), m.Endpoint, strings.TrimPrefix(m.Version.String(), "v"), m.State})
	}
	for _, agreed := range route.Agreements(r.Versions) {
		versions = append(versions, []string{agreed.What, agreed.Version, agreed.Where(), agreed.Source})
	}
	fmt.Fprintln(w)
	WriteTable(w, "", []string{"HOST", "NODE", "ROLE", "KUBELET", "INSTALL", "STATE"}, hosts)
	if len(members) > 0 {
		fmt.Fprintln(w)
		WriteTable(w, "", []string{"EXTERNAL ETCD", "HOST", "ENDPOINT", "VERSION", "STATE"}, members)
	}
	fmt.Fprintln(w)
	WriteTable(w, "", []string{"WHAT", "VERSION", "ON", "SOURCE"}, versions)

	paragraph := func(text string) { WriteLines(w, "", "\n"+cluster.MaskLogins(text)) }
	if len(r.Disagreements) > 0 {
		paragraph("! " + strings.Join(r.Disagreements, "\n! "))
	}
	if len(r.Skipped) > 0 {
		paragraph("Skipped in the latest run, and still behind: " + strings.Join(r.Skipped, ", "))
	}
	if r.Partial != nil {
		paragraph(PartialRun(r.Partial) + " `kubehop upgrade` picks up the rest.")
	}
	if r.Lock != nil {
		paragraph(fmt.Sprintf("Locked by %s on %s since %s.", r.Lock.User, r.Lock.Host, r.Lock.Started.Local().Format(time.DateTime)))
	}
	if run := r.Unfinished; run != nil {
		target := run.Route[len(run.Route)-1].Release
		switch {
		case run.Rollback != nil:
			paragraph(fmt.Sprintf("A rollback to %s is unfinished. `kubehop rollback` continues it.", target))
		case run.IsRenewal():
			paragraph(UnfinishedRenewal)
		case run.IsPass():
			paragraph(UnfinishedPass(run))
		case run.BetweenSittings:
			paragraph(fmt.Sprintf("An upgrade to %s is between two sittings. `kubehop resume` goes on with it.", target))
		default:
			paragraph(fmt.Sprintf("An upgrade to %s is unfinished, in the hop to %s. `kubehop resume` continues it.", target, run.Left()[0].Release))
		}
		if run.LastStep != "" {
			WriteLines(w, "  ", "Last begun: "+cluster.MaskLogins(run.LastStep))
		}
	}
}

// PartialRun says that a run left nodes behind on purpose.
func PartialRun(p *cluster.PartialRun) string {
	target := cmp.Or(strings.TrimSpace(p.Target.Kubernetes+" "+p.Target.Distribution), p.Version.String())
	return fmt.Sprintf("A run to %s left %s behind %s on purpose (%s, %s).",
		target, cluster.Count(p.Left, "node"), p.Version, p.Operator, p.Time.Local().Format("2006-01-02 15:04"))
}
