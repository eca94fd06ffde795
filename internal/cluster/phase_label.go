package cluster

import "cmp"

// Label names the phase for people.
func (p Phase) Label() string { return cmp.Or(p.Title, phaseLabels[p.Name], p.Name) }

// phaseLabels holds plain words for the names that scripts rely on, and that would tell an operator little.
var phaseLabels = map[string]string{
	"baseline":                      "note what works",
	"begin":                         "mark the maintenance as begun",
	"canary":                        "one worker first",
	"canary that keeps its kubelet": "restart one old kubelet first",
	"end":                           "mark the maintenance as ended",
	"nodes":                         "return the nodes to service",
	"prepare":                       "fetch the old programs",
	"record":                        "record the distribution's version",
	"restore":                       "restore etcd and the files",
	"soak":                          "watch the cluster",
	"soak after the canary":         "watch the first worker",
	"soak after the restart":        "watch the restarted kubelet",
	"stage the next hop":            "download the next hop",
	"tidy":                          "clean up",
	"verify":                        "verify the cluster",
}
