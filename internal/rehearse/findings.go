package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// once adds a finding, unless an earlier hop has had one with this key.
func (w *walk) once(key string, finding cluster.Finding) {
	if !w.said[key] {
		w.said[key], w.found = true, append(w.found, finding)
	}
}

// unsaid returns those of the objects that no earlier hop has named under this ID.
func (w *walk) unsaid(id string, objects []string) []string {
	return cluster.Filter(objects, func(object string) bool {
		first := !w.said[id+" "+object]
		w.said[id+" "+object] = true
		return first
	})
}

func sentence(words string) string {
	if strings.HasPrefix(words, "the ") {
		return "T" + words[1:]
	}
	return words
}

func notRehearsed(severity cluster.Severity, hop cluster.Version, message, fix string, nodes []string) cluster.Finding {
	return cluster.Finding{
		ID: cluster.FindingNotRehearsed, Severity: severity, Hop: hop, Nodes: nodes, Message: message,
		Fix: cmp.Or(fix, "Correct the cause and rehearse again, or accept it with --ignore "+cluster.FindingNotRehearsed+"."),
	}
}

var (
	// saying finds the program in the words of a trial.
	saying = regexp.MustCompile(`^(?:in (?:etcd )?v[^,]+, )?((\S+)(?: v\S+)? (?:says|has not started|has not ended)(?s:.*))`)
	// missingFile is no excuse for a program that fails with the present release too: the running one has read that file while it was there.
	missingFile = regexp.MustCompile(`The new one: (\S+ says: .*?(?:open|stat) /[^:]*: no such file or directory.*?); the present one:`)
)

// programOf returns the program that the words are about, and the words from its name on.
func programOf(words string) (program, own string) {
	if match := saying.FindStringSubmatch(words); match != nil {
		return match[2], match[1]
	}
	return "a program", words
}

// noteRejection records how a trial went, and returns any error that is no program's refusal.
func (w *walk) noteRejection(hop cluster.Version, nodes, untried []string, err error) error {
	for _, words := range untried {
		if match := missingFile.FindStringSubmatch(words); match != nil {
			err = cmp.Or[error](err, &cluster.Rejection{Words: match[1]})
			continue
		}
		finding := notRehearsed(cluster.Warning, hop, sentence(words), "Compare its settings with the release notes of each hop.", nodes)
		w.once("untried "+strings.Join(strings.Fields(words)[:min(3, len(strings.Fields(words)))], " "), finding)
	}
	rejection, ok := errors.AsType[*cluster.Rejection](err)
	if !ok {
		return err
	}
	program, words := programOf(rejection.Words)
	w.said["rejected "+program+hop.String()] = true
	w.once("rejected "+program+strings.Join(nodes, " ")+changing.ReplaceAllString(words, ""), cluster.Finding{
		ID: cluster.FindingRejected, Severity: cluster.Blocker, Hop: hop, Nodes: nodes,
		Message: fmt.Sprintf("%s of %s does not start: %s", program, hop, quoteOf(words)),
		Fix:     "Correct the setting or file that " + program + " names, " + whereSet(program) + ".",
	})
	return nil
}

// changing matches what differs between two runs of a program that say the same: times, processes, lines and releases.
var changing = regexp.MustCompile(`[0-9]`)

func quoteOf(words string) string {
	_, quote, found := strings.Cut(words, " says: ")
	if !found {
		return words
	}
	return logHeader.ReplaceAllString(quote, "")
}

// logHeader is the time, process and line with which klog begins a message.
var logHeader = regexp.MustCompile(`^[IWEF]\d{4} [0-9:.]+ +\d+ \S+\] `)

func whereSet(program string) string {
	switch program {
	case "kubelet":
		return "in the ConfigMap kubelet-config, or in the node's own flags or patches"
	case "kube-proxy":
		return "in the ConfigMap kube-proxy"
	}
	return "in the ConfigMap kubeadm-config or in kubeadm's patches"
}

// noteNoStart records that a program does not start on the copy, and then returns errReported. Any other error stays as it is.
func (w *walk) noteNoStart(hop cluster.Version, err error) error {
	rejection, ok := errors.AsType[*cluster.Rejection](err)
	if !ok {
		return err
	}
	program, words := programOf(rejection.Words)
	if w.said["rejected "+program+hop.String()] { // on empty data too
		return errReported
	}
	finding := cluster.Finding{
		ID: cluster.FindingNoStart, Severity: cluster.Blocker, Hop: hop, Nodes: []string{w.source.Name},
		Message: fmt.Sprintf("%s of %s does not start on the cluster's data: %s", program, hop, quoteOf(words)),
		Fix:     "Correct the setting, the file or the object that it names, and rehearse again.",
	}
	if w.presentFault != "" {
		finding.Detail = "The present release does not start on the copy either. So either it needs the network, or it would not survive a restart:\n" +
			w.presentFault
	}
	w.found = append(w.found, finding)
	return errReported
}

