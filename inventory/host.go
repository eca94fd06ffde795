// Package inventory reads the host lists that operators already have into one list of hosts. Start with Load in
// load.go. Each format (format.go) fills in drafts, and draft.go turns those into hosts by the same rules.
package inventory

import "cmp"

// Inventory is what was understood from a file or directory.
type Inventory struct {
	Format   string
	Hosts    []Host
	Warnings []string
	// Kubernetes and Distribution are the versions that the file asks for, as written; only the cluster knows what runs.
	Kubernetes   string
	Distribution string
}

// Role is a hint: the cluster decides what a host really does.
type Role string

const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
	Etcd         Role = "etcd"
)

// Host is one machine and the way to become root on it.
type Host struct {
	Name  string // unique within an inventory
	Roles []Role
	Login
	SudoPassword Secret
	// Local runs commands on this machine, without SSH.
	Local bool
	// Jumps are passed through in order, the one nearest to the operator first.
	Jumps []Login
	// SSHArgs are further arguments that the inventory would give ssh, such as -F, -J and -o.
	SSHArgs []string
	// Unknown is a needed value that could not be read, such as a template. The host cannot be reached until it is corrected.
	Unknown error
	// NameImplied and UserImplied say that the file gives none: Name is then the address, and User the format's default.
	NameImplied, UserImplied bool

	unknowns unknowns
}

// Login is one SSH server and its credentials. What is left empty falls to the user's SSH configuration.
type Login struct {
	Address     string
	Port        int
	User        string
	Password    Secret
	KeyFile     string
	KeyText     Secret
	CertFile    string
	AgentSocket string
	// HostKey pins the server's key, as a line of an authorized_keys file.
	HostKey string
}

// unknowns are the values that could not be read, by the flag that can stand in for them.
type unknowns struct{ address, user, key, route, other error }

func (u unknowns) first() error { return cmp.Or(u.address, u.other, u.user, u.key, u.route) }

// UnknownWith is Unknown, less the values that are not needed because --user, --identity or --jump is given.
func (h Host) UnknownWith(user, identity, jump string) error {
	left := h.unknowns
	if left.first() == nil {
		return h.Unknown
	}
	if user != "" {
		left.user = nil
	}
	if identity != "" {
		left.key = nil
	}
	if jump != "" {
		left.route = nil
	}
	return left.first()
}
