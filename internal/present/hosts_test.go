package present

import (
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestHostTableSaysWhatIsUnknown(t *testing.T) {
	survey := &cluster.HostSurvey{
		OS: "Deb\x1b[2Jian", Kernel: "6.1.0-18-amd64", Cgroup: 2, SwapBytes: 2 << 30, ClockOffset: -3 * time.Second, Missing: []string{"curl"},
		Disks: map[cluster.DiskUse]cluster.Disk{cluster.DiskStaging: {Free: 80 << 30}, cluster.DiskPrograms: {Free: 50 << 30}},
	}
	facts := &cluster.Facts{}
	facts.Nodes = []*cluster.Node{
		{Name: "cp1", Runtime: "containerd://2.2.0", Host: &cluster.Host{Install: cluster.Install{Method: cluster.Apt}, Survey: survey}},
		{Name: "w1", Runtime: "containerd://2.2.0"},
	}
	header, rows := HostTable(facts)
	got := strings.Join(header, "|") + "\n" + strings.Join(rows[0], "|") + "\n" + strings.Join(rows[1], "|")
	want := "NODE|OS|KERNEL|RUNTIME|INSTALL|CGROUP|SWAP|CLOCK|FREE|LACKS\n" +
		"cp1|Debian|6.1.0-18-amd64|containerd 2.2.0|apt|v2|2.0 GiB|-3s|50 GiB|curl\n" +
		"w1|?|?|containerd 2.2.0|?|?|?|?|?|?"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
