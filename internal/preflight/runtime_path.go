package preflight

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// runtimePathChecks ask whether --upgrade-runtime can take each node where it should go.
var runtimePathChecks = []check{runtimeNotUpgradable, runtimeUnavailable, runtimeDownload, runtimeTooNew, runtimeProof}

// plannedMove is a step of a node's runtime, with its hop and the kubelet that runs while it is made.
type plannedMove struct {
	cluster.RuntimeMove
	hop, kubelet cluster.Version
}

func (in Input) runtimeSteps(node *cluster.Node) (steps []plannedMove) {
	kubelet := node.Kubelet
	for _, hop := range in.Route {
		work := in.work.At(hop, node)
		for _, move := range work.Runtime {
			steps = append(steps, plannedMove{move, hop.Kubernetes, kubelet})
		}
		if work.Kubelet {
			kubelet = hop.Kubernetes
		}
	}
	return steps
}

// runtimeStuck returns the first hop at which the node's runtime should move and cannot, and the version that it has then.
func (in Input) runtimeStuck(node *cluster.Node) (hop, at cluster.Version, lacks cluster.RuntimeLack) {
	for _, hop := range in.Route {
		if work := in.work.At(hop, node); work.RuntimeLacks != "" {
			return hop.Kubernetes, work.RuntimeAfter, work.RuntimeLacks
		}
	}
	return hop, at, ""
}

// whenRuntimesMove keeps a run without --upgrade-runtime from hearing of these checks, even as not checked.
func whenRuntimesMove(run func(Input) []finding) func(Input) []finding {
	return func(in Input) []finding {
		if in.Options.UpgradeRuntime == "" {
			return nil
		}
		return run(in)
	}
}

var runtimeNotUpgradable = check{
	id: "runtime-not-upgradable", severity: cluster.Blocker, title: "--upgrade-runtime cannot move a node's runtime",
	about: "The unit `containerd` or `crio` must start the runtime's own program, and CRI-O must come from a package. " +
		"Accepting this leaves the node's runtime as it is.",
	run: whenRuntimesMove(onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		hop, at, lacks := in.runtimeStuck(node)
		if lacks != cluster.LacksInstall {
			return nil
		}
		reason := "no package owns " + node.Host.RuntimeInstall.Path
		if at.IsZero() {
			reason = "the version in " + node.Runtime + " cannot be read"
		}
		return []finding{{
			Hop: hop, Message: "The container runtime should move, but " + cmp.Or(node.Host.RuntimeInstall.Fault, reason),
			Fix: "Upgrade it with the tool that installed it, or in a `before-change` hook, and accept this finding.",
		}}
	})),
}

var runtimeUnavailable = check{
	id: cluster.FindingRuntimeUnavailable, severity: cluster.Blocker, title: "A node's source has no suitable version of its runtime",
	loses: "The package manager no longer updates containerd or runc, not even with security fixes.",
	about: "A packaged containerd moves by its package, along the [steps that containerd supports](runtimes.md#the-path). Most " +
		"distributions carry one or two minors only. A bundle holds no packages. Accepting this leaves the node's runtime as it is.",
	repair: "Installs upstream's archive of containerd, with runc, in the package's place. The package manager's updates no longer reach it.",
	run: whenRuntimesMove(onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		hop, at, lacks := in.runtimeStuck(node)
		switch lacks {
		case cluster.LacksOffers:
			f := notChecked("the package sources could not all be asked for containerd: " + survey.Runtime.PackagesFault)
			f.Hop = hop
			f.Fix = "Correct that source. Or take upstream's archive without asking: --fix runtime-unavailable --ignore not-checked:runtime-unavailable"
			return []finding{f}
		case cluster.LacksRelease:
			return []finding{noRuntimeRelease(in, node, hop, at)}
		case cluster.LacksPackage:
			return []finding{noRuntimePackage(in, node, hop, at)}
		}
		// With the repair nothing is lacking, and the finding shows that it is being made.
		for _, step := range in.runtimeSteps(node) {
			if step.Origin == cluster.OriginArchive && step.Installed.Origin.Packaged() {
				return []finding{noRuntimePackage(in, node, step.hop, cmp.Or(step.From, step.Installed.Version))}
			}
		}
		return nil
	})),
}

func noRuntimePackage(in Input, node *cluster.Node, hop, at cluster.Version) finding {
	name := node.Host.RuntimeInstall.Package
	f := finding{
		Hop: hop, Message: fmt.Sprintf("The package source has no supported version that containerd %s can move to", at),
		Fix:    "Give the node a source with later versions of " + name + ", or take upstream's archive.",
		Repair: "install upstream's archive of containerd, with runc, in place of the package " + name,
	}
	if in.Options.SinglesOut(cluster.FindingRuntimeUnavailable, node.Name) {
		f.Repair = ""
	}
	if in.Options.Bundle != "" {
		f.Message, f.Fix = "containerd comes from a package, and a bundle holds only upstream's archive", "Take the archive, or upgrade the package yourself."
		return f
	}
	offered := cluster.Map(node.Host.Survey.Runtime.Packages, func(offer cluster.RuntimePackage) cluster.Version { return offer.Version })
	slices.SortFunc(offered, cluster.Version.Compare)
	series := slices.Compact(cluster.Map(offered, cluster.Version.Series))
	f.Detail = fmt.Sprintf("%s is offered at: %s", name, cmp.Or(strings.Join(series, ", "), "no version"))
	return f
}

