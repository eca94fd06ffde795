package inventory

import "strings"

// format reads one kind of YAML document that names its own kind. Ansible's files, which do not, are what remains.
type format struct {
	matches func(document *value) bool
	read    func(r *reader, document *value) error
}

// formats are tried in this order.
var formats = []format{
	{func(document *value) bool { return declares(document, "kfd.sighup.io", "OnPremises") }, readFuryctl},
	{looksLikeOwn, readOwn},
	{func(document *value) bool { return declares(document, "kubekey.kubesphere.io", "Cluster") }, readKubeKey},
	{func(document *value) bool { return declares(document, "kubekey.kubesphere.io", "Inventory") }, readKubeKeyV4},
	{func(document *value) bool { return declares(document, "kubeone.", "KubeOneCluster") }, readKubeOne},
}

// declares reports whether a document is of the kind, and its apiVersion starts with the group.
func declares(document *value, group, kind string) bool {
	return strings.EqualFold(document.get("kind").word(), kind) && strings.HasPrefix(document.get("apiVersion").lowerWord(), group)
}

// schemaVersion returns the v1beta2 of kubeone.k8c.io/v1beta2.
func schemaVersion(document *value) string {
	_, version, _ := strings.Cut(document.get("apiVersion").lowerWord(), "/")
	return version
}

func specOf(document *value) (*value, error) {
	if spec := document.get("spec"); spec.is(mapping) {
		return spec, nil
	}
	if misplaced := document.get("metadata", "spec"); misplaced != nil {
		return nil, misplaced.fault("move spec: to the left margin", "spec is indented under metadata")
	}
	return nil, document.fault("put the hosts under spec:, and check the indentation", "the document has no spec")
}

// unlessZero drops a port of 0, which programs in Go write for "the default".
func unlessZero(port *value) *value {
	if port.word() == "0" {
		return nil
	}
	return port
}

// keepHostsWithRoles is for formats in which a host without a role is not part of the cluster.
func (r *reader) keepHostsWithRoles(at place, drafts []*draft, controlPlaneList, workerList string) error {
	if !hasRole(drafts, ControlPlane) {
		return at.fault("list the control planes under "+controlPlaneList, "no host is a control plane")
	}
	var others []*draft
	for _, d := range drafts {
		if len(d.roles) > 0 {
			r.drafts = append(r.drafts, d)
		} else {
			others = append(others, d)
		}
	}
	r.leaveOut(others, "add it to "+workerList)
	return nil
}
