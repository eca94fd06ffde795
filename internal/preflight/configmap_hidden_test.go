package preflight

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAConfigMapIsHiddenOnlyFromAnOldKubeadm(t *testing.T) {
	in := healthy("1.30.3", "1.31.4")
	silent(t, in, "configmap-hidden")
	in.Facts.LeftoverConfigMaps = []string{"kube-proxy"}
	fires(t, in, "configmap-hidden", cluster.Info, "kube-system/kube-proxy")
	in.Facts.LeftoverConfigMaps, in.Facts.OwnDNS = []string{"coredns"}, "Helm"
	fires(t, in, "configmap-hidden", cluster.Warning, "a new one cannot start")

	in = healthy("1.31.4", "1.32.3")
	in.Facts.LeftoverConfigMaps = []string{"kube-proxy"}
	silent(t, in, "configmap-hidden")
}
