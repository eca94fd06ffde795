package inventory

import (
	"regexp"
	"strings"
)

// Ansible gives groups no meaning, so roles come from the names that people use. Whole names are compared:
// jenkins_master and storage_nodes are no roles.
const kube = `(?:(?:k8s|kube|kubernetes|kubeadm)_?(?:cluster_)?)?`

const machines = `(?:_?(?:nodes?|hosts?|servers?|group))?`

var (
	controlPlaneName = regexp.MustCompile(`^` + kube + `(?:(?:primary|secondary|first|other|additional|init|join)_)?` +
		`(?:masters?|control_?planes?|controllers?|cps?)` + machines + `$|^(?:k8s|kube|kubernetes)_controls?` + machines + `$`)
	workerName = regexp.MustCompile(`^(?:` + kube + `(?:[cg]pu_)?(?:workers?|minions?)` + machines + `|kube_node|calico_rr)$`)
	etcdName   = regexp.MustCompile(`^` + kube + `etcds?(?:_cluster)?` + machines + `$`)
	// A group of "nodes" holds the workers in some files and every machine in others.
	nodesName = regexp.MustCompile(`^` + kube + `nodes?$`)
	// clusterName puts a host in the cluster without saying as what.
	clusterName = regexp.MustCompile(`^cluster$|(?:^|_)(?:k8s|kube|kubernetes|kubeadm|workers?|masters?|control_?planes?)\d*(?:_|$)`)
	// nonNodeName matches machines that often share an inventory with a cluster, and are no part of it.
	nonNodeName = regexp.MustCompile(`^local(?:host)?$|(?:^|_)(?:bastions?|jump(?:_?hosts?|box)?|lbs?|haproxy|keepalived|` +
		`load_?balancers?|nfs|vault|gfs|slurm|jenkins|registry|harbor|ansible|del|web|` +
		`webservers?|monitoring_servers?|db|databases?|mysql|postgres|redis)\d*(?:_|$)`)
)

func plainName(name string) string {
	return strings.ReplaceAll(strings.ToLower(name), "-", "_")
}

// roleNamed returns the role that a group's name or a variable's value stands for, or "".
func roleNamed(name string) Role {
	name = plainName(name)
	switch {
	case controlPlaneName.MatchString(name):
		return ControlPlane
	case workerName.MatchString(name), nodesName.MatchString(name):
		return Worker
	case etcdName.MatchString(name):
		return Etcd
	}
	return ""
}
