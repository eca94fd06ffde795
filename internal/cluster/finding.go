package cluster

import "slices"

type Severity string

// The severities. Only a blocker stops a run.
const (
	Blocker Severity = "blocker"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Findings that the executor acts on, too. Accepting one of the first two, whole or for one workload as NAMESPACE/NAME,
// consents to the loss as the --delete flags do.
const (
	FindingEmptyDir  = "drain-emptydir"
	FindingUnmanaged = "drain-unmanaged"
	FindingNoBackup  = "no-backup"
	// FindingNotReady is a pod, workload or add-on that did not come back in time.
	FindingNotReady = "not-ready"
	// FindingEtcdMinimum is a stacked etcd below the patch that its next minor asks for. Repairing it is --upgrade-etcd.
	FindingEtcdMinimum = "etcd-minimum"
	// FindingRejected is a setting with which a staged program does not start.
	FindingRejected = "target-rejects-flags"
	// FindingUnavailable is a release that a node's source lacks. Repairing it takes plain binaries for that hop.
	FindingUnavailable = "release-unavailable"
	FindingUnreachable = "host-unreachable"
	// FindingNoDrain, accepted for a node, lets a rollback stop its kubelet in place of draining it.
	FindingNoDrain = "no-drain"
	// FindingConflict is a field of an add-on that another manager owns. Repairing it is --force-conflicts.
	FindingConflict = "addon-conflict"
	// FindingNotChecked stands for checks that could not run. Its objects are their IDs.
	FindingNotChecked = "not-checked"
	FindingEtcdAlarm  = "etcd-alarm"
)

// Finding is something that will or may go wrong. The same thing on many nodes is one finding.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Nodes    []string `json:"nodes"`
	Objects  []string `json:"objects,omitempty"`
	// Hop is the Kubernetes version from which it applies. Zero means at once.
	Hop     Version `json:"hop,omitzero"`
	Message string  `json:"message"`
	// Detail holds further lines, such as a difference.
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix"`
	// Repair says what --fix ID would do, and is empty where there is no repair.
	Repair string `json:"repair,omitempty"`
	// RepairLoses says what the repair gives up or risks, or is LosesNothing.
	RepairLoses string `json:"-"`
	// Remedy is the flag that would resolve the finding, if there is one that has not been given.
	Remedy Remedy `json:"-"`
	// Destructive marks a setting that kubeadm would discard or break. Only this check protects it, and no later step does.
	Destructive bool `json:"-"`
	// Accepted is set by --ignore, and Repairing by --fix.
	Accepted  bool `json:"accepted,omitempty"`
	Repairing bool `json:"repairing,omitempty"`
}

func (f Finding) Blocks() bool { return f.Severity == Blocker && !f.Accepted && !f.Repairing }

// Heading gives the finding's ID with its hop, and what the operator has made of it.
func (f Finding) Heading() string {
	heading := f.ID
	if !f.Hop.IsZero() {
		heading += ", at " + f.Hop.String()
	}
	if f.Repairing {
		heading += " (to be repaired)"
	} else if f.Accepted {
		heading += " (accepted)"
	}
	return heading
}

// BlockersUpTo returns the findings that stop the hop to version, or an earlier one.
func BlockersUpTo(findings []Finding, version Version) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Blocks() || version.Less(f.Hop) })
}

// Repair is one mechanical change that the operator asked for with --fix.
type Repair struct {
	Kind     RepairKind `json:"kind"`
	Findings []string   `json:"findings"` // the IDs that it repairs
	Summary  string     `json:"summary"`
	Node     string     `json:"node,omitempty"` // empty for a ConfigMap
	// Path is a file on the node, or NAME/KEY of a ConfigMap in kube-system.
	Path string `json:"path,omitempty"`
	// Diff previews the change, with secrets masked.
	Diff string `json:"diff,omitempty"`
	// Before and After are the whole text. Before is empty for a new file. They may hold secrets, so they are never stored.
	Before string `json:"-"`
	After  string `json:"-"`
}

type RepairKind string

const (
	EditConfigMap     RepairKind = "edit-configmap"
	WriteFile         RepairKind = "write-file"
	MoveAside         RepairKind = "move-aside"
	RenewCertificates RepairKind = "renew-certificates"
	// EditContainerd is WriteFile for texts whose logins are blanked. The node keeps the real ones.
	EditContainerd RepairKind = "edit-containerd"
)
