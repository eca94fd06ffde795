package plan

import (
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// dockerMove returns nil for a node that does not leave Docker in this hop.
func (p planner) dockerMove(node *cluster.Node) *cluster.DockerMove {
	if !p.workOn(node).ToContainerd {
		return nil
	}
	config, _ := kubeadmconfig.Parse(p.config.Text) // the checks report one that cannot be read
	subnets := strings.Trim(config.Networking.ServiceSubnet+","+config.Networking.PodSubnet, ",")
	return &cluster.DockerMove{Dockershim: node.UsesDockershim(), Subnets: subnets}
}

func (p planner) dockerStep(kind cluster.StepKind, node *cluster.Node, title string) []cluster.Step {
	step := p.step(kind, node, title)
	if step.Docker = p.dockerMove(node); step.Docker == nil {
		return nil
	}
	step.ImageRepository, step.ProofImage = p.imageRepository(), p.proofImage(node)
	if survey := node.Host.Survey; survey != nil && survey.Docker != nil && survey.Docker.Sandbox != "" {
		step.ProofImage = survey.Docker.Sandbox
	}
	return []cluster.Step{step}
}

// stageContainerd follows the hop's own staging, which has pulled its images into Docker.
func (p planner) stageContainerd(node *cluster.Node) []cluster.Step {
	return p.dockerStep(cluster.StepStageContainerd, node, "copy Docker's images into containerd")
}

func (p planner) leaveDocker(node *cluster.Node) []cluster.Step {
	return p.dockerStep(cluster.StepToContainerd, node, "move from Docker to containerd")
}

// DockerBack returns the step that undoes a move to containerd. It is in no plan.
func DockerBack(move cluster.Step) cluster.Step {
	move.Kind, move.Title = cluster.StepDockerBack, "put Docker back"
	return move
}
