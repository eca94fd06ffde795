package backup

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestWhatAPruneSpares(t *testing.T) {
	request := request(t)
	for _, hop := range []string{"1.31.1", "1.32.1", "1.33.1", "1.33.1"} {
		request.MidHop = request.Hop == cluster.VersionOf(hop)
		request.Hop, request.Time = cluster.VersionOf(hop), request.Time.Add(24*time.Hour)
		if _, err := Take(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	all, _ := List(request.Dir)
	moved := func(i int) cluster.Backup { return cluster.Backup{Dir: "/elsewhere/" + filepath.Base(all[i].Dir)} }
	to := []cluster.Hop{{Release: cluster.Release{Kubernetes: all[1].Hop}}}
	check := func(name, want, id string, retention Retention, unfinished *cluster.Run) {
		if got := marks(retention.Reasons(ClusterState{ID: id, LastRun: unfinished}, all)); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
	check("a newer mid-hop backup does not push out the way back", "--KK", "c1", Retention{Keep: 1}, nil)
	check("two", "-KKK", "c1", Retention{Keep: 2}, nil)
	check("none", "----", "c1", Retention{}, nil)
	check("by age", "-KKK", "c1", Retention{Keep: 1, Since: all[0].Taken}, nil)
	check("the newest stays at any age", "--KK", "c1", Retention{Keep: 1, Since: all[3].Taken.Add(time.Hour)}, nil)
	check("an upgrade's own, and its hop's", "-K-K", "c1", Retention{}, &cluster.Run{Route: to, Backups: []cluster.Backup{moved(3)}})
	check("a rollback's", "K--K", "c1", Retention{}, &cluster.Run{Route: to, Rollback: new(moved(0))})
	check("a cluster that shares its keys with another", "--KK", "c1-2", Retention{Keep: 1}, nil)
	check("another cluster's", "KKKK", "c2", Retention{}, nil)
	if err := os.Truncate(filepath.Join(all[2].Dir, all[2].Snapshot.Name), 1); err != nil {
		t.Fatal(err)
	}
	check("a damaged one does not push out the last whole one", "-KKK", "c1", Retention{Keep: 1}, nil)
}

func TestAPruneKeepsWhatARollbackWouldUse(t *testing.T) {
	request := request(t)
	release := func(version string) cluster.Release { return cluster.Release{Kubernetes: cluster.VersionOf(version)} }
	for _, hop := range [][2]string{
		{"1.31.4", "1.32.3"}, {"1.32.3", "1.33.4"}, {"1.32.3", "1.33.4"}, {"1.33.4", "1.34.3"}, {"1.33.4", "1.34.3"},
	} {
		request.From, request.Hop, request.Time = release(hop[0]), cluster.VersionOf(hop[1]), request.Time.Add(time.Hour)
		take(t, request)
	}
	all, _ := List(request.Dir)
	route := []cluster.Hop{{From: release("1.33.4"), Release: release("1.34.3")}}
	back := []cluster.Hop{{From: release("1.33.4"), Release: release("1.32.3")}}
	done, older := []time.Duration{time.Hour}, []*cluster.Host{{APIServer: cluster.VersionOf("1.32.3")}}
	for name, c := range map[string]struct {
		state         ClusterState
		keep          int
		running, want string
	}{
		"no journal":              {ClusterState{}, 1, "1.33.4", "--K-K"},
		"a hop that was refused":  {ClusterState{LastRun: &cluster.Run{Route: route}}, 0, "1.33.4", "--KKK"},
		"a hop that was declined": {ClusterState{LastRun: &cluster.Run{Route: route, Closed: true}}, 1, "1.33.4", "--K-K"},
		"a finished hop":          {ClusterState{LastRun: &cluster.Run{Route: route, Done: done, Closed: true}}, 1, "1.34.3", "----K"},
		"after a rollback":        {ClusterState{LastRun: &cluster.Run{Route: back, Done: done, Closed: true}}, 1, "1.32.3", "K---K"},
		"the hosts know better":   {ClusterState{Hosts: older}, 1, "1.32.3", "K---K"},
	} {
		c.state.ID = "c1"
		got := marks(Retention{Keep: c.keep}.Reasons(c.state, all))
		if used := slices.Index(all, ForRollback(all, "c1", cluster.VersionOf(c.running))); got != c.want || got[used] != 'K' {
			t.Errorf("%s: %s, want %s; a rollback uses number %d", name, got, c.want, used)
		}
	}
}

func TestAPruneKeepsTheNewestBackupFromBeforeARollback(t *testing.T) {
	request := request(t)
	for _, request.BeforeRollback = range []bool{true, true, false} {
		request.Time = request.Time.Add(time.Hour)
		take(t, request)
	}
	all, _ := List(request.Dir)
	if got := marks(Retention{Keep: 1}.Reasons(ClusterState{ID: "c1"}, all)); got != "-KK" {
		t.Error(got)
	}
}

// marks writes K for each backup that is kept, and - for each that goes.
func marks(reasons []string) (text string) {
	for _, reason := range reasons {
		text += map[bool]string{true: "-", false: "K"}[reason == ""]
	}
	return text
}
