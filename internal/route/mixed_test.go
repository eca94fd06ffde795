package route

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func labOffers() *cluster.Offers {
	return offers("1.32.2", "1.32.3", "1.33.4", "1.34.0", "1.34.3", "1.35.0-rc.1")
}

func TestAnUnevenClusterIsFinishedFirst(t *testing.T) {
	for _, c := range []struct {
		name                 string
		change               func(*cluster.Facts)
		target, want, reason string
	}{
		{"even", func(*cluster.Facts) {}, "latest", "v1.34.3", "the newest release"},
		{"nothing to do", func(*cluster.Facts) {}, "1.33", "", ""},
		{"an old API server", func(f *cluster.Facts) {
			runAt(f.Nodes[1], "1.32.3", cluster.APIServer)
		}, "1.34", "finish v1.33.5, v1.34.3", "control plane on cp2"},
		{"an old scheduler", func(f *cluster.Facts) { runAt(f.Nodes[0], "1.33.4", cluster.Scheduler) }, "1.33.5", "finish v1.33.5", "control plane on cp1"},
		{"an old kubeadm-config", func(f *cluster.Facts) {
			f.Config.Version = ver("1.32.3")
		}, "1.34", "finish v1.33.5, v1.34.3", "kubeadm-config says v1.32.3"},
		{"an old kube-proxy", func(f *cluster.Facts) {
			f.KubeProxy.Image = "kube-proxy:v1.32.3"
		}, "1.34", "finish v1.33.5, v1.34.3", "kube-proxy runs v1.32.3"},
		{"our cordon", func(f *cluster.Facts) { f.Nodes[3].OurCordon = true }, "1.33", "finish v1.33.5", "left work on w2"},
		{"a kubelet a minor behind", func(f *cluster.Facts) { f.Nodes[2].Kubelet = ver("1.32.3") }, "1.34", "finish v1.33.5, v1.34.3", "older minor on w1"},
		{"a kubelet a patch behind waits", func(f *cluster.Facts) { f.Nodes[2].Kubelet = ver("1.33.1") }, "1.34", "v1.34.3", "the target"},
		{"unless that is all", func(f *cluster.Facts) { f.Nodes[2].Kubelet = ver("1.33.1") }, "1.33", "finish v1.33.5", "older patch on w1"},
		{"a node outside the inventory", func(f *cluster.Facts) { f.Nodes[2].Kubelet, f.Nodes[2].Host = ver("1.32.3"), nil }, "1.33", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			facts := clusterAt("1.33.5") // which is not on offer
			c.change(facts)
			hops, err := ForCluster(facts, Request{Target: to(c.target), Offers: labOffers()})
			expectRoute(t, hops, err, c.want)
			if len(hops) > 0 {
				expectText(t, hops[0].Reason, c.reason)
				if oldest, _ := facts.APIServers(); hops[0].From.Kubernetes != oldest {
					t.Errorf("the route starts at %s", hops[0].From)
				}
			}
		})
	}
}

func TestHalfUpgradedControlPlane(t *testing.T) {
	facts := clusterAt("1.32.3")
	runAt(facts.Nodes[0], "1.33.4", cluster.VersionedComponents()...)
	_, err := ForCluster(facts, Request{Target: to("1.32.3"), Offers: labOffers()})
	expectProblem(t, err, cluster.Refused, "downgrade", "--to v1.33.4")

	hops, err := ForCluster(facts, Request{Target: to("1.34"), Offers: labOffers()})
	expectRoute(t, hops, err, "finish v1.33.4, v1.34.3")
	expectText(t, movesOf(hops[0]), "kube-apiserver v1.32.3, v1.33.4 > v1.33.4", "etcd 3.5.16-0 > 3.5.21-0", "coredns v1.11.3 > v1.12.0")
	expectText(t, movesOf(hops[1]), "kube-apiserver v1.33.4 > v1.34.3", "coredns v1.12.0 > v1.12.1")

	runAt(facts.Nodes[0], "1.34.3", cluster.APIServer)
	_, err = ForCluster(facts, Request{Target: to("1.34"), Offers: labOffers()})
	expectProblem(t, err, cluster.Refused, "more than one minor apart", "cp2")
}

func TestAKubeletAheadOfTheControlPlane(t *testing.T) {
	facts := clusterAt("1.32.3")
	facts.Nodes[2].Kubelet = ver("1.33.5")
	hops, err := ForCluster(facts, Request{Target: to("1.34"), Offers: labOffers()})
	expectRoute(t, hops, err, "v1.33.4, v1.34.3")
	expectText(t, notesOf(hops[0]), "w1 (v1.33.5) is ahead of the control plane", "this hop repairs", "left as it is")
	expectText(t, movesOf(hops[1]), "kubelet v1.33.4, v1.33.5 > v1.34.3")

	_, err = ForCluster(facts, Request{Target: to("1.32.3"), Offers: labOffers()})
	expectProblem(t, err, cluster.Refused, "w1 (v1.33.5)", "--to 1.33")

	facts.Nodes[2].Kubelet = ver("1.34.3")
	_, err = ForCluster(facts, Request{Target: to("1.34"), Offers: labOffers()})
	expectProblem(t, err, cluster.Refused, "after the first hop", "put its kubelet back to v1.32.3")
}