func (w *walk) noteReading(hop cluster.Version, reading cluster.Reading) {
	if w.presentFault != "" {
		finding := notRehearsed(cluster.Blocker, hop, "What this hop stops serving is unknown, as the present release does not start on the copy", "", nil)
		finding.Detail = w.presentFault
		w.once("no present", finding)
	}
	w.noteUnreadable(hop, reading.Unreadable)
	if dropped := w.unsaid(cluster.FindingDropped, reading.Dropped); len(dropped) > 0 {
		w.found = append(w.found, cluster.Finding{
			ID: cluster.FindingDropped, Severity: cluster.Blocker, Hop: hop, Objects: dropped,
			Message: fmt.Sprintf("%s no longer serves %s of %s", hop, cluster.Count(len(dropped), "object"), resourcesOf(dropped)),
			Fix:     "Replace what they do, and delete them before this hop. Where a feature gate or --runtime-config still serves them, turn that on.",
		})
	}
	if unserved := w.unsaid(cluster.FindingDropped, cluster.Without(reading.Unserved, w.present.Unserved)); len(unserved) > 0 {
		w.found = append(w.found, cluster.Finding{
			ID: cluster.FindingDropped, Severity: cluster.Blocker, Hop: hop, Objects: unserved,
			Message: fmt.Sprintf("%s does not serve %s, which --runtime-config turns on", hop, cluster.List(unserved)),
			Fix:     "Move its clients to a later version, and take it out of the API server's --runtime-config in the ConfigMap kubeadm-config.",
		})
	}
	if failing := cluster.Without(reading.NotReady, w.present.NotReady); len(failing) > 0 {
		w.once("not ready", cluster.Finding{
			ID: cluster.FindingNoStart, Severity: cluster.Blocker, Hop: hop, Nodes: []string{w.source.Name},
			Message: fmt.Sprintf("kube-apiserver of %s does not become ready on the cluster's data: /readyz fails for %s", hop, cluster.List(failing)),
			Fix:     "Look for that check in the release notes. It may wait for an API that a feature gate or --runtime-config turns off.",
		})
	} else if len(reading.NotReady) > 0 {
		w.once("never ready", notRehearsed(cluster.Warning, cluster.Version{},
			"No API server becomes ready without the network, not even the present one: /readyz fails for "+cluster.List(reading.NotReady),
			"Compare what that check depends on with the release notes of each hop.", nil))
	}
	w.noteLimitsOfCopy(reading)
}

func resourcesOf(objects []string) string {
	resources := cluster.Map(objects, func(object string) string { return strings.Split(object, "/")[0] })
	return cluster.List(slices.Compact(slices.Sorted(slices.Values(resources))))
}

func (w *walk) noteUnreadable(hop cluster.Version, objects []cluster.UnreadableObject) {
	already := map[string]bool{}
	for _, object := range w.present.Unreadable {
		already[object.Name] = true
	}
	finding := cluster.Finding{
		ID: cluster.FindingUnreadable, Severity: cluster.Blocker, Hop: hop,
		Fix: "Before this hop, delete each object, or have it stored again with `kubectl get -o json | kubectl replace -f -`. " +
			"Put back an encryption key that was removed. One that no API server can read is deleted with `etcdctl del` and its key.",
	}
	const mostQuoted = 10
	var details []string
	for _, object := range objects {
		if len(w.unsaid(cluster.FindingUnreadable, []string{object.Name})) == 0 {
			continue
		}
		if finding.Objects = append(finding.Objects, object.Name); len(details) < mostQuoted {
			details = append(details, strings.TrimSpace(object.Name+" "+object.Key)+": "+object.Words)
			if already[object.Name] {
				details[len(details)-1] += " (nor can the present release, once it restarts)"
			}
		}
	}
	if len(details) > 0 {
		finding.Message = fmt.Sprintf("%s cannot read %s of %s", hop, cluster.Count(len(finding.Objects), "object"), resourcesOf(finding.Objects))
		finding.Detail = strings.Join(details, "\n")
		w.found = append(w.found, finding)
	}
}

// noteLimitsOfCopy names what the copy cannot show without a network.
func (w *walk) noteLimitsOfCopy(reading cluster.Reading) {
	limit := func(severity cluster.Severity, objects []string, message, fix string) {
		finding := notRehearsed(severity, cluster.Version{}, message, fix, nil)
		if finding.Objects = w.unsaid(cluster.FindingNotRehearsed, objects); len(finding.Objects) > 0 {
			w.found = append(w.found, finding)
		}
	}
	sealed := 0
	for _, count := range reading.Sealed {
		sealed += count
	}
	limit(cluster.Warning, slices.Sorted(maps.Keys(reading.Sealed)),
		"The KMS was not called, so "+cluster.Count(sealed, "object")+" that only it can decrypt could not be read",
		"Check that the KMS plugin supports each hop's release.")
	limit(cluster.Warning, reading.Converted, "Conversion webhooks were not called, so these resources were read only in the versions that need no conversion",
		"Check that each conversion webhook supports each hop's release.")
	limit(cluster.Info, reading.Aggregated, "Aggregated APIs were not called, so their objects were not read",
		"Check that each aggregated API server supports each hop's release.")
	limit(cluster.Info, reading.Webhooks, "Admission webhooks were not called, so they did not check what was applied to the copy",
		"Check that each admission webhook supports each hop's release.")
}

