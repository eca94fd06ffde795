package backup

import (
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	manifestName    = "manifest.json"
	manifestFormat  = "kubehop-backup"
	manifestVersion = 1
)

// manifest describes a backup, and the cluster as it was then.
type manifest struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	Cluster  string          `json:"cluster"`
	Taken    time.Time       `json:"taken"`
	Hop      cluster.Version `json:"hop"`
	MidHop   bool            `json:"midHop"`
	Snapshot file            `json:"snapshot"`
	Revision int64           `json:"revision"`
	Members  []member        `json:"etcdMembers"`
	Nodes    []node          `json:"nodes"`
}

type file struct {
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

type member struct {
	Name     string          `json:"name"`
	Endpoint string          `json:"endpoint"`
	Version  cluster.Version `json:"version"`
}

type node struct {
	Name    string                       `json:"name"`
	Host    string                       `json:"host"`
	Kubelet cluster.Version              `json:"kubelet"`
	Kubeadm cluster.Version              `json:"kubeadm"`
	Images  map[cluster.Component]string `json:"images,omitempty"`
	Install cluster.Install              `json:"install"`
	Archive file                         `json:"archive"`
}

func describe(running *cluster.Node, archive file) node {
	described := node{
		Name: running.Name, Host: running.Host.Name, Kubelet: running.Kubelet, Kubeadm: running.Host.Kubeadm.Version,
		Images: map[cluster.Component]string{}, Install: running.Host.Install, Archive: archive,
	}
	for component, pod := range running.Pods {
		described.Images[component] = pod.Image
	}
	return described
}
