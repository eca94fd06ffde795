package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// Document lays the report out: first what a reviewer asks, then the long lists.
func (r *Report) Document() *present.Document {
	d := present.NewDocument(fmt.Sprintf("Report on the %s of %s, run %s", r.noun(), cmp.Or(r.Cluster.Name, r.Cluster.ID), r.Run))
	d.Status = string(r.Status)
	if r.Simulated {
		d.Text(present.Simulated)
	}
	for _, section := range []func(*present.Document){
		r.overview, r.todo, r.hops, r.addons, r.attempts, r.confirmations, r.findings, r.probes, r.gates, r.backups, r.certificates,
		r.nodes, r.commands, r.evictions,
	} {
		section(d)
	}
	return d
}

func (s Summary) isPass() bool { return s.Kind == string(cluster.ProcedureMaintain) }

func (s Summary) noun() string {
	if s.isPass() {
		return "maintenance"
	}
	if s.isRenewal() {
		return "renewal"
	}
	return s.Kind
}

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

func took(seconds float64) string {
	if seconds < 10 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return duration(seconds).Round(time.Second).String()
}

func (p Place) where() string { return cmp.Or(p.Node, "(cluster)") }

func (r *Report) verdict() string {
	text := map[Status]string{
		Done:    fmt.Sprintf("The cluster went from %s to %s.", r.Before, r.After),
		Running: "The run is in progress.",
		Failed:  "The run failed.",
		Refused: "The run was refused before it changed anything.",
		Stopped: "The run was stopped before its target.",
		Killed:  "The run's process ended without a record of how, as after a kill or a power cut.",
	}[r.Status]
	switch {
	case r.isPass() && r.Status == Done:
		text = fmt.Sprintf("The maintenance is done, and Kubernetes is still %s.", r.After)
	case r.isRenewal() && r.Status == Done:
		text = fmt.Sprintf("The certificates are renewed, and Kubernetes is still %s.", r.After)
	case r.staysAtVersion() && r.Status == Stopped:
		text = "The " + r.noun() + " was stopped before its end."
	}
	if left := r.Hops[len(r.Hops)-1].LeftOut; len(left) > 0 && r.isPass() {
		text += fmt.Sprintf(" It leaves out %s.", cluster.Count(len(left), "node"))
	} else if len(left) > 0 {
		text += fmt.Sprintf(" It leaves %s for a later run.", cluster.Count(len(left), "worker"))
	}
	if len(r.Skipped) > 0 {
		text += fmt.Sprintf(" It went on without %s.", cluster.Count(len(r.Skipped), "node"))
	}
	if r.Status == Done && len(r.Failures)+len(r.Attempts) > 1 {
		text += fmt.Sprintf(" On the way it had %s and %s.", cluster.Count(len(r.Failures), "failure"), cluster.Count(len(r.Attempts)-1, "resume"))
	}
	switch {
	case r.Resumable:
		text += " It can be resumed."
	case r.FollowedBy != "":
		text += " Run " + r.FollowedBy + " came after it."
	}
	return text
}

func (r *Report) overview(d *present.Document) {
	d.Text(r.verdict())
	after := r.After.String()
	for _, hop := range r.Hops {
		if (hop.Status == Unfinished || hop.Status == Running) && r.Status != Refused {
			after = fmt.Sprintf("on the way from %s to %s", hop.From, hop.To)
		}
	}
	facts := d.Table()
	facts.Add("Status", string(r.Status))
	facts.Add("Cluster", strings.TrimPrefix(strings.TrimSpace(r.Cluster.Name+" "+r.Cluster.Endpoint)+", ID "+r.Cluster.ID, ", "))
	facts.Add("Run by", r.Operator)
	r.approval(facts)
	facts.Add("Rehearsal", present.RehearsalLine(r.Rehearsal))
	facts.Add("Time", fmt.Sprintf("%s to %s, %s; all times are UTC", stamp(r.Started), stamp(r.Updated), took(seconds(r.Updated.Sub(r.Started)))))
	if r.staysAtVersion() {
		facts.Add("Kubernetes", "stays "+r.Before.String())
	} else {
		facts.Add("Before", r.Before.String())
		facts.Add("After", after)
	}
	if r.Status != Done && !r.staysAtVersion() {
		facts.Add("Target", r.Target.String())
	}
	if back := r.Rollback; back != nil && back.RestoresEtcd && back.Backup != nil {
		facts.Add("etcd", "goes back to its snapshot of "+stamp(back.Backup.Taken)+"; changes to cluster objects since then are lost")
	} else if back != nil {
		facts.Add("etcd", "is left as it is")
	}
	facts.Add("Options", strings.Join(r.Options, " "))
	facts.Add("Inventory", r.Inventory)
	facts.Add("Log", r.Log)
}

