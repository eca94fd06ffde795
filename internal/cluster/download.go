package cluster

import (
	"slices"
	"strings"
)

// JobDownload is the kind under which `kubehop download` leaves its receipts. They are not the hop's own, so the hop does
// not seem begun, and its own steps still verify what has lain on the node for days.
const JobDownload StepKind = "download"

// Job returns the kind and the name of the step's receipt on its node.
func (s Step) Job() (StepKind, string) {
	if s.Early {
		return JobDownload, strings.TrimSuffix(string(s.Kind)+"."+s.Name, ".")
	}
	return s.Kind, s.Name
}

// HasDownloaded reports whether `kubehop download` has fetched a release's programs and images.
func (h *Host) HasDownloaded(version Version) bool {
	return slices.Contains(h.Jobs, Job{Version: version, Kind: JobDownload, Name: string(StepStage), State: JobSucceeded})
}

// JobVersions returns the releases of which the host has nothing but downloads, and those whose hop has receipts of its own.
func (h *Host) JobVersions() (downloads, others []Version) {
	for version, jobs := range Grouped(h.Jobs, func(job Job) Version { return job.Version }) {
		if slices.ContainsFunc(jobs, func(job Job) bool { return job.Kind != JobDownload }) {
			others = append(others, version)
		} else {
			downloads = append(downloads, version)
		}
	}
	return downloads, others
}

// DownloadsAfter returns the later releases whose downloads a clean-up must leave alone.
func (h *Host) DownloadsAfter(version Version) []Version {
	downloads, _ := h.JobVersions()
	return Filter(downloads, version.Less)
}

type DownloadRequest struct {
	// TrustKeys is the operator's consent to the only change that a download may need: a repository's new key.
	TrustKeys bool
	// LowDisk is the consent to leave less free space than a kubelet wants by default.
	LowDisk bool
	// Progress is told of each node that has ended, one at a time. It may be nil.
	Progress func(node NodeDownload, ended, all int)
}

// Download is the result of `kubehop download`, or of its removal.
type Download struct {
	Removed bool           `json:"removed,omitempty"`
	Hops    []Version      `json:"hops"`
	Nodes   []NodeDownload `json:"nodes"`
	Seconds int            `json:"seconds"`
}

type NodeDownload struct {
	Node string `json:"node"`
	// Releases are those whose files are on the node and verified, or have been removed from it.
	Releases []Version `json:"releases"`
	// Fault says why the node is not complete, and Fix what to do.
	Fault string `json:"fault,omitempty"`
	Fix   string `json:"fix,omitempty"`
}

func (d *Download) Faults() []NodeDownload {
	return Filter(d.Nodes, func(node NodeDownload) bool { return node.Fault != "" })
}

// KeysToTrust returns the steps by which a preview's nodes must trust a new key before they can download.
func (p *Preview) KeysToTrust() (steps []Step) {
	for _, plan := range p.Plans {
		for step := range plan.Steps() {
			if step.Kind == StepRepositoryKey {
				steps = append(steps, step)
			}
		}
	}
	return steps
}
