package preflight

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAKubeProxyConfigMapLeftBehind(t *testing.T) {
	without := func(from, to, configMap string) Input {
		in := healthy(from, to)
		in.Facts.KubeProxy, in.Facts.Survey.KubeProxy, in.Facts.Survey.KubeProxyConfig = nil, nil, configMap
		return in
	}
	fires(t, without("1.30.3", "1.31.4", "mode: iptables"), "kube-proxy-returns", cluster.Blocker, "delete configmap kube-proxy")
	silent(t, without("1.30.3", "1.31.4", ""), "kube-proxy-returns")
	silent(t, without("1.31.4", "1.32.3", "mode: iptables"), "kube-proxy-returns")
	silent(t, healthy("1.30.3", "1.31.4"), "kube-proxy-returns")
}
