package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/trial"
)

// A hop's own steps run here unchanged, so a rehearsal refuses whatever the upgrade's trial will.

const (
	trialDir  = "trial"
	adminConf = "/etc/kubernetes/admin.conf"
)

func (s *sandbox) Download(ctx context.Context, step cluster.Step) error {
	if step.Kind == cluster.StepDeliver {
		return s.within(ctx, func(ctx context.Context) error { return s.Deliver(ctx, step) })
	}
	_, err := s.run(ctx, call{script: script.ForStep(step), settings: s.settings(trialDir), online: true})
	return err
}

func (s *sandbox) pull(ctx context.Context, images ...string) error {
	images = slices.Compact(slices.Sorted(slices.Values(cluster.Without(images, []string{""}))))
	if len(images) == 0 {
		return nil
	}
	_, err := s.run(ctx, call{script: s.script("pull", script.Args(images...)), settings: s.settings(trialDir), online: true})
	return err
}

var (
	documentEnd          = regexp.MustCompile(`(?m)^---$`)
	clusterConfiguration = regexp.MustCompile(`(?m)^kind: ClusterConfiguration$`)
)

func (s *sandbox) Migrate(ctx context.Context, step cluster.Step) (string, error) {
	step.Trial = &cluster.Trial{ClusterConfiguration: step.Trial.ClusterConfiguration}
	config, err := script.TrialFilesInput(step, s.host)
	if err != nil {
		return "", err
	}
	output, err := s.run(ctx, call{script: script.ForRehearsal("migrate", step), settings: s.settings(trialDir, config)})
	if err != nil {
		return "", err
	}
	for _, document := range documentEnd.Split(output, -1) {
		if clusterConfiguration.MatchString(document) {
			return strings.TrimLeft(document, "\n"), nil
		}
	}
	return "", rejection("kubeadm " + step.Version.String() + " wrote no ClusterConfiguration")
}

func (s *sandbox) WriteFiles(ctx context.Context, node cluster.NodeTrial) (cluster.Manifests, error) {
	files := cluster.Map(node.Repaired, func(file cluster.File) cluster.File {
		return cluster.File{Path: "repaired" + file.Path, Text: file.Text}
	})
	for _, patch := range node.Patches {
		files = append(files, cluster.File{Path: "patches/" + path.Base(patch.Path), Text: patch.Text})
	}
	step, own := node.Files, *node.Files.Trial
	step.Trial, own.PatchesDir = &own, ""
	if len(node.Patches) > 0 {
		own.PatchesDir = place(trialDir + "/patches")
	}
	config, err := script.TrialFilesInput(step, s.host)
	if err == nil {
		err = s.put(ctx, trialDir, files...)
	}
	if err == nil {
		_, err = s.run(ctx, call{script: script.ForStep(step), settings: s.settings(trialDir, config)})
	}
	if err != nil || !step.ControlPlane {
		return nil, err
	}
	written, err := s.get(ctx, trialDir+"/files"+cluster.ManifestDir)
	manifests := cluster.Manifests{}
	for _, component := range cluster.Components() {
		if text := written[path.Base(component.Path())]; text != "" {
			manifests[component] = text
		} else if err == nil && component != cluster.EtcdPod {
			err = rejection(fmt.Sprintf("kubeadm %s did not write %s.yaml", step.Version, component))
		}
	}
	return manifests, err
}

func (s *sandbox) TryKubelet(ctx context.Context, node cluster.NodeTrial) ([]string, error) {
	output, err := s.run(ctx, call{script: script.ForStep(node.Start), settings: s.settings(trialDir)})
	return warningsIn(output), err
}

func (s *sandbox) TryControlPlane(ctx context.Context, step cluster.Step, next, present cluster.Manifests) ([]string, error) {
	inputs, err := script.TrialInputsWith(next, present, placeOfCopy)
	if err != nil {
		return nil, rejection(err.Error())
	}
	if err := s.pull(ctx, slices.Concat(imagesOf(next), imagesOf(present))...); err != nil {
		return nil, err
	}
	inputs = append(inputs, script.Text("admin_conf", placeOfCopy(adminConf)), script.Text("trial_dir", place("control-plane")))
	settings := script.SettingsInput(&cluster.Host{Runtime: s.host.Runtime, Manifests: next}, inputs...)
	output, err := s.run(ctx, call{script: script.ForStep(step), settings: settings})
	return warningsIn(output), err
}

func imagesOf(manifests cluster.Manifests) (images []string) {
	for component, text := range manifests {
		program, _ := trial.ProgramOf(component, text) // one that cannot be read has no image, and does not start
		images = append(images, program.Image)
	}
	return images
}

func warningsIn(output string) (warnings []string) {
	for line := range strings.Lines(output) {
		if warning, found := strings.CutPrefix(line, "warning: "); found {
			warnings = append(warnings, strings.TrimSpace(kubeadmconfig.Mask(cluster.Printable(warning))))
		}
	}
	return warnings
}

func (s *sandbox) TryProxy(ctx context.Context, image, config string) error {
	if err := s.pull(ctx, image); err != nil {
		return err
	}
	if err := s.put(ctx, "proxy", cluster.File{Path: "config.conf", Text: config}); err != nil {
		return err
	}
	return s.runOnce(ctx, "kube-proxy", 60, trial.Proxy(image, place("proxy")), nil)
}

// runOnce runs a program to its end, or the other one if the image lacks the first.
func (s *sandbox) runOnce(ctx context.Context, name string, seconds int, program trial.Program, other *trial.Program) error {
	second := script.Text("other_words", "")
	if other != nil {
		second = script.ProgramInput("other_words", *other)
	}
	text := s.script("once", script.Text("name", name), script.Number("seconds", seconds), script.ProgramInput("words", program), second)
	_, err := s.run(ctx, call{script: text, settings: s.settings("once")})
	return err
}

func nameOfCopy(source string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))) }

// placeOfCopy returns where TakeFiles puts a path of the control plane.
func placeOfCopy(source string) string { return place("files/" + nameOfCopy(source)) }

func (s *sandbox) TakeFiles(ctx context.Context, from cluster.Sandbox, manifests ...cluster.Manifests) error {
	source, ok := from.(*sandbox)
	if !ok {
		return errors.New("the control plane's sandbox is not a real one")
	}
	var args []string
	for _, path := range append(cluster.Without(trial.Sources(manifests...), []string{adminConf}), adminConf) {
		args = append(args, nameOfCopy(path), path)
	}
	_, err := source.run(ctx, call{script: source.script("copy-files", script.Args(args...)), settings: source.settings(trialDir)})
	if err != nil || source == s {
		return err
	}
	archive, err := source.pack(ctx, "files")
	if err != nil {
		return err
	}
	return s.unpack(ctx, "files", archive)
}
