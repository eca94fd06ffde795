// Package tablecheck holds only tests, which compare kubehop's tables with the real programs of Kubernetes and etcd.
// They are skipped unless RELEASE names directories of such programs; see CONTRIBUTING.md.
package tablecheck