func (r *Report) hops(d *present.Document) {
	d.Heading(2, "Hops")
	table := d.Table("Hop", "From", "To", "Status", "Took", "Also planned")
	for i, hop := range r.Hops {
		var also []string
		for _, move := range hop.Moves {
			if move.From != move.To && move.To != hop.To.Kubernetes.String() {
				also = append(also, move.Component+" "+present.Move(move))
			}
		}
		if len(hop.LeftOut) > 0 {
			also = append(also, "left for a later run: "+cluster.ListUpTo(hop.LeftOut, 20))
		}
		spent := ""
		if hop.Status == Done {
			spent = took(hop.Seconds)
		}
		also = slices.Concat(also, hop.Runtimes, hop.Notes)
		table.Mark(hop.Status == Unfinished, fmt.Sprint(i+1), hop.From.String(), hop.To.String(), string(hop.Status), spent, strings.Join(also, "\n"))
		if chart := r.timeline(i + 1); chart != nil {
			d.Timeline(chart)
		}
	}
}

// attempts lists starts, failures, skips and ends in the order in which they came.
func (r *Report) attempts(d *present.Document) {
	type entry struct {
		time       time.Time
		bad        bool
		what, text string
	}
	var entries []entry
	for _, failure := range r.Failures {
		step := strings.TrimSpace(failure.Step.Description().Label + " " + failure.Name)
		entries = append(entries, entry{failure.Time, true, "step failed", fmt.Sprintf("%s, %s: %s", failure.where(), step, failure.Message)})
	}
	for _, skip := range r.Skipped {
		entries = append(entries, entry{skip.Time, true, "node skipped", skip.Node + ": " + skip.Reason})
	}
	for _, step := range r.Steps {
		if step.Status == Unfinished || step.Status == Running {
			text := fmt.Sprintf("%s: %s, begun at %s", step.where(), step.Title, stamp(step.Time))
			entries = append(entries, entry{step.end(), step.Status == Unfinished, "step " + string(step.Status), text})
		}
	}
	for i, attempt := range r.Attempts {
		entries = append(entries, entry{attempt.Started, false, []string{"started", "resumed"}[min(i, 1)], attempt.who()})
		if attempt.Exit != nil {
			ending := fmt.Sprintf("%s, exit %d", attempt.Status, *attempt.Exit)
			entries = append(entries, entry{attempt.Updated, attempt.Status == Failed, ending, attempt.Message})
		} else if attempt.Status == Killed {
			entries = append(entries, entry{attempt.Updated, true, "killed", "this is the process's last record"})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.time.Compare(b.time) })
	d.Heading(2, "Starts, failures and resumes")
	table := d.Table("Time", "Event", "Detail")
	for _, e := range entries {
		table.Mark(e.bad, stamp(e.time), e.what, e.text)
	}
}

func (r *Report) confirmations(d *present.Document) {
	d.Heading(2, "Confirmations")
	table := d.Table("Time", "By", "For", "Findings accepted")
	for _, given := range r.Confirmations {
		subject := fmt.Sprintf("hop %d, to %s", given.Hop, r.Hops[given.Hop-1].To)
		if r.staysAtVersion() {
			subject = "the " + r.noun()
		}
		if given.Step != "" {
			subject = fmt.Sprintf("%s on %s", given.Step.Description().Label, given.where())
		}
		accepted := present.FindingIDs(given.Findings, func(f cluster.Finding) bool { return f.Accepted })
		by := given.Operator
		if given.Unattended {
			by += ", with --yes"
		}
		table.Add(stamp(given.Time), by, subject, cmp.Or(strings.Join(accepted, ", "), "none"))
	}
}

func (r *Report) findings(d *present.Document) {
	var shown []cluster.Finding
	for _, given := range r.Confirmations {
		for _, f := range given.Findings {
			repeats := slices.ContainsFunc(shown, func(old cluster.Finding) bool {
				return old.ID == f.ID && old.Message == f.Message && old.Accepted == f.Accepted && old.Repairing == f.Repairing &&
					slices.Equal(old.Nodes, f.Nodes) && slices.Equal(old.Objects, f.Objects)
			})
			if !repeats && (f.Severity != cluster.Info || f.Accepted || f.Repairing) {
				shown = append(shown, f)
			}
		}
	}
	d.Heading(2, "Findings at those confirmations")
	if len(shown) == 0 {
		d.Text("No blocker and no warning.")
	}
	for _, finding := range shown {
		d.Finding(finding)
	}
}

