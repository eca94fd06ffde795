//go:build lab

package test

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

var (
	//go:embed testdata/store.py
	storeProgram string
	//go:embed testdata/callers.py
	callersProgram string
)

type rehearsal struct {
	Host                  string
	Seconds               int
	MemoryCap, MemoryPeak int64
	Hops                  []struct {
		Kubernetes       string
		Passed           bool
		Objects, Seconds int
	}
	Findings []struct {
		ID, Severity, Message, Detail string
		Objects                       []string
	}
}

// rehearse also wants nothing left on any host afterwards.
func (l lab) rehearse(code int, args ...string) (result rehearsal) {
	l.Helper()
	stdout, _ := l.kubehop(code, append([]string{"rehearse", "-i", inventory, "-o", "json"}, args...)...)
	l.check(json.Unmarshal([]byte(stdout), &result))
	l.Logf("%+v", result)
	for _, name := range l.hosts() {
		l.expect("what is left on "+name, l.sh(name, rehearsalLeftovers), "")
	}
	return result
}

const rehearsalLeftovers = `{
	systemctl list-units --all --no-legend 'kubehop-*'
	ls -d /run/kubehop-rehearsal /var/lib/kubehop/*/trial /var/lib/kubehop/*/jobs /var/lib/kubehop/lock
	ctr -n k8s.io leases ls -q | grep kubehop; ctr -n k8s.io snapshots ls | grep kubehop
	grep -l kubehop-rehearsal /proc/[0-9]*/cgroup /proc/1/mounts
} 2>/dev/null || true`

// says returns the text of the findings with the ID, and fails for a blocker with another.
func (l lab) says(result rehearsal, id string) (text string) {
	l.Helper()
	for _, found := range result.Findings {
		if found.ID == id {
			text += fmt.Sprintln(found.Message, found.Detail, found.Objects)
		} else if found.Severity == "blocker" {
			l.Errorf("want only %s, got %+v", id, found)
		}
	}
	return text
}

func (l lab) store(args ...string) string {
	l.Helper()
	return l.must(l.try(storeProgram, append([]string{"sh", "cp1", "python3", "-"}, args...)...))
}

// interruptRehearsal ends a rehearsal while its copy runs, and waits until nothing of that is left.
func (l lab) interruptRehearsal(interrupt func(kill func() error)) {
	l.Helper()
	command := l.command("rehearse", "-i", inventory, "--to", "1.32.3")
	stderr, err := command.StderrPipe()
	l.check(err)
	l.check(command.Start())
	for lines := bufio.NewScanner(io.TeeReader(stderr, l.output)); lines.Scan() && !strings.Contains(lines.Text(), "with the present release"); {
	}
	l.eventually(`pid=$(pgrep -f '^kube-apiserver .*--secure-port=26443')
		grep -q 'memory:.*/kubehop-rehearsal.service$\|^0::.*/kubehop-rehearsal.service$' /proc/$pid/cgroup
		[ "$(nsenter -t $pid -n ip -o link show up | cut -d' ' -f2)" = lo: ]`)
	interrupt(command.Process.Kill)
	_, _ = io.Copy(l.output, stderr)
	if command.Wait() == nil {
		l.Error("the rehearsal has passed all the same")
	}
	l.eventually(`[ -z "$(` + rehearsalLeftovers + `)" ]`)
}

const callsFromTheAPIServer = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: watched}
webhooks:
- name: watched.lab.example
  clientConfig: {url: "https://172.30.0.11:9443/"}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  objectSelector: {matchLabels: {watched: "yes"}}
  failurePolicy: Ignore
  sideEffects: None
  admissionReviewVersions: [v1]
---
apiVersion: v1
kind: Service
metadata: {name: watched}
spec: {type: ExternalName, externalName: 172.30.0.11}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.watched.lab.example}
spec:
  {group: watched.lab.example, version: v1, groupPriorityMinimum: 10, versionPriority: 10, insecureSkipTLSVerify: true,
   service: {name: watched, namespace: default, port: 9444}}
