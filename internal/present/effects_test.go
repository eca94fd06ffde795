package present

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestEveryStepThatIsConfirmedSaysWhatItDisrupts(t *testing.T) {
	for _, kind := range cluster.StepKinds() {
		if text := StepsDisruption([]cluster.Step{{Kind: kind, ControlPlane: true}}); (text != "") != kind.Disrupts() {
			t.Errorf("%s says %q", kind, text)
		}
	}
	if text := StepsDisruption([]cluster.Step{{Kind: cluster.StepUpgradeNode}}); text != "" {
		t.Errorf("kubeadm on a worker says %q", text)
	}
}
