// Package cluster is the model that all other packages share. It does no I/O.
//
// Start at facts.go, which is what is known about a cluster, and plan.go, which is what a hop will do. stepkind.go
// describes each kind of step. Hosts, API and Etcd are the interfaces behind which a real or a simulated cluster stands.
package cluster
