package backup

import (
	"embed"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"text/template"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	byHandName = "RESTORE.md"
	// mostNamed is how many machines a step of the page lists. Above that it describes them, so that the page stays short.
	mostNamed = 10
)

//go:embed byhand.md.tmpl byhand.sh.tmpl
var byHandFiles embed.FS

var byHandTemplates = template.Must(template.New("").Funcs(template.FuncMap{
	"q":        quoted,
	"etcdOf":   func(node cluster.SavedNode) string { return listedName(node.Images[cluster.EtcdPod]) },
	"socketOf": func(runtime cluster.ContainerRuntime) string { return strings.TrimPrefix(runtime.Endpoint, "unix://") },
	"firstDir": func(dirs string) string { return strings.Split(dirs, ":")[0] },
}).ParseFS(byHandFiles, "*.tmpl"))

func quoted(word string) string {
	return shellescape.Quote(cluster.Printable(strings.ReplaceAll(word, "\n", " ")))
}

// byHandStep is a step of the page that runs on machines. Its name is that of its template.
type byHandStep struct {
	name, where string
	runsOn      func(cluster.SavedNode) bool
}

var byHandSteps = []byHandStep{
	{"2-snapshot", "every host of etcd", func(node cluster.SavedNode) bool { return node.Etcd != nil }},
	{"3-kubelet", "every node", func(node cluster.SavedNode) bool { return !node.Kubelet.IsZero() }},
	{"4-stop", "every control plane and host of etcd", cluster.SavedNode.HoldsQuorum},
	{"5-put-back", "every node and host of etcd", func(cluster.SavedNode) bool { return true }},
	{"6-start", "every control plane and host of etcd", cluster.SavedNode.HoldsQuorum},
	{"7-start", "every other node", func(node cluster.SavedNode) bool { return !node.HoldsQuorum() }},
}

// byHand is what the page on restoring by hand, and its scripts, are made from.
type byHand struct {
	*cluster.Saved
	Simulated bool
	// Raises says whether every member's tools can raise the revision.
	Raises bool
	// Commands are by the name of their step.
	Commands map[string]byHandCommand
	// Files are all that the first step checks, and Parcels what it sends to each machine.
	Files   []cluster.SavedFile
	Parcels []parcel

	runtimes map[string]cluster.ContainerRuntime // by host
	create   createFunc
}

type createFunc func(name string, write func(io.Writer) error) (cluster.SavedFile, error)

type byHandCommand struct{ Name, Where string }

type parcel struct {
	Host  string
	Files []string
}

// machine is what a step's script is made from.
type machine struct {
	cluster.SavedNode
	RuntimeNow cluster.ContainerRuntime
	Page       *byHand
}

// writeByHand creates the page and the scripts that it names. The manifest lists none of them, as kubehop never reads them.
func writeByHand(create createFunc, saved *cluster.Saved, hosts []*cluster.Host, simulated bool) error {
	page := &byHand{
		Saved: saved, Simulated: simulated, Raises: true, Commands: map[string]byHandCommand{}, Files: []cluster.SavedFile{saved.Snapshot},
		runtimes: map[string]cluster.ContainerRuntime{}, create: create,
	}
	for _, host := range hosts {
		page.runtimes[host.Name] = host.Runtime
	}
	for _, member := range saved.Members {
		page.Raises = page.Raises && !member.Version.Less(cluster.VersionOf("3.5.10"))
	}
	for _, node := range saved.Nodes {
		own := parcel{node.Host, []string{node.Archive.Name}}
		if node.Etcd != nil {
			own.Files = append(own.Files, saved.Snapshot.Name)
		}
		page.Files, page.Parcels = append(page.Files, node.Archive), append(page.Parcels, own)
	}
	for _, step := range byHandSteps {
		if err := page.writeScripts(step); err != nil {
			return err
		}
	}
	if _, err := create("restore-1-copy.sh", func(to io.Writer) error {
		if _, err := io.WriteString(to, scriptHead("the machine that holds this backup")); err != nil {
			return err
		}
		return byHandTemplates.ExecuteTemplate(to, "1-copy", page)
	}); err != nil {
		return err
	}
	_, err := create(byHandName, func(to io.Writer) error { return byHandTemplates.ExecuteTemplate(to, "byhand.md.tmpl", page) })
	return err
}

func scriptHead(where string) string {
	return "#!/bin/bash\n# A step of " + byHandName + ", for " + where + ".\nset -eo pipefail"
}

// writeScripts creates each distinct script of a step once, and adds it to the parcels of the machines that run it.
func (p *byHand) writeScripts(step byHandStep) error {
	var texts, hosts []string
	users := map[string][]int{}
	for i, node := range p.Nodes {
		if !step.runsOn(node) {
			continue
		}
		var text strings.Builder
		if err := byHandTemplates.ExecuteTemplate(&text, step.name, machine{node, p.runtimes[node.Host], p}); err != nil {
			return err
		}
		if users[text.String()] == nil {
			texts = append(texts, text.String())
		}
		users[text.String()], hosts = append(users[text.String()], i), append(hosts, quoted(node.Host))
	}
	command := byHandCommand{step.name, strings.Join(hosts, " ")}
	if len(hosts) > mostNamed {
		command.Where = step.where
	}
	p.Commands[step.name] = command

	for n, text := range texts {
		name := "restore-" + step.name + ".sh"
		if len(texts) > 1 {
			name = fmt.Sprintf("restore-%s.%d.sh", step.name, n+1)
		}
		where := cluster.List(cluster.Map(users[text], func(i int) string { return quoted(p.Nodes[i].Host) }))
		file, err := p.create(name, copyOf(strings.NewReader(scriptHead(where)+text)))
		if err != nil {
			return err
		}
		p.Files = append(p.Files, file)
		for _, i := range users[text] {
			p.Parcels[i].Files = append(p.Parcels[i].Files, name)
		}
	}
	return nil
}

// Runtimes says which nodes had each container runtime.
func (p *byHand) Runtimes() (lines []string) {
	known := slices.DeleteFunc(slices.Clone(p.Nodes), func(node cluster.SavedNode) bool { return node.Kubelet.IsZero() || node.Runtime == nil })
	for runtime, nodes := range cluster.Grouped(known, func(node cluster.SavedNode) string {
		if node.Runtime.Kind == cluster.Docker {
			return "Docker"
		}
		return fmt.Sprint(node.Runtime.Kind, " ", node.Runtime.Install.Version)
	}) {
		lines = append(lines, cluster.List(cluster.Map(nodes, func(node cluster.SavedNode) string { return quoted(node.Host) }))+" had "+runtime)
	}
	return lines
}

// listedName returns the name under which a runtime keeps an image: with its registry, and without a tag beside a digest.
// ctr and podman may not find it by another.
func listedName(image string) string {
	if first, _, hasPath := strings.Cut(image, "/"); !hasPath {
		image = "docker.io/library/" + image
	} else if !strings.ContainsAny(first, ".:") && first != "localhost" {
		image = "docker.io/" + image
	}
	name, digest, pinned := strings.Cut(image, "@")
	if !pinned {
		return image
	}
	dir, tagged := path.Split(name)
	repository, _, _ := strings.Cut(tagged, ":")
	return dir + repository + "@" + digest
}
