package install

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The public package repositories, the fingerprint of their key, and where their guide keeps it for apt.
const (
	PublicPackages    = "https://pkgs.k8s.io"
	PublicFingerprint = "DE15B14486CD377B9E876E1A234654DA9A296436"
	StockKeyring      = "/etc/apt/keyrings/kubernetes-apt-keyring.gpg"
)

// ProgramURL returns where a binary source keeps a program of a release.
func ProgramURL(source string, version cluster.Version, arch, name string) string {
	return source + "/" + strings.Replace(version.String(), "+", "%2B", 1) + "/bin/linux/" + arch + "/" + name
}

// withMethod renders parts after the functions of the step's install method, whose first line names the parts that it uses.
func withMethod(header variables, step cluster.Step, parts ...string) string {
	method := string(step.Install.Method)
	text, _ := scripts.ReadFile("scripts/" + method + ".sh") // render reports a method that has no file
	firstLine, _, _ := strings.Cut(string(text), "\n")
	uses := strings.Fields(strings.TrimPrefix(firstLine, "# uses:"))
	return render(header+sourceVariables(step), slices.Concat(uses, []string{method}, parts)...)
}

func sourceScript(header variables, step cluster.Step) string {
	switch source := step.Source; {
	case step.Kind == cluster.StepRepositoryKey && (source.Key == "" || source.Fingerprint == ""), step.Kind == cluster.StepMoveSource && source.MoveTo == "":
		return render(header, "common") + "\nfail 'the step names no key or repository'\n"
	case step.Kind == cluster.StepRepositoryKey:
		return withMethod(header, step) + "\ntrust_key\necho \"trusting the repository key $fingerprint\"\n"
	}
	return withMethod(header, step) + "\nmove_source\necho \"$source_file names $move_to\"\n"
}

// Offers returns a script that lists minors first to last in the step's source, and leaves nothing behind. It prints
//
//	offer VERSION         for each release
//	fault MINOR REASON    for each repository that exists but cannot be read
//	keyring BASE64 PATH   for the keys that are trusted for this source, and "shared" likewise for those trusted for any
//	source KIND           closed, legacy, public or other
func Offers(step cluster.Step, first, last int) string {
	return withMethod(minorVariables(first, last), step) + "\noffers\n"
}

// Keys returns a script that prints "key BASE64" for each copy of its key that the step's source has, for those minors.
func Keys(step cluster.Step, first, last int) string {
	return withMethod(minorVariables(first, last), step) + "\nserved_keys\n"
}

// Common returns the functions with which every script begins.
func Common() string { return strings.TrimPrefix(render("", "common"), "set -eu\n") }

func minorVariables(first, last int) (header variables) {
	header.set("first", strconv.Itoa(first))
	header.set("last", strconv.Itoa(last))
	return header
}

func sourceVariables(step cluster.Step) (header variables) {
	method, source := step.Install, step.Source
	header.set("method", string(method.Method))
	if method.Method == cluster.Binaries {
		header.set("exact", "")
		header.set("binary_source", step.BinarySource)
		header.set("arch", method.Arch)
		header.set("bin_dir", cmp.Or(method.Dir, "/usr/bin"))
		return header
	}
	var exact []string
	for _, name := range method.Packages {
		if step.Exact {
			exact = append(exact, name+"="+method.Versions[name])
		}
	}
	header.set("exact", strings.Join(exact, " "))
	header.set("source_file", method.SourceFile)
	header.set("packages", strings.Join(method.Packages, " "))
	header.set("move_to", source.MoveTo)
	header.set("mirror", source.Mirror)
	header.set("key", source.Key)
	header.set("fingerprint", source.Fingerprint)
	header.set("keyring", cmp.Or(source.Keyring, StockKeyring))
	return header
}
