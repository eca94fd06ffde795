package script

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/trial"
)

// TrialManifest returns where the first step of a trial has written a component's manifest.
func TrialManifest(version cluster.Version, component cluster.Component) string {
	return Dir(version) + "/trial/files" + component.Path()
}

// TrialFilesInput returns what JobInput needs more for the first step of a trial.
func TrialFilesInput(step cluster.Step, host *cluster.Host) (Input, error) {
	config, err := trial.KubeadmConfig(step, host, Endpoint(host))
	return Text("kubeadm_config", config), err
}

// TrialInputs returns what JobInput needs more for the second step, from a control plane's next manifests and its present ones.
func TrialInputs(next, present cluster.Manifests) ([]Input, error) {
	return TrialInputsWith(next, present, func(source string) string { return source })
}

// TrialInputsWith is TrialInputs for programs that find each path of the node in another place.
func TrialInputsWith(next, present cluster.Manifests, placeOf func(source string) string) (inputs []Input, err error) {
	variables := map[cluster.Component]string{
		cluster.EtcdPod: "etcd", cluster.APIServer: "apiserver", cluster.ControllerManager: "controller", cluster.Scheduler: "scheduler",
	}
	var images []string
	for _, component := range cluster.Components() {
		if next[component] == "" {
			continue
		}
		program, err := trial.ProgramOf(component, next[component])
		if err != nil {
			return nil, fmt.Errorf("the next %s.yaml: %w", component, err)
		}
		// Where the present one cannot be read, it does not start either, which is all that the trial asks of it.
		running, _ := trial.ProgramOf(component, present[component])
		images = append(images, program.Image)
		inputs = append(inputs,
			ProgramInput("next_"+variables[component], program.WithExternalCAOf(running).WithSources(placeOf)),
			ProgramInput("present_"+variables[component], running.WithSources(placeOf)))
	}
	return append(inputs, Text("next_images", strings.Join(images, " "))), nil
}

// ProgramInput returns a program as start_program takes it.
func ProgramInput(name string, program trial.Program) Input {
	return Text(name, shellescape.QuoteCommand(program.Words()))
}
