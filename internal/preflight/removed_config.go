package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

var removedField = check{
	id: "removed-field", severity: cluster.Blocker, title: "A kubelet is configured with a value that a hop removes",
	about: "The kubelet does not start with it, and only you can choose what takes its place. The check reads each node's " +
		"configuration as kubeadm will write it. A field that is removed altogether is only ignored, and is no finding.",
	run: onKubelets(func(in Input, kubelet kubeletSetup) (found []finding) {
		for _, setting := range in.onRoute(kubelet.retiredFields()) {
			f := in.retiredFinding(retired.Kubelet, setting)
			f.Fix = fmt.Sprintf("Before %s, %s: %s", f.Hop, setting.Manual, kubelet.placeOf(in, setting))
			found = append(found, f)
		}
		return found
	}),
}

// retiredFields returns the rejected values that the kubelet will be given, or has now with nothing chosen in their place.
func (k kubeletSetup) retiredFields() []retired.Setting {
	unchosen := cluster.Filter(retired.InKubelet(k.now), func(s retired.Setting) bool { return k.next[fieldPath(s)] == "" })
	return append(retired.InKubelet(k.next), unchosen...)
}

func fieldPath(setting retired.Setting) string { return strings.ReplaceAll(setting.Name, ".", " ") }

// placeOf says where a field has to be changed for the change to outlast kubeadm.
func (k kubeletSetup) placeOf(in Input, setting retired.Setting) string {
	path := fieldPath(setting)
	switch {
	case !k.managed():
		return filePlace(k.node, k.node.Host.Survey.KubeletConfig).editHint()
	case k.stored[path] != k.next[path]:
		return "the kubelet's patches in " + patchesDirOf(k.node)
	}
	return kubeletConfigPlace(in).editHint()
}

var configFormat = check{
	id: "config-format", severity: cluster.Blocker, title: "kubeadm-config is in a format that a hop's kubeadm cannot read",
	loses: cluster.LosesNothing,
	about: "kubeadm 1.22 no longer reads v1beta1, 1.27 v1beta2, and 1.37 v1beta3. Every `kubeadm upgrade apply` stores its own format, " +
		"so this happens only where an installer or a manifest in Git has put an old one back.",
	repair: "Rewrites the ClusterConfiguration in the next format, with the same settings.",
	run:    findConfigFormat,
}

func findConfigFormat(in Input) []finding {
	config, err := kubeadmconfig.Parse(in.Facts.Config.Text)
	if err != nil {
		return []finding{notChecked(err.Error())}
	}
	formats := kubeadmconfig.Formats()
	i := slices.IndexFunc(formats, func(f kubeadmconfig.Format) bool { return f.APIVersion == config.APIVersion })
	if i < 0 || formats[i].UnreadFrom == 0 {
		return nil
	}
	for _, hop := range in.Route {
		if minor := hop.Kubernetes.Minor(); minor >= formats[i].UnreadFrom {
			at, next := kubeadmConfigPlace(in), formats[i+1].APIVersion
			return []finding{{
				Hop: hop.Kubernetes, Objects: []string{config.APIVersion},
				Message: fmt.Sprintf("kubeadm 1.%d cannot read kubeadm-config, which is stored as %s", minor, config.APIVersion),
				Fix: fmt.Sprintf("Convert the ClusterConfiguration with `kubeadm config migrate` of 1.%d, and store the result: %s\n"+
					"Have whatever wrote the old format write %s.", formats[i].UnreadFrom-1, at.editHint(), next),
				changes: []change{{place: at, summary: "rewrite kubeadm-config as " + next, apply: kubeadmconfig.Migrate}},
			}}
		} else if minor >= formats[i+1].WrittenFrom && hop.Kubernetes != in.Facts.Config.Version {
			return nil // this hop's `upgrade apply` stores a newer format, as does each after it
		}
	}
	return nil
}

// keepKeyType returns a ClusterConfiguration whose encryptionAlgorithm says what kubeadm's gate PublicKeysECDSA says.
// The gate overrides that field, whichever value it has, so without this the next renewal would make keys of another type.
func keepKeyType(text string) (string, error) {
	config, err := kubeadmconfig.Parse(text)
	if err != nil {
		return "", err
	}
	return kubeadmconfig.Set(text, keyTypeOf(config), "encryptionAlgorithm")
}

const ecdsaGate = "PublicKeysECDSA"

func keyTypeOf(config kubeadmconfig.Config) string {
	if config.FeatureGates[ecdsaGate] {
		return "ECDSA-P256"
	}
	return "RSA-2048"
}