func TestOnlyWhatTheNodesCanInstallIsPlanned(t *testing.T) {
	refusal := func(target cluster.Target, o *cluster.Offers) error {
		_, err := ForCluster(clusterAt("1.32.2"), Request{Target: target, Offers: o})
		return err
	}
	expectProblem(t, refusal(to("1.33.9"), labOffers()), cluster.Refused, "v1.33.9 is not on offer from the package source of cp1", "--to v1.33.4")
	expectProblem(t, refusal(to("1.35"), labOffers()), cluster.Refused, "1.35 is not on offer", "--to v1.34.3")
	expectProblem(t, refusal(to("1.34", "1.33.1"), labOffers()), cluster.Refused, "--via 1.33.1", "not on offer")
	gap := offers("1.32.3", "1.34.3")
	expectProblem(t, refusal(to("1.34"), gap), cluster.Refused, "1.33 cannot be skipped", "not on offer", "--to v1.32.3")
	gap.Faults = map[int]string{33: "the key has expired"}
	expectProblem(t, refusal(to("1.34"), gap), cluster.Refused, "1.33 cannot be skipped", "the key has expired")
	cut := offers("1.32.3")
	cut.Faults = gap.Faults
	for _, target := range []string{"1.33", "1.33.4", "1.34", "latest"} {
		expectProblem(t, refusal(to(target), cut), cluster.Refused, "the key has expired", "--to v1.32.3")
	}
	_, err := ForCluster(&cluster.Facts{}, Request{Target: to("1.33")})
	expectProblem(t, err, cluster.Refused, "no running API server")
}

func TestVendorBuildsNeedMirrors(t *testing.T) {
	facts := clusterAt("1.26.8+vmware.1")
	facts.CoreDNS.Image = "vendor.example/coredns:v1.9.3_vmware.16"
	req := Request{
		Target: to("1.27.5"), Catalog: catalogNamed(t, "tkg"), Offers: offers(),
		Settings: cluster.Settings{Mirrors: cluster.Mirrors{Binaries: "https://vendor.example/release"}},
	}
	_, err := ForCluster(facts, req)
	expectProblem(t, err, cluster.Refused, "vendor build", "mirrors.binaries", "mirrors.images", "--config FILE")
	req.Mirrors.Images = "vendor.example"
	hops, err := ForCluster(facts, req)
	expectRoute(t, hops, err, "v1.27.5+vmware.1 (2.4.0)")
}

func TestAFuryctlCluster(t *testing.T) {
	facts := clusterAt("1.29.3")
	facts.Distributions = furyctlRecord("v1.29.4")
	hops, err := ForCluster(facts, Request{Target: to("1.29.5")})
	expectRoute(t, hops, err, "v1.29.5")
	expectText(t, notesOf(hops[0]), "furyctl-config", "out of date", "1.29.5 looks like a KFD version")

	req := Request{Target: cluster.Target{Distribution: "1.30.0"}, Catalog: catalogNamed(t, "kfd"), Offers: offers("1.30.6")}
	expectText(t, Current(facts, req).String(), "v1.29.3 (1.29.4)")
	hops, err = ForCluster(facts, req)
	expectRoute(t, hops, err, "v1.30.6 (1.30.0)")
	expectText(t, notesOf(hops[0]), "must still apply", "out of date")

	req.Offers = offers("1.30.14")
	_, err = ForCluster(facts, req)
	expectProblem(t, err, cluster.Refused, "v1.30.6 is not on offer")

	req.From.Distribution, req.Target.Distribution = "1.29.2", "1.29.4"
	hops, err = ForCluster(facts, req)
	expectRoute(t, hops, err, "v1.29.3 (1.29.3), v1.29.3 (1.29.4)")

	// The nodes have moved on, and the record has not.
	facts = clusterAt("1.30.6")
	facts.Distributions = furyctlRecord("v1.29.4")
	hops, err = ForCluster(facts, Request{Target: cluster.Target{Distribution: "1.30.0"}, Catalog: req.Catalog})
	expectRoute(t, hops, err, "v1.30.6 (1.30.0)")
	if hops[0].TouchesNodes() {
		t.Error("the nodes would be upgraded again")
	}
}

func TestDestinations(t *testing.T) {
	list := func(facts *cluster.Facts, req Request) (text string) {
		for _, d := range Destinations(facts, req) {
			text += d.String() + strings.Repeat("+", len(d.Route)) + " " + d.Refusal + "\n"
		}
		return text
	}
	facts := clusterAt("1.32.2")
	facts.Nodes[3].Kubelet = ver("1.32.1")
	req := Request{Offers: offers("1.32.2", "1.33.1", "1.33.4", "1.34.3", "1.36.1")}
	req.Offers.Faults = map[int]string{35: "the key has expired"}
	expectText(t, list(facts, req), "v1.34.3++ \nv1.33.4+ \nv1.32.2+ \nv1.36.1 no path", "\nv1.35.0 the releases of 1.35 could not be read")

	req = Request{
		Catalog: catalogNamed(t, "tkg"), Settings: cluster.Settings{Mirrors: cluster.Mirrors{Binaries: "https://vendor.example", Images: "vendor.example"}},
	}
	expectText(t, list(clusterAt("1.26.11+vmware.1"), req),
		"v1.28.4+vmware.1 (2.5.0)++ \nv1.27.8+vmware.1 (2.5.0)+ \nv1.27.5+vmware.1 (2.4.0) no path", "lower TKG")
	expectText(t, list(clusterAt("1.18.2"), Request{}), "v1.18.2 v1.18.2 is older than 1.19")
}
