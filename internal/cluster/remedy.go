package cluster

import "cmp"

// LosesNothing is the RepairLoses of a repair that keeps all data and behaviour, and accepts no risk.
const LosesNothing = "Nothing."

// RepairIsLossless is false, too, for a repair that does not say what it loses.
func (f Finding) RepairIsLossless() bool { return f.Repair != "" && f.RepairLoses == LosesNothing }

// LosslessRepairs returns the IDs for --fix that would repair an open blocker or warning, and lose nothing.
// As --fix takes every finding of an ID, one whose repair loses something rules the ID out.
func LosslessRepairs(findings []Finding) (ids []string) {
	repairable := Filter(findings, func(f Finding) bool { return f.Repair != "" })
	for id, alike := range Grouped(repairable, func(f Finding) string { return f.ID }) {
		if len(Filter(alike, Finding.IsOpen)) > 0 && len(Filter(alike, Finding.RepairIsLossless)) == len(alike) {
			ids = append(ids, id)
		}
	}
	return ids
}

// IsOpen is true of a blocker or a warning that is neither accepted nor to be repaired.
func (f Finding) IsOpen() bool { return f.Severity != Info && !f.Accepted && !f.Repairing }

// Remedy is a flag that resolves a finding by upgrading more than Kubernetes.
type Remedy string

// The remedies, which --whole-stack turns on together.
const (
	RemedyEtcd    Remedy = "--upgrade-etcd"
	RemedyRuntime Remedy = "--upgrade-runtime"
	RemedyCgroups Remedy = "--cgroup-v2"
	RemedyAddons  Remedy = "--upgrade-addons"
)

// Has reports whether the options include a remedy.
func (o Options) Has(remedy Remedy) bool {
	switch remedy {
	case RemedyEtcd:
		return o.UpgradeEtcd != ""
	case RemedyRuntime:
		return o.UpgradeRuntime != ""
	case RemedyCgroups:
		return o.CgroupV2
	case RemedyAddons:
		return o.UpgradeAddons
	}
	return false
}

// WithRemedies returns the options with these flags given. A version that is named stays.
func (o Options) WithRemedies(remedies ...Remedy) Options {
	for _, remedy := range remedies {
		switch remedy {
		case RemedyEtcd:
			o.UpgradeEtcd = cmp.Or(o.UpgradeEtcd, EtcdAsNeeded)
		case RemedyRuntime:
			o.UpgradeRuntime = cmp.Or(o.UpgradeRuntime, RuntimeAsNeeded)
		case RemedyCgroups:
			o.CgroupV2 = true
		case RemedyAddons:
			o.UpgradeAddons = true
		}
	}
	return o
}
