package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const (
	criSocketAnnotation = cluster.SocketAnnotation
	socketFlag          = "container-runtime-endpoint"
	socketField         = "containerRuntimeEndpoint"
	defaultSocket       = "unix:///run/containerd/containerd.sock"
)

var criSocket = check{
	id: "cri-socket", severity: cluster.Blocker, title: "kubeadm has the wrong socket for a node's runtime, or would lose it",
	severities: blockerOrInfo,
	loses:      cluster.LosesNothing,
	about: "Up to 1.33 kubeadm finds the runtime through an annotation on the Node, which goes stale when the runtime is changed. " +
		"From 1.34 it keeps the socket in `instance-config.yaml`, and gives that to the kubelet over any patch. It creates the file " +
		"only from a flag in `kubeadm-flags.env`, and from 1.36 by guessing. A socket that would just be lost is kept without " +
		"`--fix`, and that is only information. It is a blocker where kubeadm has been told another socket, or needs one to start.",
	repair: "Writes the socket that the kubelet uses into `instance-config.yaml`. Before 1.34 it keeps the socket of `config.yaml` " +
		"in a patch. It does not annotate a Node.",
	repairsInfo: true,
	run: func(in Input) []finding {
		config, err := kubeadmconfig.Parse(in.Facts.Config.Text)
		if err != nil {
			return []finding{notChecked(err.Error())}
		}
		return onKubelets(func(in Input, kubelet kubeletSetup) []finding { return findSocketFaults(in, config, kubelet) })(in)
	},
}

// keepsSocketOnNode reports whether a release's kubeadm reads the socket from instance-config.yaml.
func keepsSocketOnNode(config kubeadmconfig.Config, version cluster.Version) bool {
	if on, set := config.FeatureGates["NodeLocalCRISocket"]; set && version.Minor() < 36 {
		return on
	}
	return version.Minor() >= 34
}

// nodeSocket is what a node says of its runtime's socket, in each of the places. Any of them may be empty.
type nodeSocket struct {
	kubeletSetup
	// used is the kubelet's. It is empty if it is told none and cannot be on the default, as when a drop-in names it.
	used                  string
	annotated, inInstance string
}

func findSocketFaults(in Input, config kubeadmconfig.Config, kubelet kubeletSetup) (found []finding) {
	if host := kubelet.node.Host; hasBegunToLeaveDocker(kubelet.node) && host.Runtime.Kind() != cluster.Docker {
		return nil // the move ends by changing the annotation
	}
	instance, err := kubeadmconfig.ParseKubelet(kubelet.node.Host.Survey.InstanceConfig.Text, nil)
	if err != nil {
		return []finding{notChecked(cluster.InstanceConfigFile + ": " + err.Error())}
	}
	s := nodeSocket{
		kubeletSetup: kubelet, used: kubelet.usedSocket(),
		annotated: kubelet.node.Annotations[criSocketAnnotation], inInstance: instance.Text(socketField),
	}
	if kubelet.node.UsesDockershim() { // its socket ends with 1.23, and must not be written down for a later kubelet
		return s.annotationFaults(in.Route[0].Kubernetes)
	}
	onNode := slices.IndexFunc(in.Route, func(hop cluster.Hop) bool { return keepsSocketOnNode(config, hop.Kubernetes) })
	if first := in.Route[0].Kubernetes; onNode != 0 {
		found = slices.Concat(s.annotationFaults(first), s.configFaults(first))
	}
	if onNode >= 0 {
		found = append(found, s.instanceFaults(in.Route[onNode].Kubernetes, onNode == 0)...)
	}
	return found
}

func (k kubeletSetup) usedSocket() string {
	runtime, _ := k.node.RunningRuntime()
	switch told := k.runtimeEndpoint(); {
	case k.node.UsesDockershim():
		return "unix:///var/run/dockershim.sock"
	case told != "":
		return withScheme(strings.Trim(told, `"'`))
	case runtime == "containerd" && !k.node.Host.Survey.NoDefaultSocket && k.flags.Last("config-dir") == "":
		return defaultSocket
	}
	return ""
}

// differs reports whether a socket is known not to be the kubelet's.
func (s nodeSocket) differs(socket string) bool {
	return socket != "" && s.used != "" && socketPath(socket) != socketPath(s.used)
}

// annotationFaults is for a kubeadm that reads the Node's annotation.
func (s nodeSocket) annotationFaults(hop cluster.Version) []finding {
	f := finding{Hop: hop, Fix: command("kubectl", "annotate", "--overwrite", "node", s.node.Name, criSocketAnnotation+"="+cmp.Or(s.used, "SOCKET"))}
	switch {
	case s.annotated == "" && s.inInstance == "":
		f.Message = "The Node has no annotation that tells kubeadm its runtime's socket"
	case s.differs(s.annotated):
		f.Message = "The Node's annotation names a socket that its kubelet does not use"
		f.Detail = s.node.Name + " is annotated " + s.annotated + " and uses " + s.used
	default:
		return nil
	}
	return []finding{f}
}