func (r *Report) backups(d *present.Document) {
	d.Heading(2, "Backups")
	if r.Rollback != nil && r.Rollback.Backup != nil {
		r.Rollback.Backup.describe(d, "the backup that the rollback returns to")
	} else if len(r.Backups) == 0 {
		d.Text("The run took no backup.")
	}
	for _, taken := range r.Backups {
		switch {
		case r.isRenewal():
			taken.describe(d, "before the renewal")
		case r.isPass() && taken.MidHop:
			taken.describe(d, "in the middle of the maintenance")
		case r.isPass():
			taken.describe(d, "before the maintenance")
		case taken.MidHop:
			taken.describe(d, fmt.Sprintf("in the middle of the hop to %s, so no way back to the old version", taken.Hop))
		default:
			taken.describe(d, "before the hop to "+taken.Hop.String())
		}
	}
}

func (b Backup) describe(d *present.Document, about string) {
	d.Heading(3, filepath.Base(b.Dir))
	facts := d.Table()
	facts.Add("Taken", stamp(b.Taken)+", "+about)
	facts.Add("Directory", fmt.Sprintf("%s (%s)", b.Dir, present.Size(b.Bytes)))
	facts.Add("Snapshot SHA-256", b.SHA256)
	facts.Mark(true, "Now", b.Fault)
	files := d.Table("File", "Bytes", "SHA-256")
	for _, file := range b.Files {
		files.Add(file.Name, fmt.Sprint(file.Bytes), file.SHA256)
	}
}

func (r *Report) nodes(d *present.Document) {
	drains, pods, failures := map[string]float64{}, map[string]int{}, map[string]int{}
	for _, step := range r.Steps {
		if step.Step == cluster.StepDrain {
			drains[step.Node] += step.Seconds
		}
	}
	for _, eviction := range r.Evictions {
		if !eviction.Deleted {
			pods[eviction.Node]++
		}
	}
	for _, failure := range r.Failures {
		failures[failure.Node]++
	}
	d.Heading(2, "Nodes")
	d.Text(cluster.Count(len(r.Nodes), "node") + " took part.")
	table := d.Table("Node", "Role", "Moved to", "Draining", "Evictions", "Failures")
	for _, node := range r.Nodes {
		drained := "-"
		if spent, ok := drains[node.Name]; ok {
			drained = took(spent)
		}
		failed, kubelet := failures[node.Name], cmp.Or(node.Kubelet.String(), "-")
		if node.Runtime != "" {
			kubelet = strings.TrimPrefix(kubelet+", ", "-, ") + node.Runtime
		}
		table.Mark(failed > 0, node.Name, string(node.Role), kubelet, drained, fmt.Sprint(pods[node.Name]), fmt.Sprint(failed))
	}
}

func (r *Report) commands(d *present.Document) {
	failed := slices.DeleteFunc(slices.Clone(r.Commands), Command.succeeded)
	d.Heading(2, "Commands")
	d.Text(fmt.Sprintf("%s ended, %d of them badly. Their output is in the log.", cluster.Count(len(r.Commands), "command"), len(failed)))
	table := d.Table("Started", "Hop", "Node", "Exit", "Took", "Command")
	for _, command := range r.Commands {
		exit := "interrupted"
		if command.Exit != nil {
			exit = fmt.Sprint(*command.Exit)
		}
		table.Mark(!command.succeeded(), stamp(command.Time), fmt.Sprint(command.Hop), command.where(), exit, took(command.Seconds), command.Command)
	}
}

func (r *Report) evictions(d *present.Document) {
	deleted := cluster.Filter(r.Evictions, func(e Eviction) bool { return e.Deleted })
	d.Heading(2, "Evictions")
	d.Text(fmt.Sprintf("Drains asked for %s, and deleted %s past a disruption budget.",
		cluster.Count(len(r.Evictions)-len(deleted), "eviction"), cluster.Count(len(deleted), "pod")))
	table := d.Table("Time", "Hop", "Node", "Action", "Pod")
	for _, eviction := range r.Evictions {
		action := "evict"
		if eviction.Deleted {
			action = "delete"
		}
		table.Mark(eviction.Deleted, stamp(eviction.Time), fmt.Sprint(eviction.Hop), eviction.Node, action, eviction.Pod)
	}
}

func WriteList(w io.Writer, runs []Summary) {
	var rows [][]string
	for _, s := range runs {
		what := fmt.Sprintf("%s %s -> %s", s.Kind, s.Before, s.Target)
		if s.Simulated {
			what = "simulated " + what
		}
		rows = append(rows, []string{s.Run, s.Cluster.Name, s.Cluster.ID, what, string(s.Status), stamp(s.Updated), s.Operator})
	}
	present.WriteTable(w, "", []string{"RUN", "CLUSTER", "CLUSTER-ID", "WHAT", "STATUS", "LAST RECORD (UTC)", "BY"}, rows)
}
