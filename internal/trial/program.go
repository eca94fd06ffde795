package trial

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// scratchDir is the only place of the node to which a program on trial can write. It is empty, and in memory.
const scratchDir = "/scratch"

// Program is a static pod's component, as it is started for a trial.
type Program struct {
	Image string
	// Mounts are read-only. One that lies within another comes after it.
	Mounts []Mount
	// Writable are directories of a rehearsal's own.
	Writable []Mount
	Env      []string // as NAME=VALUE
	Command  []string
}

// Mount makes a path of the node appear in the image.
type Mount struct{ Source, Target string }

// writtenFlags name files that a program writes to. The running component has the same ones open.
var writtenFlags = []string{"data-dir", "wal-dir", "audit-log-path", "log-file", "log-dir", "log-outputs"}

// joiningFlags would make an etcd with no data wait for the other members.
var joiningFlags = []string{"initial-cluster", "initial-cluster-state"}

// ProgramOf reads a component's manifest.
func ProgramOf(component cluster.Component, text string) (Program, error) {
	manifest, err := cluster.ParseManifest(text)
	if err != nil {
		return Program{}, err
	}
	own := manifest.Spec.Containers[0]
	program := Program{Image: own.Image, Mounts: mountsOf(manifest.Spec.Volumes, own)}
	var references []string
	for _, variable := range own.Env {
		if variable.ValueFrom == nil {
			program.Env = append(program.Env, variable.Name+"="+variable.Value)
			references = append(references, "$("+variable.Name+")", variable.Value)
		}
	}
	command := cluster.Map(slices.Concat(own.Command, own.Args), strings.NewReplacer(references...).Replace)
	program.Command = withScratchFiles(command)
	if component == cluster.EtcdPod {
		program.Command = asOnlyMember(program.Command)
	}
	return program, nil
}

func mountsOf(volumes []corev1.Volume, container corev1.Container) (mounts []Mount) {
	for _, mount := range container.VolumeMounts {
		for _, volume := range volumes {
			if volume.Name == mount.Name && volume.HostPath != nil {
				mounts = append(mounts, Mount{path.Join(volume.HostPath.Path, mount.SubPath), path.Join("/", mount.MountPath)})
			}
		}
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return cmp.Compare(len(a.Target), len(b.Target)) })
	return mounts
}

// withScratchFiles points each of the writtenFlags that names a file at the scratch directory.
func withScratchFiles(command []string) []string {
	for _, name := range writtenFlags {
		if !strings.Contains(cluster.Flag(command, name), "/") {
			continue
		}
		file := path.Join(scratchDir, name)
		if name == "log-dir" {
			file = scratchDir // it must exist
		}
		command = append(without(command, name), "--"+name+"="+file)
	}
	return command
}

// asOnlyMember makes etcd form a cluster by itself, always in the scratch directory.
func asOnlyMember(command []string) []string {
	name := cmp.Or(cluster.Flag(command, "name"), "default")
	peers := cluster.Map(strings.Split(cluster.Flag(command, "initial-advertise-peer-urls"), ","), func(url string) string { return name + "=" + url })
	for _, flag := range joiningFlags {
		command = without(command, flag)
	}
	return append(without(command, "data-dir"), "--data-dir="+path.Join(scratchDir, "data-dir"), "--initial-cluster="+strings.Join(peers, ","))
}

// without returns a command without a flag that takes a value.
func without(command []string, name string) (rest []string) {
	for i := 0; i < len(command); i++ {
		switch {
		case command[i] == "--"+name:
			i++
		case !strings.HasPrefix(command[i], "--"+name+"="):
			rest = append(rest, command[i])
		}
	}
	return rest
}

// WithExternalCAOf leaves the flags for signing empty if the present program has them so. kubeadm does that where the CA's
// key is not on the node, which it cannot see while it writes the files of a trial.
func (p Program) WithExternalCAOf(present Program) Program {
	for _, name := range []string{"cluster-signing-cert-file", "cluster-signing-key-file"} {
		if slices.Contains(present.Command, "--"+name+"=") {
			p.Command = append(without(p.Command, name), "--"+name+"=")
		}
	}
	return p
}

// WithSources returns the program with each mount taken from another place.
func (p Program) WithSources(placeOf func(source string) string) Program {
	p.Mounts = cluster.Map(p.Mounts, func(mount Mount) Mount { return Mount{placeOf(mount.Source), mount.Target} })
	return p
}

// Words returns the program as the script lib/trial-control-plane takes it.
func (p Program) Words() []string {
	words := []string{p.Image}
	for _, mount := range p.Mounts {
		words = append(words, "mount", mount.Source, mount.Target)
	}
	for _, mount := range p.Writable {
		words = append(words, "write", mount.Source, mount.Target)
	}
	for _, variable := range p.Env {
		words = append(words, "env", variable)
	}
	return slices.Concat(words, []string{"--"}, p.Command)
}
