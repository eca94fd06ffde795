package rehearse

import (
	"context"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
)

// Whole rehearsals are tested in package executor, on the simulator.

func TestDownloadsMayNotMakeAKubeletEvictPods(t *testing.T) {
	const gibibyte = 1 << 30
	for _, test := range []struct {
		config, flag string
		free         int64
		fits         bool
	}{
		{"", "", 17, true}, {"", "", 15, false},
		{"evictionHard: {nodefs.available: 0%}", "", 2, true}, {"evictionHard: {nodefs.available: 100%}", "", 2, true},
		{"evictionHard: {memory.available: 1Gi}", "", 0, false},
		{"{evictionHard: {memory.available: 1Gi}, mergeDefaultEvictionSettings: true}", "", 15, false},
		{"evictionSoft: {imagefs.available: 30Gi}", "", 30, false},
		{"", "--eviction-hard=memory.available<1Gi,nodefs.available<5%", 7, true}, {"", "--eviction-hard=nodefs.available<5%", 5, false},
	} {
		host := &cluster.Host{NodeName: "cp1", KubeletArgs: []string{test.flag}, Survey: &cluster.HostSurvey{KubeletConfig: cluster.File{Text: test.config}}}
		disk := cluster.Disk{Mount: "/", Free: test.free * gibibyte, Size: 100 * gibibyte}
		w := &walk{Config: Config{Hops: make([]plan.Input, 1)}, facts: &cluster.Facts{}}
		if lack := w.lack(candidate{host: host, room: cluster.Room{Memory: 8 * gibibyte, Staging: disk, Images: disk}}, true); (lack == "") != test.fits {
			t.Errorf("%+v: %q", test, lack)
		}
	}
}

// roomy has 3 GiB of 20 to spare, and notes what a sandbox must leave to the host.
type roomy struct{ leastSpare int64 }

func (*roomy) Room(context.Context, *cluster.Host) (cluster.Room, error) {
	disk := cluster.Disk{Mount: "/", Free: 90 << 30, Size: 100 << 30}
	return cluster.Room{Memory: 3 << 30, Capacity: 20 << 30, Staging: disk, Images: disk}, nil
}

func (r *roomy) Open(_ context.Context, _ *cluster.Host, _, leastSpare int64) (cluster.Sandbox, error) {
	r.leastSpare = leastSpare
	return appending{}, nil
}

func TestTheCopyMayNotMakeAKubeletEvictPods(t *testing.T) {
	for _, test := range []struct {
		config, flag string
		fits         bool
		endsBelowMiB int64
	}{
		{"", "", true, 200},
		{"evictionHard: {nodefs.available: 10%}", "", true, 200},
		{"evictionHard: {memory.available: 1Gi}", "", true, 1124},
		{"evictionHard: {memory.available: 10%}", "", false, 2148},
		{"evictionSoft: {memory.available: 2Gi}", "", false, 2148},
		{"", "--eviction-hard=nodefs.available<5%,memory.available<2Gi", false, 2148},
	} {
		host := &cluster.Host{NodeName: "cp1", KubeletArgs: []string{test.flag}, Survey: &cluster.HostSurvey{KubeletConfig: cluster.File{Text: test.config}}}
		sandboxes := &roomy{}
		w := &walk{
			Config: Config{Sandboxes: sandboxes, Hops: make([]plan.Input, 1)}, facts: &cluster.Facts{Hosts: []*cluster.Host{host}},
			place: place{host: host, source: &cluster.Node{Host: host}}, rooms: map[string]cluster.Room{}, sandboxes: map[string]cluster.Sandbox{},
		}
		if lack := w.lack(w.measure(t.Context(), host), true); (lack == "") != test.fits {
			t.Errorf("%+v: %q", test, lack)
		}
		if err := w.openSandboxes(t.Context()); err != nil || sandboxes.leastSpare != test.endsBelowMiB*mebibyte {
			t.Errorf("%+v: it ends below %s, %v", test, size(sandboxes.leastSpare), err)
		}
	}
}

func TestAMissingFileBlocksEvenIfThePresentProgramMissesItToo(t *testing.T) {
	const both = "the control plane of v1.34.3 only had its flags parsed, as even the present one does not start without a network. "
	for words, want := range map[string]string{
		"kube-scheduler says: open /etc/s.yaml: no such file or directory":                  "blocker target-rejects-flags",
		"kube-apiserver says: dial unix /kms.sock: connect: no such file or directory":      "warning not-rehearsed",
		"kube-controller-manager says: dial tcp 192.0.2.1:443: connect: connection refused": "warning not-rehearsed",
	} {
		w := &walk{said: map[string]bool{}}
		for _, hop := range []string{"1.34.3", "1.35.2"} {
			if err := w.noteRejection(cluster.VersionOf(hop), nil, []string{both + "The new one: " + words + "; the present one: " + words}, nil); err != nil {
				t.Fatal(err)
			}
		}
		if len(w.found) != 1 || string(w.found[0].Severity)+" "+w.found[0].ID != want {
			t.Errorf("%s: %+v", words, w.found)
		}
	}
}

// appending is a sandbox whose kubeadm adds its minor to a configuration.
type appending struct{ cluster.Sandbox }

func (appending) Migrate(_ context.Context, step cluster.Step) (string, error) {
	return step.Trial.ClusterConfiguration + " " + step.Version.Series(), nil
}

func TestALaterRepairGoesThroughTheEarlierMigrations(t *testing.T) {
	w := &walk{place: place{source: &cluster.Node{Host: &cluster.Host{}}}, sandboxes: map[string]cluster.Sandbox{"": appending{}}}
	for _, want := range []string{"own 1.31", "own 1.31 1.32", "repaired 1.31 1.32 1.33", "repaired 1.31 1.32 1.33 1.34"} {
		words := strings.Fields(want)
		step := cluster.Step{Version: cluster.VersionOf(words[len(words)-1] + ".0"), Trial: &cluster.Trial{ClusterConfiguration: words[0]}}
		if got, err := w.migrate(t.Context(), step); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
