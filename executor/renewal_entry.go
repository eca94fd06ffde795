package executor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

const finishRenewal = "finish it with `kubehop resume`, or end it with `kubehop certs renew --abandon`"

// PreviewRenewal works out the steps and findings of `kubehop certs renew`. It changes nothing, and needs no API.
// The preview has one plan, which has no phases if no certificate is due.
func (s *Session) PreviewRenewal(ctx context.Context, options cluster.Options) (*cluster.Preview, error) {
	hosts := s.found.Inspect(ctx, discover.WorthAsking)
	hop, began := renewalOf(hosts), s.config.Clock.Now()
	if current := s.journaled(); current != nil && current.IsRenewal() {
		hop, began = current.Route[0], current.Started
	}
	return s.previewRenewal(ctx, hosts, plan.RenewalInput{Hop: hop, Options: options, Began: began})
}

// RenewCertificates resumes the unfinished renewal, or else makes a new one. That is planned from fresh facts, then confirmed.
func (s *Session) RenewCertificates(ctx context.Context, options cluster.Options) (cluster.Summary, error) {
	return s.renewBefore(ctx, cluster.Target{}, options)
}

// renewBefore notes in the journal the target of the upgrade that is to follow, if there is one.
func (s *Session) renewBefore(ctx context.Context, target cluster.Target, options cluster.Options) (cluster.Summary, error) {
	if err := s.lock(ctx); err != nil {
		return cluster.Summary{}, err
	}
	if s.renewalUnfinished() != nil {
		return s.resume(ctx, false)
	}
	current := s.draft(target, []cluster.Hop{renewalOf(s.found.Known())}, options)
	current.Procedure = cluster.ProcedureRenew
	return s.newRenewal(current, false).takeHops(ctx)
}

// AbandonRenewal closes the unfinished renewal. The receipts stay, so that the next one restarts what this one has not.
func (s *Session) AbandonRenewal(ctx context.Context) (cluster.Summary, error) {
	if err := s.lock(ctx); err != nil {
		return cluster.Summary{}, err
	}
	if s.renewalUnfinished() == nil {
		return cluster.Summary{}, cluster.RefusalUnchanged("no renewal of certificates is unfinished",
			"`kubehop status` shows the unfinished run, if there is one")
	}
	if err := s.record(journal.Record{Type: journal.Abandoned, Operator: s.operator()}); err != nil {
		return cluster.Summary{}, err
	}
	s.events.emit(cluster.Event{Type: cluster.RunDone, Message: "the renewal is abandoned"})
	todo := "What has not been restarted still holds its old certificate. `kubehop certs renew` restarts it."
	return cluster.Summary{Run: *s.journal.Run(), Todo: []string{todo}}, nil
}

// renewalUnfinished refuses to start anything else while a renewal is unfinished.
func (s *Session) renewalUnfinished() error {
	if current := s.journaled(); current != nil && current.IsRenewal() {
		return cluster.RefusalUnchanged("a renewal of this cluster's certificates is unfinished", finishRenewal)
	}
	return nil
}

// renewalOf takes the version from the manifests, as the API may be down.
func renewalOf(hosts []*cluster.Host) cluster.Hop {
	var version cluster.Version
	for _, host := range discover.ControlPlanes(hosts) {
		if own := cmp.Or(host.APIServer, host.Kubelet.Version); version.IsZero() || !own.IsZero() && own.Less(version) {
			version = own
		}
	}
	return cluster.RenewalAt(version)
}

// previewRenewal reads the certificates of hosts that have just been inspected into the input, and plans with that.
func (s *Session) previewRenewal(ctx context.Context, hosts []*cluster.Host, in plan.RenewalInput) (*cluster.Preview, error) {
	if err := s.rollingBack(); err != nil {
		return nil, err
	}
	in.PKI = s.found.Certificates(ctx, hosts)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	planned, findings := s.journal.Pace().Apply(plan.Renewal(in)), preflight.Renewal(in.PKI, in.Options)
	// Unless a certificate or an earlier renewal may be the cause, what is down has another fault, and restarts would add to it.
	excused := len(in.PKI.Expired()) > 0 || slices.ContainsFunc(hosts, (*cluster.Host).InRenewal) || slices.ContainsFunc(findings, cluster.Finding.Blocks)
	facts, err := s.factsForRenewal(ctx, hosts, excused)
	if err == nil && !excused {
		err = s.requireRest(ctx, facts, planned)
	}
	if err != nil {
		return nil, err
	}
	if len(planned.Phases) > 0 {
		findings = append(findings, s.backupFindings(ctx, facts, in.Options)...)
		planned.Hop.Notes = s.renewalNotes(facts)
	}
	return &cluster.Preview{Facts: facts, Options: in.Options, Plans: []cluster.HopPlan{planned}, Findings: findings, BackupDir: s.backupDir()}, nil
}

