package present

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// HostTable describes each node's machine. FREE is the least room on any file system that a hop writes to.
func HostTable(facts *cluster.Facts) (header []string, rows [][]string) {
	header = []string{"NODE", "OS", "KERNEL", "RUNTIME", "INSTALL", "CGROUP", "SWAP", "CLOCK", "FREE", "LACKS"}
	for _, node := range facts.Nodes {
		row := make([]string, len(header))
		row[0], row[3] = node.Name, strings.Replace(node.Runtime, "://", " ", 1)
		if node.Host != nil && node.Host.Survey != nil {
			survey := node.Host.Survey
			row[1], row[2], row[4] = survey.OS, survey.Kernel, string(node.Host.Install.Method)
			if survey.Cgroup != 0 {
				row[5] = fmt.Sprint("v", survey.Cgroup)
			}
			row[6], row[7] = "off", "ok"
			if survey.SwapBytes > 0 {
				row[6] = Size(survey.SwapBytes)
			}
			if survey.ClockOffset.Abs() >= time.Second {
				row[7] = fmt.Sprintf("%+ds", int64(survey.ClockOffset.Seconds()))
			}
			if len(survey.Disks) > 0 {
				disks := slices.Collect(maps.Values(survey.Disks))
				row[8] = Size(slices.MinFunc(disks, func(a, b cluster.Disk) int { return cmp.Compare(a.Free, b.Free) }).Free)
			}
			row[9] = cmp.Or(strings.Join(survey.Missing, ","), "-")
		}
		rows = append(rows, cluster.Map(row, func(cell string) string { return cmp.Or(Unbroken(cell), "?") }))
	}
	return header, rows
}

func (d *Document) hosts(facts *cluster.Facts) {
	d.Heading(2, "Nodes")
	header, rows := HostTable(facts)
	table := d.Table(header...)
	for _, row := range rows {
		table.Add(row...)
	}
}