`

// A rehearsal of 1.31 → 1.34 takes under four minutes and changes nothing. A kill leaves nothing, a webhook and an aggregated
// API get no call from the copy, `--on` takes a worker, and 5,000 and 50,000 objects stay within the cap.
func TestRehearsalsBesideALiveCluster(t *testing.T) {
	offer(t, "1.32.3", "1.33.4", "1.34.3")
	l := up(t, "1.31.4", 1, 1)
	l.kubectl("wait", "--for=condition=Ready", "pods", "--all", "--all-namespaces", "--timeout=3m")
	l.then("three hops", func(l lab) {
		hosts := l.fingerprint()
		objects, began := l.store("revisions"), time.Now()
		result := l.rehearse(0, "--to", "1.34.3")
		if took := time.Since(began); took > 4*time.Minute || len(result.Hops) != 3 || result.Hops[2].Objects < 200 || !result.Hops[2].Passed {
			l.Errorf("after %s: %+v", took, result)
		}
		for _, found := range result.Findings {
			if found.Severity != "info" { // as where the lab's disk has no cap
				l.Errorf("a stock cluster gets %+v", found)
			}
		}
		l.expect("the containers and files", l.fingerprint(), hosts)
		l.expect("the objects", l.store("revisions"), objects)
		stdout, _ := l.kubehop(0, "plan", "-i", inventory, "--to", "1.34.3", keepEtcd)
		l.mentions(stdout, "passed on ")
	})
	l.then("kills", func(l lab) {
		l.interruptRehearsal(func(kill func() error) { l.check(kill()) })
		l.interruptRehearsal(func(func() error) { l.sh("cp1", "systemctl kill --signal=KILL kubehop-rehearsal") })
	})
	l.then("no call, on a worker", func(l lab) {
		l.must(l.try(callersProgram, "sh", "cp1", "tee", "/tmp/callers.py"))
		l.sh("cp1", "systemd-run --unit callers python3 /tmp/callers.py 9443 9444")
		l.apply(callsFromTheAPIServer)
		l.write("watched.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: watched, namespace: default, labels: {watched: 'yes'}}\n")
		config := l.write("rehearsal.yaml", "addons: [{name: watched, path: watched.yaml}]\n")
		result := l.rehearse(0, "--to", "1.32.3", "--on", "w1", "--config", config)
		l.expect("the host", result.Host, "w1")
		l.mentions(l.says(result, "not-rehearsed"), "v1.watched.lab.example", "validatingwebhookconfigurations/watched")
		// The live API server calls both, the webhook for the dry run that the checks make. So calls are seen.
		live := l.sh("cp1", "pgrep -x kube-apiserver")
		l.expect("the callers", l.sh("cp1", "sort -u /tmp/callers"), "9443 "+live+"\n9444 "+live)
		l.expect("the add-on", l.kubectl("get", "configmap", "watched", "--ignore-not-found"), "")
		l.kubectl("delete", "apiservice", "v1.watched.lab.example")
	})
	l.then("many objects", func(l lab) {
		stored := 0
		for _, objects := range []int{5_000, 50_000} {
			l.store("fill", fmt.Sprint(stored), fmt.Sprint(objects))
			stored = objects
			result := l.rehearse(0, "--to", "1.32.3")
			l.Logf("%d objects: %d s in all and %d s for the hop, with %d of %d MiB",
				objects, result.Seconds, result.Hops[0].Seconds, result.MemoryPeak>>20, result.MemoryCap>>20)
			if result.Hops[0].Objects < objects || result.MemoryPeak == 0 || result.MemoryPeak > result.MemoryCap {
				l.Errorf("%+v", result)
			}
		}
	})
}

// A rehearsal of 1.33 → 1.34 finds, in the programs' own words, an etcd flag that clashes, a removed `--runtime-config` version,
// a missing file, and an object that only the new API server cannot read.
//
// No table takes part: a rehearsal reports none of the checks' findings, and applies no repair that is not asked for.
func TestARehearsalAloneFindsWhatBreaks(t *testing.T) {
	offer(t, "1.34.3")
	l := up(t, "1.33.4", 1, 0)
	finds := func(l lab, id string, words ...string) {
		result := l.rehearse(3, "--to", "1.34.3")
		if l.mentions(l.says(result, id), words...); len(result.Hops) != 1 || result.Hops[0].Passed {
			l.Errorf("%+v", result.Hops)
		}
	}
	withAPIServerFlag := func(l lab, name, value string) {
		l.editKubeadmConfig(`s|^apiServer:.*|apiServer: {extraArgs: [{name: ` + name + `, value: "` + value + `"}]}|`)
	}
	l.then("an object", func(l lab) {
		l.store("put", "/registry/deviceclasses/old", `{"apiVersion":"resource.k8s.io/v1alpha3","kind":"DeviceClass","metadata":{"name":"old"}}`)
		finds(l, "object-unreadable", "deviceclasses.resource.k8s.io/old", `no kind "DeviceClass" is registered`)
	})
	l.then("an API version", func(l lab) {
		withAPIServerFlag(l, "runtime-config", "coordination.k8s.io/v1alpha1=true")
		finds(l, "target-rejects-flags", "kube-apiserver", "coordination.k8s.io/v1alpha1")
	})
	l.then("a file", func(l lab) {
		withAPIServerFlag(l, "encryption-provider-config", "/etc/kubernetes/pki/missing.yaml")
		finds(l, "target-rejects-flags", "kube-apiserver", "/etc/kubernetes/pki/missing.yaml")
	})
	l.then("etcd", func(l lab) {
		l.editKubeadmConfig(`s/^    dataDir:.*/&\n    extraArgs: [{name: experimental-initial-corrupt-check, value: "true"}]/`)
		finds(l, "target-rejects-flags", "etcd of v1.34.3", "experimental-initial-corrupt-check")
	})
}