func (w *walk) noteLimitsOfPlan() {
	none := cluster.Version{}
	if len(w.plan.Unsurveyed) > 0 {
		w.found = append(w.found, notRehearsed(cluster.Blocker, none, "The kubelet configuration of some nodes could not be read", "", w.plan.Unsurveyed))
	}
	if !w.sandbox().Throttled() {
		w.found = append(w.found, notRehearsed(cluster.Info, none, "systemd could not cap the disk traffic on "+w.host.Name+
			". The copy is in memory, so only downloads and the reading of programs were without a cap", "Turn on the kernel's io or blkio controller.", nil))
	}
	manifest, _ := cluster.ParseManifest(w.source.Host.Manifests[cluster.APIServer]) // one that cannot be read has no flag, and does not start
	if manifest.Flag("etcd-servers-overrides") != "" {
		w.found = append(w.found, notRehearsed(cluster.Warning, none, "The objects that --etcd-servers-overrides keeps in another etcd are not in the copy",
			"Nothing, if they are only events.", nil))
	}
}

func (w *walk) noteUnmigrated(hop cluster.Version, words string) {
	finding := notRehearsed(cluster.Warning, hop, "`kubeadm config migrate` refuses the configuration: "+quoteOf(words),
		"Correct the ConfigMap kubeadm-config. An upgrade drops a field that it does not know.", nil)
	w.once("unmigrated", finding)
}

func leftOutKey(host string) string { return "left out " + host }

// leaveOut goes on without a host that is not needed for the copy.
func (w *walk) leaveOut(hop cluster.Version, host string, err error) {
	nodes, what := []string{host}, "The member of etcd on "+host+" was not tried: "
	for _, each := range w.plan.Hops {
		for _, node := range each.Nodes {
			if node.Files.Host == host {
				nodes, what = node.Nodes, "The kubelet configuration of "+node.Files.Node+" was not tried: "
			}
		}
	}
	w.once(leftOutKey(host), notRehearsed(cluster.Blocker, hop, what+cluster.Reason(err), "", nodes))
}

func (w *walk) noteUnapplied(severity cluster.Severity, hop cluster.Version, name, why string) {
	finding := notRehearsed(severity, hop, name+" was not applied to the copy in full, as "+why, "Try that step on another cluster.", nil)
	finding.Objects = []string{name}
	w.once("unapplied "+name+why, finding)
}

func (w *walk) noteHooks(hop cluster.Version, name string) {
	finding := notRehearsed(cluster.Info, hop, "No pod runs on the copy, so any hooks of these charts were left out", "Try those on another cluster.", nil)
	finding.Objects = []string{name}
	w.once("hooks "+name, finding)
}

func (w *walk) noteFailure(hop cluster.Version, name string, step cluster.Step, err error) {
	finding := cluster.Finding{
		ID: cluster.FindingFailsOnCopy, Severity: cluster.Blocker, Hop: hop, Objects: []string{name},
		Message: fmt.Sprintf("The step %q fails on the copy: %s", step.Title, cluster.Reason(err)), Fix: "Correct what it names, and rehearse again.",
	}
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && len(problem.Log) > 0 {
		finding.Detail = strings.Join(problem.Log, "\n")
	}
	w.found = append(w.found, finding)
}

// brokeOff records why the walk has ended early, unless that is a finding already.
func (w *walk) brokeOff(hop cluster.Version, err error) {
	if errors.Is(err, errReported) {
		return
	}
	finding := notRehearsed(cluster.Blocker, hop, "The rehearsal broke off: "+cluster.Reason(err), "Correct the cause, and rehearse again.", nil)
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		finding.Detail, finding.Fix = strings.Join(problem.Log, "\n"), cmp.Or(problem.Fix, finding.Fix)
	}
	w.found = append(w.found, finding)
}

// noteUnfinished is for a walk that an accepted finding has ended. Accepting that says nothing of what was not tried.
func (w *walk) noteUnfinished(hops []cluster.RehearsedHop) {
	first := hops[slices.IndexFunc(hops, func(hop cluster.RehearsedHop) bool { return !hop.Passed })]
	w.found = append(w.found, notRehearsed(cluster.Blocker, first.Kubernetes, "The path was not rehearsed to its end", "", nil))
}
