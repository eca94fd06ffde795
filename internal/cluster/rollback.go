package cluster

// FindingSharedEtcd is an etcd that holds keys which are not this cluster's. Accepting it lets a rollback rewind them too.
const FindingSharedEtcd = "etcd-shared"

// Rollback is what a return to the state before the latest hop would do. Making one changes nothing.
type Rollback struct {
	ClusterName string `json:"clusterName"`
	// Backup is the one that is returned to. It is zero if the hop ended before it took one.
	Backup Backup `json:"backup,omitzero"`
	// Plan's hop leads back: its From is the release that is given up. It has no phases if there is nothing to undo.
	Plan HopPlan `json:"-"`
	// Restores is false where the hop has changed nothing that needs etcd restored. Nothing is lost then.
	Restores bool `json:"restores"`
	// Losses are the volumes, Secrets and namespaces that have changed since the backup, unless LossesFault says why
	// they cannot be listed. Changes to all other objects are lost too.
	Losses      []Loss `json:"losses"`
	LossesFault string `json:"lossesFault,omitempty"`
	// Notes are whole sentences that the operator should read first.
	Notes []string `json:"notes"`
}

// Loss is a change to an object that a restore undoes.
type Loss struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`   // with its namespace, if it has one
	Change string `json:"change"` // created, changed or deleted
}

// Restore is what a rollback's step puts back on one host.
type Restore struct {
	// Archive and Snapshot are files on the bastion. Snapshot is set only for a member of etcd.
	Archive  string `json:"archive"`
	Snapshot string `json:"snapshot,omitempty"`
	// Label names the rollback in what it sets aside, and is the token of the new etcd cluster.
	Label string `json:"label"`
	// Peers is every member, as etcd's --initial-cluster takes them.
	Peers       string               `json:"peers,omitempty"`
	Images      map[Component]string `json:"images,omitempty"`
	AddonImages []string             `json:"addonImages,omitempty"`
	Managed     Version              `json:"managed,omitzero"`
	// Hold leaves a kubelet stopped until the control plane is back.
	Hold bool `json:"hold,omitempty"`
	// NoKubelet marks a host that only runs etcd.
	NoKubelet bool `json:"noKubelet,omitempty"`
}
