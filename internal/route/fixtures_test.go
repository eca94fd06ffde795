package route

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const stockCorefile = `.:53 {
    errors
    health {
       lameduck 5s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
       pods insecure
       fallthrough in-addr.arpa ip6.arpa
       ttl 30
    }
    prometheus :9153
    forward . /etc/resolv.conf {
       max_concurrent 1000
    }
    cache 30
    loop
    reload
    loadbalance
}
`

func ver(text string) cluster.Version { return cluster.VersionOf(text) }

func to(kubernetes string, via ...string) cluster.Target {
	return cluster.Target{Kubernetes: kubernetes, Via: via}
}

func offers(versions ...string) *cluster.Offers {
	o := &cluster.Offers{Source: "the package source of cp1"}
	for _, text := range versions {
		o.Versions = append(o.Versions, ver(text))
	}
	return o
}

func catalogNamed(t testing.TB, name string) *Catalog {
	t.Helper()
	if name == "" {
		return nil
	}
	if name != "kfd" {
		name = "testdata/" + name + ".yaml"
	}
	catalog, err := LoadCatalog(name)
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

// clusterAt returns cp1, cp2, w1 and w2, as kubeadm leaves them at a version.
func clusterAt(version string) *cluster.Facts {
	v := ver(version)
	defaults, _ := Defaults(v.Core())
	facts := &cluster.Facts{}
	facts.Config.Version = v
	facts.Addons = cluster.Addons{
		CoreDNS:   &cluster.Addon{Name: "coredns", Image: "registry.k8s.io/coredns/coredns:" + defaults.CoreDNS},
		KubeProxy: &cluster.Addon{Name: "kube-proxy", Image: "registry.k8s.io/kube-proxy:" + v.ImageTag()},
		Corefile:  stockCorefile,
	}
	for _, name := range []string{"cp1", "cp2", "w1", "w2"} {
		host := &cluster.Host{
			Name: name, NodeName: name,
			Kubeadm: cluster.Binary{Path: "/usr/bin/kubeadm", Version: v}, Kubelet: cluster.Binary{Path: "/usr/bin/kubelet", Version: v},
		}
		node := &cluster.Node{Name: name, Host: host, Kubelet: v}
		if strings.HasPrefix(name, "cp") {
			node.Pods = map[cluster.Component]cluster.StaticPod{cluster.EtcdPod: {Image: "registry.k8s.io/etcd:" + defaults.Etcd}}
			runAt(node, version, cluster.VersionedComponents()...)
		}
		facts.Hosts, facts.Nodes = append(facts.Hosts, host), append(facts.Nodes, node)
	}
	return facts
}

func runAt(node *cluster.Node, version string, components ...cluster.Component) {
	for _, c := range components {
		node.Pods[c] = cluster.StaticPod{Image: "registry.k8s.io/" + string(c) + ":" + ver(version).ImageTag()}
	}
}

func furyctlRecord(version string) []cluster.DistributionRecord {
	return []cluster.DistributionRecord{{Name: "KFD", Version: version, Source: "Secret kube-system/furyctl-config"}}
}

// expectRoute compares hops with a list such as "finish v1.32.3, v1.33.4".
func expectRoute(t *testing.T, hops []cluster.Hop, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for i, hop := range hops {
		name := hop.String()
		if hop.Finishing {
			name = "finish " + name
		}
		names = append(names, name)
		if hop.Reason == "" || hop.Source == "" || i > 0 && hop.From != hops[i-1].Release {
			t.Errorf("hop %d is not explained, or does not follow the one before: %+v", i, hop)
		}
	}
	if got := strings.Join(names, ", "); got != want {
		t.Fatalf("the route is %q, want %q", got, want)
	}
}

func expectProblem(t *testing.T, err error, outcome cluster.Outcome, parts ...string) {
	t.Helper()
	if err == nil || cluster.OutcomeOf(err) != outcome {
		t.Fatalf("got %v, want a problem with exit code %d", err, outcome)
	}
	expectText(t, err.Error(), parts...)
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func notesOf(hop cluster.Hop) string { return strings.Join(hop.Notes, "\n") }

func movesOf(hop cluster.Hop) (text string) {
	for _, move := range hop.Moves {
		text += move.Component + " " + move.From + " > " + move.To + "\n"
	}
	return text
}