func noRuntimeRelease(in Input, node *cluster.Node, hop, at cluster.Version) finding {
	switch {
	case node.Host.Runtime.Kind() == cluster.CRIO:
		return finding{Hop: hop, Message: "CRI-O comes from its repositories, which a bundle does not hold", Fix: "Use mirrors in place of the bundle."}
	case in.Options.Bundle != "":
		return finding{
			Hop: hop, Message: fmt.Sprintf("The bundle has no supported version for %s that containerd %s can move to", node.Host.Install.Arch, at),
			Fix: "Make it again with `kubehop bundle`, with each step in --containerd. `kubehop plan` without the bundle names them.",
		}
	}
	return finding{
		Hop: hop, Message: fmt.Sprintf("No known releases lead from containerd %s to %s in supported steps", at, in.Options.UpgradeRuntime),
		Fix: "Name each release that kubehop does not know in full, as in --upgrade-runtime=2.5.1,2.6.0.",
	}
}

var runtimeDownload = check{
	id: "runtime-download", severity: cluster.Blocker, title: "A node cannot download its next runtime",
	severities: blockerOrWarning,
	about: "Each node asks upstream, or its mirror, for the archives of containerd and runc that it will take, or for CRI-O's repository. " +
		"That CRI-O's public server does not answer is a warning, as the node's own source may name another.",
	run: whenRuntimesMove(onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		for _, step := range in.runtimeSteps(node) {
			for _, url := range route.RuntimeFiles(step.RuntimeMove) {
				reason, fails := survey.Runtime.Unreachable[url]
				if !fails {
					continue
				}
				f := finding{
					Hop: step.hop, Objects: []string{path.Base(url)}, Message: "A file of " + step.String() + " cannot be downloaded",
					Detail: url + ": the server " + reason,
					Fix:    "Set mirrors.containerd and mirrors.runc, or name the releases that the mirror has, as in --upgrade-runtime=1.7.28,2.3.4.",
				}
				if step.Kind == cluster.CRIO {
					f.Objects, f.Fix = []string{"cri-o-" + step.To.Series()}, "Set mirrors.crio, or wait: a new minor of CRI-O can come later than Kubernetes'."
					if in.Options.Mirrors.CRIO == "" && !strings.HasSuffix(reason, "404") {
						f.Severity = cluster.Warning
					}
				}
				found = append(found, f)
			}
		}
		return found
	})),
}

var runtimeTooNew = check{
	id: "runtime-too-new", severity: cluster.Blocker, title: "The requested containerd is too new for the kubelet",
	severities: blockerOrWarning,
	about: "containerd 2 speaks only version 1 of the CRI, which a kubelet before 1.23 does not. That it ends up under a kubelet before " +
		"1.30, with which containerd's own table does not pair it, is a warning.",
	run: whenRuntimesMove(onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		for _, step := range in.runtimeSteps(node) {
			f := finding{Hop: step.hop, Fix: "Give --upgrade-runtime no version, or 1.7. `kubehop maintain` can upgrade it later."}
			switch {
			case step.Kind != cluster.Containerd || step.To.Major() < 2:
				continue
			case step.kubelet.Minor() < 23:
				f.Message = fmt.Sprintf("The kubelet of %s cannot talk to %s", step.kubelet.Series(), step)
			case step.hop.Minor() < 30:
				f.Severity, f.Message = cluster.Warning, "containerd 2 is recommended only from Kubernetes 1.30"
			default:
				continue
			}
			return []finding{f}
		}
		return nil
	})),
}

var runtimeProof = check{
	id: cluster.FindingProof, severity: cluster.Blocker, title: "The test pod for a new runtime or cgroup v2 cannot start",
	about: "A node [proves its new runtime](runtimes.md#the-proof), or cgroup v2, with a pause pod in `kube-system`. `plan` asks admission about " +
		"one in a dry run, and a run starts one before it changes the node. Accepting this skips that pod, on all nodes or on one.",
	run: func(in Input) (found []finding) {
		if !in.Options.NeedsProof() {
			return nil
		}
		changing := cluster.Filter(in.Facts.Nodes, func(node *cluster.Node) bool {
			_, leavesDocker := in.work.LeavingDocker(in.Route, node)
			_, switches := in.work.CgroupHop(in.Route, node)
			return leavesDocker || switches || len(in.runtimeSteps(node)) > 0
		})
		if len(changing) == 0 {
			return nil
		}
		if unread := unreadParts(in, cluster.PartProof); len(unread) > 0 {
			return unread
		}
		for _, node := range changing {
			refusal, fix := in.Facts.Survey.ProofRefusal, "Let pods with the label "+cluster.ProofLabel+" into kube-system"
			if in.Facts.IsAlone(node.ControlPlane()) {
				refusal, fix = in.Facts.Survey.HostProofRefusal, fix+", on the host's network"
			}
			if refusal != "" {
				found = append(found, finding{
					Nodes: []string{node.Name}, Message: "The API refuses the pod that tests a changed node", Detail: refusal, Fix: fix + ".",
				})
			}
		}
		return found
	},
}

