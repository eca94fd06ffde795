package backup

import (
	"os"
	"path/filepath"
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
	check := func(story, want, id string, retention Retention, unfinished *cluster.Run) {
		got := ""
		for _, reason := range retention.Reasons(id, all, unfinished) {
			got += map[bool]string{true: "-", false: "K"}[reason == ""]
		}
		if got != want {
			t.Errorf("%s: %s, want %s", story, got, want)
		}
	}
	check("a newer mid-hop backup is no way back", "--K-", "c1", Retention{Keep: 1}, nil)
	check("two", "-KK-", "c1", Retention{Keep: 2}, nil)
	check("none", "----", "c1", Retention{}, nil)
	check("by age", "-KKK", "c1", Retention{Keep: 1, Since: all[0].Taken}, nil)
	check("the newest stays at any age", "--K-", "c1", Retention{Keep: 1, Since: all[3].Taken.Add(time.Hour)}, nil)
	check("an upgrade's own, and its hop's", "-K-K", "c1", Retention{}, &cluster.Run{Route: to, Backups: []cluster.Backup{moved(3)}})
	check("a rollback's", "K---", "c1", Retention{}, &cluster.Run{Route: to, Rollback: new(moved(0))})
	check("another cluster's", "KKKK", "c2", Retention{}, nil)
	if err := os.Truncate(filepath.Join(all[2].Dir, all[2].Snapshot.Name), 1); err != nil {
		t.Fatal(err)
	}
	check("a damaged one does not push out the last whole one", "-KK-", "c1", Retention{Keep: 1}, nil)
}
