package preflight

import (
	"cmp"
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// kubeletSetup is how one node's kubelet is configured.
type kubeletSetup struct {
	node  *cluster.Node
	flags kubeadmconfig.Flags
	// now is its configuration file, and next what that holds once kubeadm has run.
	now, next kubeadmconfig.KubeletSettings
	// stored is the ConfigMap without the node's patches. It is nil where the kubelet does not read kubeadm's file.
	stored kubeadmconfig.KubeletSettings
}

// managed reports whether the kubelet reads the file that kubeadm writes.
func (k kubeletSetup) managed() bool {
	return k.node.Host.Survey.KubeletConfig.Path == cluster.KubeletConfigFile
}

// setting returns what the kubelet is given for an option. A hand edit counts too, as kubelet-drift reports its loss.
func (k kubeletSetup) setting(flag, field string) string {
	return cmp.Or(k.flags.Last(flag), k.next.Text(field), k.now.Text(field))
}

func (k kubeletSetup) toleratesSwap() bool { return k.setting("fail-swap-on", "failSwapOn") == "false" }

// onKubelets is onHosts for a check of the kubelet's configuration.
func onKubelets(inspect func(in Input, kubelet kubeletSetup) []finding) func(Input) []finding {
	return func(in Input) []finding {
		kubelets, found := kubeletsOf(in)
		for _, kubelet := range kubelets {
			for _, f := range inspect(in, kubelet) {
				f.Nodes = []string{kubelet.node.Name}
				found = append(found, f)
			}
		}
		return found
	}
}

// kubeletsOf returns the kubelets whose configuration could be read, and a finding for the others.
func kubeletsOf(in Input) (kubelets []kubeletSetup, unchecked []finding) {
	if unread := unreadParts(in, cluster.PartKubeletConfig); len(unread) > 0 {
		return nil, unread
	}
	nodes, unchecked := surveyedNodes(in)
	parsed := parsedKubelets{}
	for _, node := range nodes {
		if kubelet, err := parsed.setupOf(node, in.Facts.Survey.KubeletConfig); err != nil {
			unchecked = append(unchecked, notChecked(err.Error(), node.Name))
		} else {
			kubelets = append(kubelets, kubelet)
		}
	}
	return kubelets, unchecked
}

// parsedKubelets spares parsing the same text again for each of a thousand nodes.
type parsedKubelets map[string]kubeadmconfig.KubeletSettings

func (p parsedKubelets) parse(text string, patches []cluster.File) (settings kubeadmconfig.KubeletSettings, err error) {
	key := text
	for _, patch := range patches {
		key += "\x00" + patch.Path + "\x00" + patch.Text
	}
	settings = p[key]
	if settings == nil {
		settings, err = kubeadmconfig.ParseKubelet(text, patches)
		p[key] = settings
	}
	return settings, err
}

func (p parsedKubelets) setupOf(node *cluster.Node, configMap string) (k kubeletSetup, err error) {
	survey := node.Host.Survey
	k = kubeletSetup{node: node, flags: kubeadmconfig.ParseFlags(node.Host.KubeletArgs)}
	if k.now, err = p.parse(survey.KubeletConfig.Text, nil); err != nil {
		return k, fmt.Errorf("%s: %w", survey.KubeletConfig.Path, err)
	}
	if path := k.flags.Last("config"); path != "" && len(k.now) == 0 {
		return k, fmt.Errorf("the kubelet's %s is missing or empty", path)
	}
	k.next = k.now
	if k.managed() && configMap != "" {
		if k.stored, err = p.parse(configMap, nil); err != nil {
			return k, fmt.Errorf("the kubelet's ConfigMap: %w", err)
		}
		k.next, err = p.parse(configMap, survey.Patches)
	}
	return k, err
}

// runtimeEndpoint returns the socket through which the kubelet reaches its runtime, where it is told one.
func (k kubeletSetup) runtimeEndpoint() string {
	return cmp.Or(k.flags.Last("container-runtime-endpoint"), k.now.Text("containerRuntimeEndpoint"))
}
