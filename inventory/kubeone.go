package inventory

import (
	"encoding/base64"
	"os"
	"strings"
)

func readKubeOne(r *reader, document *value) error {
	r.Format, r.Kubernetes = "kubeone-"+schemaVersion(document), document.get("versions", "kubernetes").word()
	// v1alpha1 has its control planes at the top.
	controlPlanes, err := firstGiven(document.get("controlPlane", "hosts"), document.get("hosts")).elements("controlPlane.hosts")
	if err != nil {
		return err
	}
	if len(controlPlanes) == 0 {
		return document.fault("merge them in with `kubeone config dump -m FILE -t tf.json > hosts.yaml`, or run `kubehop init [USER@]HOST`",
			"there are no controlPlane.hosts; KubeOne takes the hosts of such a file from Terraform output")
	}
	workers := document.get("staticWorkers")
	if !workers.is(list) {
		workers = workers.get("hosts")
	}
	staticWorkers, err := workers.elements("staticWorkers.hosts")
	if err != nil {
		return err
	}
	for _, host := range controlPlanes {
		r.drafts = append(r.drafts, kubeOneDraft(host, ControlPlane, Etcd))
	}
	for _, host := range staticWorkers {
		r.drafts = append(r.drafts, kubeOneDraft(host, Worker))
	}
	if dynamic := document.get("dynamicWorkers"); dynamic.is(list) && len(dynamic.items) > 0 {
		r.warn(dynamic.place, "dynamicWorkers are left out: they are replaced by machine-controller, not upgraded over SSH")
	}
	return nil
}

func kubeOneDraft(host *value, roles ...Role) *draft {
	d := &draft{place: host.place, name: host.get("hostname").word(), roles: roles, defaultUser: "root"}
	d.loginDraft = loginDraft{
		address: firstGiven(host.get("publicAddress"), host.get("privateAddress")),
		port:    unlessZero(host.get("sshPort")), user: host.get("sshUsername"),
		keyFile: findKey(host.get("sshPrivateKeyFile"), host.file), certFile: findKey(host.get("sshCertFile"), host.file),
		agentSocket: host.get("sshAgentSocket"), hostKey: kubeOneHostKey(host.get("sshHostPublicKey")),
	}
	if name, fromEnv := strings.CutPrefix(d.agentSocket.word(), "env:"); fromEnv {
		d.agentSocket = d.agentSocket.withText(os.Getenv(name))
	}
	if bastion := host.get("bastion"); bastion.given() {
		jump := d.loginDraft
		jump.address, jump.port = bastion, unlessZero(host.get("bastionPort"))
		jump.user = firstGiven(host.get("bastionUser"), d.user, bastion.withText(d.defaultUser))
		jump.hostKey = kubeOneHostKey(host.get("bastionHostPublicKey"))
		if key := host.get("bastionPrivateKeyFile"); key.given() {
			jump.keyFile, jump.certFile = findKey(key, host.file), nil
		}
		d.jumps = []loginDraft{jump}
	}
	return d
}

// kubeOneHostKey decodes a pinned key. KubeOne wants it in base64; its examples show it plain.
func kubeOneHostKey(key *value) *value {
	if line, err := base64.StdEncoding.DecodeString(key.word()); err == nil && len(line) > 0 {
		return key.withText(string(line))
	}
	return key
}
