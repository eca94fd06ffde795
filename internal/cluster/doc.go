// Package cluster is the vocabulary that every other package shares: versions, facts, plans, findings, events,
// and the seams behind which the real cluster or the simulator stands. It does no I/O.
package cluster