var runtimeNotMoved = check{
	id: "runtime-not-moved", severity: cluster.Warning, title: "A node does not get the requested containerd",
	about: "An upgrade moves a runtime only while the node is drained for its kubelet, never to an older version, and not from one " +
		"kind of runtime to another. It fires only where `--upgrade-runtime` names a version.",
	run: func(in Input) (found []finding) {
		choice, _ := route.ParseRuntimeChoice(in.Options.UpgradeRuntime) // the command line has refused a bad one
		if choice.Goal.IsZero() {
			return nil
		}
		for _, node := range in.Facts.Nodes {
			if message, fix := missesRuntime(in, node, choice); message != "" {
				found = append(found, finding{Nodes: []string{node.Name}, Message: message, Fix: fix})
			}
		}
		return found
	},
}

func missesRuntime(in Input, node *cluster.Node, choice route.RuntimeChoice) (message, fix string) {
	name, version := node.RunningRuntime()
	var last cluster.NodeWork
	for _, hop := range in.Route {
		last = in.work.At(hop, node)
		version = last.RuntimeAfter
	}
	_, _, lacks := in.runtimeStuck(node)
	switch {
	case lacksHost(node) || last.LeftOut || lacks != "": // other findings, or the operator, have seen to it
	case name != "containerd" && version.Major() != choice.Goal.Major() || name == "cri-o":
		return "The version in --upgrade-runtime is containerd's, and the node runs " + name,
			"CRI-O follows Kubernetes' minor, and Docker stays as it is. Write --upgrade-runtime alone if that is all you meant."
	case version.Less(choice.Goal):
		return fmt.Sprintf("The node is not drained on this path, so its containerd stays at %s", version),
			"Afterwards run: kubehop maintain --upgrade-runtime=" + in.Options.UpgradeRuntime
	case !choice.Allows(version):
		return fmt.Sprintf("containerd %s is newer than the requested version, so it stays", version), "Name a later version, or no version."
	}
	return "", ""
}

// runtimeUnder returns the runtime with which the node's first kubelet of 1.minor or later starts. Where --upgrade-runtime is
// given and this run gives the node no such kubelet, a later run moves both, and concerned is false.
func (in Input) runtimeUnder(node *cluster.Node, minor int) (name string, version cluster.Version, concerned bool) {
	name, version = node.RunningRuntime()
	if in.Options.UpgradeRuntime == "" {
		return name, version, true
	}
	for _, hop := range in.Route {
		if work := in.work.At(hop, node); work.Kubelet && hop.Kubernetes.Minor() >= minor {
			if name == "docker" && work.RuntimeAfter != version {
				name = "containerd"
			}
			return name, work.RuntimeAfter, true
		}
	}
	return name, version, false
}

// runtimeFix says how a runtime gets to a version that it lacks.
func (in Input) runtimeFix(node *cluster.Node, byHand string) string {
	switch _, _, lacks := in.runtimeStuck(node); {
	case in.Options.UpgradeRuntime == "":
		return "Add --upgrade-runtime, which moves it while the node is drained. Or upgrade " + byHand + " first."
	case lacks != "":
		return "See the finding that keeps --upgrade-runtime from moving it. Or upgrade " + byHand + " first."
	case node.Host.Runtime.Kind() == cluster.CRIO:
		return "Upgrade " + byHand + " first: its repositories begin at 1.28."
	}
	return "Name a later version in --upgrade-runtime, or give the flag without a version."
}

// runtimePrograms returns what the steps of a node's runtime run, beyond what every node needs.
func runtimePrograms(in Input, node *cluster.Node) (programs []string) {
	for _, step := range in.runtimeSteps(node) {
		if step.Kind == cluster.CRIO || !node.Host.Survey.Has("ctr") {
			programs = append(programs, "crictl")
		}
		if step.Origin == cluster.OriginArchive && step.Source != "" {
			programs = append(programs, "curl")
		}
	}
	return programs
}

// runtimeBytes returns the room that the runtime's steps take in kubehop's directory, at the fullest of these hops.
func runtimeBytes(in Input, node *cluster.Node, hops []cluster.Hop) (most int64) {
	const perStep = 500 << 20 // the download, its programs, and the old ones
	for _, hop := range hops {
		unstaged := cluster.Filter(in.work.At(hop, node).Runtime, func(move cluster.RuntimeMove) bool {
			staged := cluster.Job{Version: hop.Kubernetes, Kind: cluster.StepStageRuntime, Name: move.Name(), State: cluster.JobSucceeded}
			return !slices.Contains(node.Host.Jobs, staged)
		})
		most = max(most, perStep*int64(len(unstaged)))
	}
	return most
}
