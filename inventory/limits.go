package inventory

// Limits, each far above real use: Kubernetes supports 5,000 nodes. docs/inventories.md states them.
const (
	maxFileBytes   = 16 << 20
	maxTotalBytes  = 64 << 20 // of all files of one inventory
	maxHosts       = 50_000   // in an inventory, and so in one range
	maxNameBytes   = 253
	maxValueBytes  = 16 << 10 // of a value that is needed; private keys are the longest
	maxSSHArgs     = 100
	maxYAMLValues  = 2_000_000 // after aliases are expanded
	maxMemberships = 1_000_000 // of hosts and groups in groups
	maxGroupDepth  = 100
	maxWarnings    = 100
)

func tooManyHosts(at place) error {
	return at.fault("check the ranges, and list only the hosts of one cluster", "more than the limit of %d hosts", maxHosts)
}

func tooManyMemberships(at place) error {
	return at.fault("list only the hosts and groups of one cluster", "more than the limit of %d group memberships", maxMemberships)
}
