// Package install renders the shell scripts that root runs on a node.
//
// A script is a header of quoted assignments followed by fixed text from the scripts directory, so no value is ever
// read as shell. An install method is one file there, which defines offers, fetch and install_programs.
package install

import (
	"embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Root holds kubehop's files on a node.
const Root = "/var/lib/kubehop"

// PublicBinaries is where upstream publishes its binaries and release markers.
const PublicBinaries = "https://dl.k8s.io/release"

//go:embed scripts
var scripts embed.FS

// Dir returns the directory that holds one hop's staged programs and jobs.
func Dir(version cluster.Version) string { return Root + "/" + version.ImageTag() }

// Script returns what root runs for a step, or nothing for a step that runs no script.
func Script(step cluster.Step) string {
	var header variables
	header.set("version", step.Version.String())
	header.set("dir", Dir(step.Version))
	method := string(step.Install.Method)
	source := sourceVariables(step.Install, step.BinarySource)

	switch step.Kind {
	case cluster.StepStage:
		header.set("image_repository", step.ImageRepository)
		header.set("skip_images", strings.Join(step.SkipImages, " "))
		return render(header+source, "common", method, "staged", "stage")
	case cluster.StepJudge:
		header.set("lead", strconv.FormatBool(step.Lead))
		return render(header+source, "common", method, "staged", "judge")
	case cluster.StepUpgradeApply, cluster.StepUpgradeNode:
		header += variables("set -- " + QuoteAll(KubeadmArgs(step)) + "\n")
		return render(header+source, "common", method, "staged", "mend", "proxies", "kubeadm")
	case cluster.StepKubelet:
		return render(header+source, "common", method, "staged", "kubelet")
	case cluster.StepMend:
		return render(header, "common", "mend") + "\nmend\n"
	case cluster.StepRepair:
		return repairScript(header, step.Repair)
	}
	return ""
}

// KubeadmArgs returns kubeadm's arguments for a step that runs it.
func KubeadmArgs(step cluster.Step) []string {
	if step.Kind == cluster.StepUpgradeApply {
		return append([]string{"upgrade", "apply", step.Version.String(), "--yes"}, step.KubeadmFlags...)
	}
	return append([]string{"upgrade", "node"}, step.KubeadmFlags...)
}

// Offers returns a script that prints "offer VERSION" for each release of minors first to last that the node's source
// has, and "fault MINOR REASON" for each repository that exists but cannot be read. It leaves nothing behind.
func Offers(method cluster.Install, binarySource string, first, last int) string {
	var header variables
	header.set("first", strconv.Itoa(first))
	header.set("last", strconv.Itoa(last))
	return render(header+sourceVariables(method, binarySource), "common", string(method.Method)) + "\noffers\n"
}

// Supports reports whether there are scripts for an install method.
func Supports(method cluster.Method) bool { return method == cluster.Apt || method == cluster.Binaries }

func sourceVariables(method cluster.Install, binarySource string) (header variables) {
	if method.Method == cluster.Binaries {
		header.set("binary_source", strings.TrimSuffix(binarySource, "/"))
		header.set("arch", method.Arch)
		header.set("bin_dir", method.Dir)
		return header
	}
	header.set("source_file", method.SourceFile)
	header.set("packages", strings.Join(method.Packages, " "))
	return header
}

func render(header variables, parts ...string) string {
	script := "set -eu\n" + string(header)
	for _, part := range parts {
		text, err := scripts.ReadFile("scripts/" + part + ".sh")
		if err != nil {
			return "echo " + Quote(fmt.Sprintf("kubehop cannot upgrade a node that was installed by %q", part)) + " >&2; exit 1\n"
		}
		script += "\n" + string(text)
	}
	return script
}

// variables is the header of a script.
type variables string

func (v *variables) set(name, value string) { *v += variables(name + "=" + Quote(value) + "\n") }
