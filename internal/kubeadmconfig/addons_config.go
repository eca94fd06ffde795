package kubeadmconfig

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/coredns/corefile-migration/migration"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// additions returns the patch that adds or changes what is running, and removes nothing.
func additions[T any](stock, running *T) (string, error) {
	patch, err := patchBetween(stock, running, func(string, bool) bool { return false })
	if err != nil {
		return "", err
	}
	return patch.text()
}

// DNSServiceEdits compares the Service kube-dns. Its addresses cannot be changed, by kubeadm or by hand.
func DNSServiceEdits(live *corev1.Service) (string, error) {
	stock := new(stockAddons().Service).DeepCopy()
	running := &corev1.Service{ObjectMeta: settingsIn(live.ObjectMeta), Spec: *live.Spec.DeepCopy()}
	running.Spec.ClusterIP, running.Spec.ClusterIPs, running.Spec.IPFamilies, running.Spec.IPFamilyPolicy = "", nil, nil, nil
	if running.Labels["kubernetes.io/name"] == "KubeDNS" { // as older releases call it
		delete(running.Labels, "kubernetes.io/name")
	}
	ports, stockPorts := running.Spec.Ports, stock.Spec.Ports
	running.Spec.Ports, stock.Spec.Ports = nil, nil
	patch, err := patchBetween(stock, running, func(path string, _ bool) bool { return strings.HasPrefix(path, "spec.selector.") })
	if err != nil {
		return "", err
	}
	if len(ports) > 0 && !slices.Equal(ports, stockPorts) {
		patch.ensure("spec")["ports"] = wholeList(ports)
	}
	return patch.text()
}

// AccountEdits compares an add-on's ServiceAccount, which kubeadm writes bare. Its secrets are the token controller's.
func AccountEdits(live *corev1.ServiceAccount) (string, error) {
	return additions(&corev1.ServiceAccount{}, &corev1.ServiceAccount{
		ObjectMeta: settingsIn(live.ObjectMeta), ImagePullSecrets: live.ImagePullSecrets,
		AutomountServiceAccountToken: live.AutomountServiceAccountToken,
	})
}

// configMapWithout returns a ConfigMap's settings, less some keys.
func configMapWithout(live *corev1.ConfigMap, keys ...string) *corev1.ConfigMap {
	data := maps.Clone(live.Data)
	maps.DeleteFunc(data, func(key, _ string) bool { return slices.Contains(keys, key) })
	return &corev1.ConfigMap{ObjectMeta: settingsIn(live.ObjectMeta), Data: data, BinaryData: live.BinaryData}
}

// CorefileEdits compares the ConfigMap coredns, for a move between two versions of CoreDNS. kubeadm leaves it alone unless it
// migrates the Corefile, which keeps that but no other key, or takes the Corefile for its own, which keeps nothing.
func (c Config) CorefileEdits(live *corev1.ConfigMap, from, to string) (string, error) {
	corefile, kept := live.Data["Corefile"], []string{"Corefile", "Corefile-backup"}
	if !migration.Default("", corefile) {
		notices, err := migration.Deprecated(strings.TrimPrefix(from, "v"), strings.TrimPrefix(to, "v"), corefile)
		migrates := err != nil || slices.ContainsFunc(notices, func(notice migration.Notice) bool { // err: a version that the library lacks
			return notice.Severity == migration.SevRemoved || notice.Severity == migration.SevNewDefault
		})
		if !migrates {
			return "", nil
		}
	} else if words := strings.Join(strings.Fields(corefile), " "); !strings.Contains(words, " . /etc/resolv.conf ") ||
		!strings.Contains(words, "kubernetes "+c.Networking.DNSDomain+" in-addr.arpa ip6.arpa {") {
		kept = kept[1:] // kubeadm's test for its own Corefile ignores the upstream server and the zones
	}
	return additions(&corev1.ConfigMap{}, configMapWithout(live, kept...))
}

var kubeconfigServer = regexp.MustCompile(`(?m)^(\s*server:) *["']?([^\s"']+)["']?`)

// ProxyConfigEdits compares the ConfigMap kube-proxy. kubeadm keeps config.conf, and writes kubeconfig.conf anew with one of
// the endpoints, each of which is a host with or without a port.
func ProxyConfigEdits(live *corev1.ConfigMap, endpoints []string) (string, error) {
	kept := []string{"config.conf"}
	if isStockKubeconfig(live.Data["kubeconfig.conf"], endpoints) {
		kept = append(kept, "kubeconfig.conf")
	}
	stock := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "kube-proxy"}}}
	return additions(stock, configMapWithout(live, kept...))
}

func isStockKubeconfig(text string, endpoints []string) bool {
	match := kubeconfigServer.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	server, err := url.Parse(match[2])
	if err != nil || !slices.Contains(endpoints, server.Host) && !slices.Contains(endpoints, server.Hostname()) {
		return false
	}
	running, errRunning := yaml.YAMLToJSON([]byte(kubeconfigServer.ReplaceAllString(text, "$1 SERVER")))
	stock, errStock := yaml.YAMLToJSON([]byte(stockAddons().ProxyKubeconfig))
	return errRunning == nil && errStock == nil && bytes.Equal(running, stock)
}
