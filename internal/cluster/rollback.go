package cluster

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