// factsForRenewal asks the API. If that may be down, it asks only once, and then makes do with what the hosts say.
func (s *Session) factsForRenewal(ctx context.Context, hosts []*cluster.Host, mayBeDown bool) (*cluster.Facts, error) {
	hosts = cluster.Filter(hosts, func(host *cluster.Host) bool { return host.Err == nil })
	brief, cancel := context.WithTimeout(ctx, discover.APIPatience)
	defer cancel()
	facts := &cluster.Facts{ID: s.found.ID, Time: s.config.Clock.Now(), Hosts: hosts, APIDown: true, StateDisk: s.config.Store.Disk()}
	_, err := s.config.API.Objects(brief)
	if err == nil || !mayBeDown {
		if facts, err = s.found.Gather(ctx, hosts, discover.APIPatience); err != nil {
			return nil, err
		}
	} else {
		facts.Etcd = s.config.Etcd.Status(ctx)
		facts.Config.ExternalEtcd = !slices.ContainsFunc(hosts, func(host *cluster.Host) bool { return host.Manifests[cluster.EtcdPod] != "" })
	}
	for _, host := range facts.Hosts {
		if host.NodeName != "" && !slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool { return node.Name == host.NodeName }) {
			facts.Nodes = append(facts.Nodes, &cluster.Node{Name: host.NodeName, Host: host, Kubelet: host.Kubelet.Version})
		}
	}
	return facts, context.Cause(ctx)
}

// requireRest refuses to restart the servers of a cluster that is in the middle of another run, or has lost one already.
func (s *Session) requireRest(ctx context.Context, facts *cluster.Facts, planned cluster.HopPlan) error {
	if other := s.Unfinished(); other != nil && !other.IsRenewal() {
		return cluster.RefusalUnchanged("another run on this cluster is unfinished, and no certificate has expired yet",
			"finish it with `kubehop resume`, and renew afterwards")
	}
	restartsServer := func(step cluster.Step) bool { return step.Kind == cluster.StepReload && step.Quorum }
	if !planned.Has(restartsServer) {
		return nil
	}
	var pending string
	looker := &run{Session: s, facts: facts}
	err := s.waitAtMost(ctx, cluster.Step{}, 15*time.Second, func() (string, error) {
		pending = looker.serversPending(ctx, func(string) bool { return true })
		return pending, nil
	})
	if err != nil || pending == "" {
		return err
	}
	return cluster.RefusalUnchanged("a renewal restarts each API server and member of etcd in turn, and one is down already: "+pending,
		"bring it back first; no expired certificate is the cause")
}

func (s *Session) backupFindings(ctx context.Context, facts *cluster.Facts, options cluster.Options) (findings []cluster.Finding) {
	planes := &cluster.Facts{Objects: facts.Objects, Hosts: cluster.Filter(facts.Hosts, func(host *cluster.Host) bool {
		_, encrypts := cluster.EncryptionConfigPath(host.Manifests[cluster.APIServer])
		return encrypts
	})}
	s.found.SurveyHosts(ctx, planes, nil, options)
	findings = preflight.UnencryptedBackup(facts, options)
	if !facts.Etcd.HasQuorum() && !slices.ContainsFunc(facts.Hosts, func(host *cluster.Host) bool { return host.Member() != nil }) {
		findings = append(findings, cluster.Finding{
			ID: cluster.FindingNoBackup, Severity: cluster.Blocker, Nodes: []string{}, Accepted: options.Accepts(cluster.FindingNoBackup, ""),
			Message: "etcd does not answer, and no host of the inventory has its data, so no backup can be taken",
			Fix:     "Add etcd's hosts to the inventory.",
		})
	}
	return findings
}

func (s *Session) renewalNotes(facts *cluster.Facts) (notes []string) {
	if other := s.journaled(); other != nil && !other.IsRenewal() {
		notes = append(notes, "this takes the place of the unfinished run in the journal; give that run's command again afterwards, and it goes on")
	}
	unlisted := cluster.Filter(facts.Nodes, func(node *cluster.Node) bool { return node.Host == nil })
	if len(unlisted) > 0 {
		notes = append(notes, "no host that answers is one of these nodes, so nothing is renewed there: "+cluster.List(namesOf(unlisted)))
	}
	if len(facts.ControlPlanes()) == 1 && !facts.APIDown {
		notes = append(notes, "the API is away while the only control plane restarts; running pods are not affected")
	} else if members := len(facts.Etcd.Members); members > 0 && members < 3 && !facts.APIDown {
		notes = append(notes, "the API is away while a member of etcd restarts, as fewer than three have none to spare; running pods are not affected")
	}
	return notes
}

func namesOf(nodes []*cluster.Node) []string {
	return cluster.Map(nodes, func(node *cluster.Node) string { return node.Name })
}
