package preflight

import (
	"slices"
	"strings"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/retired"
)

var titles = sync.OnceValue(func() map[string]string {
	byID := map[string]string{}
	for _, c := range allChecks() {
		byID[c.id] = strings.ReplaceAll(c.title, "`", "")
	}
	return byID
})

// Title says in one plain sentence what a finding's ID stands for. It is empty for an ID that no check has.
func Title(id string) string { return titles()[id] }

// idleFlags have no effect any more in the last release that takes them, or only on its log.
var idleFlags = strings.Fields(`
	add-dir-header cni-bin-dir cni-cache-dir cni-conf-dir container-runtime deleting-pods-burst deleting-pods-qps
	deployment-controller-sync-period deserialization-cache-size enable-swagger-ui insecure-bind-address insecure-port
	kubelet-https logtostderr pod-eviction-timeout pod-infra-container-image register-retry-count
	skip-headers skip-log-headers target-ram-mb`)

// losesNothingWithout reports whether a component behaves as before once the repair has taken the setting out.
func losesNothingWithout(owner string, setting retired.Setting) bool {
	switch setting.Kind {
	case retired.Flag:
		return setting.Successor != "" || slices.Contains(idleFlags, setting.Name)
	case retired.Gate:
		return setting.Redundant || owner == retired.Kubeadm && setting.Name == ecdsaGate
	}
	return false
}

// worstLoss returns what the repair of a merged finding loses.
func worstLoss(alike []cluster.Finding) string {
	if i := slices.IndexFunc(alike, func(f cluster.Finding) bool { return f.RepairLoses != cluster.LosesNothing }); i >= 0 {
		return alike[i].RepairLoses
	}
	return cluster.LosesNothing
}
