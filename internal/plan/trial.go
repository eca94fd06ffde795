package plan

import (
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/trial"
)

// tryPrograms has the hop's kubeadm write a node's files elsewhere, and then starts the hop's programs with them for a moment.
func (p planner) tryPrograms(node *cluster.Node) []cluster.Step {
	movesKubelet := p.workOn(node).Kubelet
	if p.Hop.IsPass() || p.Options.Accepts(cluster.FindingRejected, node.Name) || !movesKubelet && !node.ControlPlane() {
		return nil
	}
	files := &cluster.Trial{ClusterConfiguration: p.config.Text, PatchesDir: p.patches(node)}
	if survey := p.Facts.Survey; survey != nil {
		files.KubeletConfiguration = p.repaired(survey.KubeletConfigMap+"/kubelet", survey.KubeletConfig)
	}
	if files.KubeletConfiguration != "" && p.runsKubeadm(node) { // otherwise the node's own file stays as it is
		files.Phases = append(files.Phases, "kubelet-start")
	}
	if node.ControlPlane() {
		files.Phases = append(files.Phases, "control-plane all")
		if !p.config.ExternalEtcd {
			files.Phases = append(files.Phases, "etcd local")
		}
	}
	if trial.TakesPatchesAsFlag(p.version) {
		files.Phases = cluster.Map(files.Phases, func(phase string) string {
			if phase == "kubelet-start" { // it takes no patches before 1.25
				return phase
			}
			return phase + " --experimental-patches=" + trial.PatchesDir
		})
	}
	write := p.fetching(cluster.StepValidateFlags, node, "let the new kubeadm write trial files")
	write.Name, write.Trial, write.ImageRepository = cluster.TrialFiles, files, p.imageRepository()
	write.Estimate = trialFilesTime
	start := p.fetching(cluster.StepValidateFlags, node, "try the new programs")
	start.KeepsKubelet = !movesKubelet
	start.BeforeCgroupV2 = p.workOn(node).Cgroup && p.version.Minor() >= cluster.FirstMinorWithoutCgroupV1
	start.Docker = p.dockerMove(node)
	return []cluster.Step{write, start}
}
