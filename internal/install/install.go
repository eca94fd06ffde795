// Package install renders the shell scripts that root runs on a node.
//
// A script is a header of quoted assignments followed by fixed text from the scripts directory, so no value is ever
// read as shell. An install method is one file there. With the parts that it uses, it defines offers, fetch and
// install_programs, and a package manager also the functions that packages.sh calls.
package install

import (
	"embed"
	"fmt"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Root holds kubehop's files on a node.
const Root = "/var/lib/kubehop"

// PublicBinaries is where upstream publishes its binaries and release markers.
const PublicBinaries = "https://dl.k8s.io/release"

// PublicEtcd is where etcd publishes its releases.
const PublicEtcd = "https://github.com/etcd-io/etcd/releases/download"

//go:embed scripts
var scripts embed.FS

// Dir returns the directory that holds one hop's staged programs and jobs.
func Dir(version cluster.Version) string { return Root + "/" + version.ImageTag() }

// Script returns what root runs for a step, or nothing for a step that runs no script.
func Script(step cluster.Step) string {
	var header variables
	header.set("version", step.Version.String())
	header.set("dir", Dir(step.Version))

	switch step.Kind {
	case cluster.StepStage:
		header.set("image_repository", step.ImageRepository)
		header.set("skip_images", strings.Join(step.SkipImages, " "))
		return withMethod(header, step, "staged", "runtime", "stage")
	case cluster.StepValidateFlags:
		header.set("lead", strconv.FormatBool(step.Lead))
		return withMethod(header, step, "staged", "components", "judge")
	case cluster.StepUpgradeApply, cluster.StepUpgradeNode:
		header.set("node", step.Node)
		header += variables("set -- " + shellescape.QuoteCommand(KubeadmArgs(step)) + "\n")
		return withMethod(header, step, "staged", "mend", "proxies", "components", "usher", "kubeadm")
	case cluster.StepKubelet:
		return kubeletScript(header, step)
	case cluster.StepRepositoryKey, cluster.StepMoveSource:
		return sourceScript(header, step)
	case cluster.StepRestartKubelet:
		return render(header, "common", "components", "steady", "old-kubelet", "restart-kubelet")
	case cluster.StepReboot:
		return render(header, "common", "reboot")
	case cluster.StepStageEtcd, cluster.StepEtcd:
		return etcdScript(header, step)
	case cluster.StepRestorePrepare, cluster.StepRestoreKubelet, cluster.StepRestoreStop, cluster.StepRestoreData, cluster.StepRestoreStart, cluster.StepRestoreRelease:
		return restoreScript(header, step)
	case cluster.StepHook:
		return hookScript(step)
	case cluster.StepRecover:
		return render(header, "common", "mend") + "\nmend\n"
	case cluster.StepRepair:
		return repairScript(header, step.Repair)
	}
	return ""
}

// kubeletScript carries a second script, which the node must be able to run after the first has died.
func kubeletScript(header variables, step cluster.Step) string {
	putBack := render(header, "common", "components", "steady", "old-kubelet", "put-back")
	header += variables("print_put_back() {\n\tcat <<'PUT_BACK'\n" + putBack + "PUT_BACK\n}\n")
	return withMethod(header, step, "staged", "components", "steady", "old-kubelet", "kubelet")
}

func etcdScript(header variables, step cluster.Step) string {
	header.set("etcd_version", step.Etcd.Version.String())
	header.set("etcd_source", step.BinarySource)
	header.set("arch", step.Install.Arch)
	header.set("unit", step.Etcd.Unit)
	if step.Kind == cluster.StepStageEtcd {
		return render(header, "common", "binaries", "stage-etcd")
	}
	header.set("program", step.Etcd.Path)
	return render(header, "common", "binaries", "stage-etcd", "etcd")
}

// hookScript is empty for a hook on the bastion, where root runs nothing.
func hookScript(step cluster.Step) string {
	if !step.Hook.OnNode {
		return ""
	}
	header := variables("export " + shellescape.QuoteCommand(step.Environment) + "\n")
	header.set("seconds", strconv.Itoa(max(1, int(step.Hook.Timeout.Seconds()))))
	return render(header, "hook")
}

// KubeadmArgs returns kubeadm's arguments for a step that runs it.
func KubeadmArgs(step cluster.Step) []string {
	if step.Kind == cluster.StepUpgradeApply {
		return append([]string{"upgrade", "apply", step.Version.String(), "--yes"}, step.KubeadmFlags...)
	}
	return append([]string{"upgrade", "node"}, step.KubeadmFlags...)
}

func render(header variables, parts ...string) string {
	script := "set -eu\n" + string(header)
	for _, part := range parts {
		text, err := scripts.ReadFile("scripts/" + part + ".sh")
		if err != nil {
			return "echo " + shellescape.Quote(fmt.Sprintf("kubehop cannot upgrade a node that was installed by %q", part)) + " >&2; exit 1\n"
		}
		script += "\n" + string(text)
	}
	return script
}

// variables is the header of a script.
type variables string

func (v *variables) set(name, value string) {
	*v += variables(name + "=" + shellescape.Quote(value) + "\n")
}