// configFaults is for a kubeadm that rewrites config.yaml with no regard for the socket in it.
func (s nodeSocket) configFaults(hop cluster.Version) []finding {
	next := s.next.Text(socketField)
	if !s.managed() || s.flags.Last(socketFlag) != "" || !s.differs(cmp.Or(next, defaultSocket)) {
		return nil
	}
	patch := socketLine(s.used)
	keep := addPatch(s.node, kubeadmconfig.KubeletTarget, "merge", patch, "keep the runtime's socket "+s.used+" in a patch")
	if next == "" {
		return []finding{s.keptUnasked(hop, keep)}
	}
	return []finding{s.changedSocket(hop, next, addByHand(keep.place, patch), keep)}
}

// instanceFaults is for the route's first kubeadm that reads instance-config.yaml. Earlier ones have seen to the annotation.
func (s nodeSocket) instanceFaults(hop cluster.Version, isFirstHop bool) []finding {
	exists := s.node.Host.Survey.InstanceConfig.Path != ""
	socket := withScheme(cmp.Or(s.used, s.inInstance, s.annotated))
	write, byHand := s.writeInstanceConfig(socket), "Set "+socketField+": "+cmp.Or(socket, "SOCKET")+" with: "+command("sudoedit", cluster.InstanceConfigFile)
	switch {
	case socket == "":
		return []finding{{Hop: hop, Message: "kubeadm cannot find the runtime's socket", Detail: s.node.Name + " runs " + s.node.Runtime, Fix: byHand}}
	case s.differs(s.inInstance):
		return []finding{s.changedSocket(hop, s.inInstance, byHand, write)}
	case s.inInstance != "":
		return nil
	case !exists && isFirstHop && hop.Minor() < 36 && s.differs(s.annotated), !exists && isFirstHop && hop.Minor() < 35 && s.annotated == "":
		faults := s.annotationFaults(hop) // the file takes the annotation's place
		faults[0].changes = []change{write}
		return faults
	case !exists && hop.Minor() < 36 && (s.annotated != "" || !isFirstHop) && s.kubeadmMoves(socket):
		return nil
	}
	return []finding{s.keptUnasked(hop, write)}
}

// kubeadmMoves reports whether kubeadm would create instance-config.yaml with the socket, and the kubelet would still get it.
// kubeadm takes the flag out of kubeadm-flags.env as it does so, which strands a kubelet that does not read config.yaml.
func (s nodeSocket) kubeadmMoves(socket string) bool {
	survey := s.node.Host.Survey
	stranded := !s.managed() && slices.ContainsFunc(survey.KubeletFlagFiles, isKubeadmFlagsFile) &&
		socketPath(cmp.Or(s.now.Text(socketField), defaultSocket)) != socketPath(socket)
	return socketPath(kubeadmFlagsOf(survey).Last(socketFlag)) == socketPath(socket) && !stranded
}

func (s nodeSocket) writeInstanceConfig(socket string) change {
	file := cluster.File{Path: cluster.InstanceConfigFile, Text: s.node.Host.Survey.InstanceConfig.Text}
	return change{place: filePlace(s.node, file), summary: "tell kubeadm the runtime's socket " + socket, apply: func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return socketLine(socket), nil
		}
		return kubeadmconfig.Set(text, socket, socketField)
	}}
}

// keptUnasked is a socket that nobody has asked to change, so keeping it needs no consent.
func (s nodeSocket) keptUnasked(hop cluster.Version, keep change) finding {
	return finding{
		Severity: cluster.Info, Hop: hop, Message: "kubeadm would not keep the socket of the node's runtime; kubehop records it in a file first",
		Detail: s.node.Name + ": " + keep.path, Fix: "Nothing.", changes: []change{keep},
	}
}

func (s nodeSocket) changedSocket(hop cluster.Version, next, fix string, keep change) finding {
	return finding{
		Hop: hop, Message: "kubeadm would give the kubelet a socket that it does not use now",
		Detail: s.node.Name + " uses " + s.used + " and would get " + next, Fix: fix, changes: []change{keep},
	}
}

func socketLine(socket string) string { return fmt.Sprintf("%s: %q\n", socketField, socket) }

func withScheme(endpoint string) string {
	if strings.HasPrefix(endpoint, "/") {
		return "unix://" + endpoint
	}
	return endpoint
}

// socketPath makes two spellings of a socket equal. /var/run is a link to /run.
func socketPath(endpoint string) string {
	path := strings.TrimPrefix(endpoint, "unix://")
	if rest, linked := strings.CutPrefix(path, "/var/run/"); linked {
		return "/run/" + rest
	}
	return path
}

func isKubeadmFlagsFile(file cluster.File) bool { return file.Path == cluster.KubeadmFlagsFile }

// kubeadmFlagsOf prefers the copy of kubeadm-flags.env that belongs to the kubelet's unit, as that is the one which repairs edit.
func kubeadmFlagsOf(survey *cluster.HostSurvey) kubeadmconfig.Flags {
	if i := slices.IndexFunc(survey.KubeletFlagFiles, isKubeadmFlagsFile); i >= 0 {
		return kubeadmconfig.FlagsInFile(survey.KubeletFlagFiles[i].Text)
	}
	return kubeadmconfig.FlagsInFile(survey.KubeadmFlags)
}
