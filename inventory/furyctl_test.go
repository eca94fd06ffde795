package inventory

import (
	"strings"
	"testing"
)

const furyctlSample = `apiVersion: kfd.sighup.io/v1alpha2
kind: OnPremises
spec:
  distributionVersion: v1.31.1
  kubernetes:
    ssh: {username: ops, keyPath: ./key}
    pkiFolder: "{file://./absent}"
    loadBalancers:
      hosts: [{name: lb1, ip: 0.0.0.0}]
    masters:
      hosts: [{name: cp1, ip: 192.0.2.11}]
    nodes:
    - name: infra
      hosts: [{name: w1, ip: 192.0.2.21}]
`

func TestFuryctl(t *testing.T) {
	inv := files{"prod/furyctl.yaml": furyctlSample}.load(t, "prod")
	wantHosts(t, inv, "cp1 ops@192.0.2.11 [control-plane etcd]", "w1 ops@192.0.2.21 [worker]")
	wantWarnings(t, inv)
	wantEqual(t, "versions", []string{inv.Kubernetes, inv.Distribution}, []string{"", "v1.31.1"})
	wantEqual(t, "key", inv.Hosts[0].KeyFile, "prod/key")
}

func TestFuryctlWithDedicatedEtcdAndAJumpHost(t *testing.T) {
	inv := loadText(t, furyctlSample+`    etcd:
      hosts: [{name: e1, ip: 192.0.2.31}]
    advancedAnsible:
      config: |
        remote_port = 2222
        [ssh_connection]
        ssh_args = -J gate
`)
	wantHosts(t, inv, "cp1 ops@192.0.2.11:2222 [control-plane]", "e1 ops@192.0.2.31:2222 [etcd]", "w1 ops@192.0.2.21:2222 [worker]")
	wantEqual(t, "arguments", inv.Hosts[2].SSHArgs, []string{"-J", "gate"})
}

func TestFuryctlDynamicValues(t *testing.T) {
	dynamic := strings.NewReplacer("ops", `"{env://DEPLOYER}"`, "192.0.2.11", `"192.0.2.{file://./octet}"`).Replace(furyctlSample)
	tree := files{"prod/furyctl.yaml": dynamic, "prod/octet": "12\n"}
	t.Setenv("DEPLOYER", "deploy")
	wantEqual(t, "login", tree.load(t, "prod/furyctl.yaml").Hosts[0].Endpoint(), "deploy@192.0.2.12")

	t.Setenv("DEPLOYER", "")
	wantProblem(t, tree.load(t, "prod/furyctl.yaml").Hosts[0].Unknown, `prod/furyctl.yaml:6: the environment variable "DEPLOYER" is not set`)

	withIP := func(ip string) string { return strings.Replace(furyctlSample, "192.0.2.11", ip, 1) }
	wantRefusals(t, map[string]string{
		"hosts:11: the value would have to be downloaded": withIP(`"{https://example.invalid/ip}"`),
		"hosts:11: without quotes":                        withIP("{env://IP}"),
		`hosts:11: the file "absent" cannot be read`:      withIP(`"{file://./absent}"`),
		`hosts:11: "__MASTER__" is a placeholder`:         withIP("__MASTER__"),
	})
}
