package inventory

import "testing"

const kubeOneHeader = "apiVersion: kubeone.k8c.io/v1beta2\nkind: KubeOneCluster\n"

const kubeOneSample = kubeOneHeader + `versions: {kubernetes: 1.30}
controlPlane:
  hosts:
  - hostname: cp1
    publicAddress: 192.0.2.11
    privateAddress: 10.0.0.11
    sshUsername: ops
    sshPort: 2222
    sshPrivateKeyFile: /keys/cluster
    sshHostPublicKey: c3NoLWVkMjU1MTkgQUFBQQ==
    bastion: 203.0.113.1
staticWorkers:
  hosts:
  - {privateAddress: 10.0.0.21, sshPort: 0, sshAgentSocket: "env:CLUSTER_AGENT"}
dynamicWorkers:
- name: pool
`

func TestKubeOne(t *testing.T) {
	t.Setenv("CLUSTER_AGENT", "/run/agent")
	inv := loadText(t, kubeOneSample)
	wantHosts(t, inv, "cp1 ops@192.0.2.11:2222 [control-plane etcd]", "10.0.0.21 root@10.0.0.21 [worker]")
	wantWarnings(t, inv, "hosts:18: dynamicWorkers are left out")
	wantEqual(t, "format and version", []string{inv.Format, inv.Kubernetes}, []string{"kubeone-v1beta2", "1.30"})
	cp1, worker := inv.Hosts[0], inv.Hosts[1]
	wantEqual(t, "bastion", cp1.Jumps, []Login{{Address: "203.0.113.1", User: "ops", KeyFile: "/keys/cluster"}})
	wantEqual(t, "host key", cp1.HostKey, "ssh-ed25519 AAAA")
	wantEqual(t, "agent", worker.AgentSocket, "/run/agent")
	wantEqual(t, "name implied", []bool{cp1.NameImplied, worker.NameImplied}, []bool{false, true})
	wantRefusals(t, map[string]string{"hosts:1: there are no controlPlane.hosts": kubeOneHeader})
}
