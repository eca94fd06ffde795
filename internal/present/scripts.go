package present

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// ScriptsIntro explains how the entries of Scripts make up what root runs.
const ScriptsIntro = "Each script and each library is shown once. Root runs a script's variables first,\n" +
	"then the libraries that it names, then its own text. NODE stands for each node's name."

// StepsOf yields the steps of several plans, in order.
func StepsOf(plans ...cluster.HopPlan) iter.Seq[cluster.Step] {
	return func(yield func(cluster.Step) bool) {
		for _, plan := range plans {
			for step := range plan.Steps() {
				if !yield(step) {
					return
				}
			}
		}
	}
}

// Alike is a step, and all the nodes that get the very same one.
type Alike struct {
	Step  cluster.Step
	Nodes []string
}

// AlikeSteps puts together the steps that differ only in their node, so that thousands of workers need one script rendered.
func AlikeSteps(steps iter.Seq[cluster.Step]) (all []*Alike) {
	// Where every node has a step of its own, a search through all earlier ones would take minutes.
	const searched = 8
	type key struct {
		kind    cluster.StepKind
		title   string
		version cluster.Version
	}
	recent, next := map[key][]*Alike{}, new(cluster.Step)
	for step := range steps {
		*next = step
		same := func(other *Alike) bool {
			next.Node, next.Host = other.Step.Node, other.Step.Host
			return reflect.DeepEqual(next, &other.Step)
		}
		k, node := key{step.Kind, step.Title, step.Version}, cmp.Or(step.Node, "the cluster")
		if i := slices.IndexFunc(recent[k], same); i >= 0 {
			recent[k][i].Nodes = append(recent[k][i].Nodes, node)
			continue
		}
		first := &Alike{step, []string{node}}
		all, recent[k] = append(all, first), append(recent[k][max(0, len(recent[k])-searched):], first)
	}
	return all
}

// shownScript is one script, with each command of its head and the steps that have that command.
type shownScript struct {
	script.File
	users    []*Alike
	commands []string
	usersOf  map[string][]*Alike
}

// scriptBook collects scripts and libraries, each once and in the order of their first use.
type scriptBook struct {
	scripts   []*shownScript
	libraries []script.File
}

// Scripts gives each distinct script once, with the nodes that run it and their variables, and then each library once.
// It names at most limit nodes in one place.
func Scripts(steps []*Alike, scriptOf func(cluster.Step) string, limit int) (all Entries) {
	var book scriptBook
	for _, user := range steps {
		if rendered := scriptOf(user.Step); rendered != "" {
			book.add(user, script.Split(rendered))
		}
	}
	for _, shown := range book.scripts {
		all = append(all, Entry{"Script " + shown.Name, shown.head(limit) + "\n" + shown.Text})
	}
	for _, library := range book.libraries {
		if !slices.ContainsFunc(book.scripts, func(shown *shownScript) bool { return shown.Name == library.Name }) {
			all = append(all, Entry{"Library " + library.Name, library.Text})
		}
	}
	return all
}

// add returns the script's name.
func (b *scriptBook) add(user *Alike, parts script.Parts) string {
	own, libraries := script.File{Name: string(user.Step.Kind)}, []script.File(nil)
	if last := len(parts.Files) - 1; last >= 0 {
		own, libraries = parts.Files[last], parts.Files[:last]
	}
	at := slices.IndexFunc(b.scripts, func(shown *shownScript) bool { return shown.Name == own.Name })
	if at < 0 {
		at, b.scripts = len(b.scripts), append(b.scripts, &shownScript{File: own, usersOf: map[string][]*Alike{}})
	}
	shown := b.scripts[at]
	shown.users = append(shown.users, user)
	for _, command := range parts.Head {
		if command == "node="+shellescape.Quote(user.Step.Node) {
			command = "node=NODE"
		} else if variable, nested, found := script.Nested(command); found {
			command = variable + "=<the script " + b.add(user, nested) + ">"
		}
		shown.note(command, user)
	}
	if len(libraries) > 0 {
		shown.note(comment("Libraries: "+strings.Join(cluster.Map(libraries, func(file script.File) string { return file.Name }), " ")), user)
	}
	for _, library := range libraries {
		if !slices.ContainsFunc(b.libraries, func(known script.File) bool { return known.Name == library.Name }) {
			b.libraries = append(b.libraries, library)
		}
	}
	return own.Name
}

func (s *shownScript) note(command string, user *Alike) {
	if s.usersOf[command] == nil {
		s.commands = append(s.commands, command)
	}
	s.usersOf[command] = append(s.usersOf[command], user)
}

// head has the commands that all steps share first, and then those that only some have, under the steps that do.
func (s *shownScript) head(limit int) string {
	shared := cluster.Filter(s.commands, func(command string) bool { return len(s.usersOf[command]) == len(s.users) })
	lines := append([]string{comment("Steps: " + strings.Join(titlesOf(s.users), "; ")), comment("Runs " + Whereabouts(s.users, limit))}, shared...)
	special := cluster.Filter(s.commands, func(command string) bool { return len(s.usersOf[command]) != len(s.users) })
	titles, nodes := len(titlesOf(s.users)), nodesByVersion(s.users)
	for where, commands := range cluster.Grouped(special, func(command string) string { return narrowed(s.usersOf[command], titles, nodes, limit) }) {
		lines = append(append(lines, comment("Only "+where+":")), commands...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// narrowed says which of a script's steps these are. It leaves out the titles and the nodes where it would name them all.
func narrowed(users []*Alike, allTitles int, allNodes map[cluster.Version][]string, limit int) string {
	where := whereabouts(users, func(version cluster.Version, nodes []string) string {
		if len(nodes) == len(allNodes[version]) {
			return ""
		}
		return " on " + cluster.ListUpTo(nodes, limit)
	})
	if titles := titlesOf(users); len(titles) < allTitles {
		return fmt.Sprintf("in %q, %s", strings.Join(titles, "; "), where)
	}
	return where
}

// Whereabouts says at which hops and on which nodes some steps run.
func Whereabouts(users []*Alike, limit int) string {
	return whereabouts(users, func(_ cluster.Version, nodes []string) string { return " on " + cluster.ListUpTo(nodes, limit) })
}

func whereabouts(users []*Alike, on func(cluster.Version, []string) string) string {
	nodes := nodesByVersion(users)
	versions := distinctOf(cluster.Map(users, func(user *Alike) cluster.Version { return user.Step.Version }))
	var clauses []string
	for where, same := range cluster.Grouped(versions, func(version cluster.Version) string { return on(version, nodes[version]) }) {
		clauses = append(clauses, "at "+strings.Join(cluster.Map(same, cluster.Version.String), ", ")+where)
	}
	return strings.Join(clauses, "; ")
}

func nodesByVersion(users []*Alike) map[cluster.Version][]string {
	nodes := map[cluster.Version][]string{}
	for version, same := range cluster.Grouped(users, func(user *Alike) cluster.Version { return user.Step.Version }) {
		nodes[version] = distinctOf(slices.Concat(cluster.Map(same, func(user *Alike) []string { return user.Nodes })...))
	}
	return nodes
}

func titlesOf(users []*Alike) []string {
	return distinctOf(cluster.Map(users, func(user *Alike) string { return user.Step.Title }))
}

func distinctOf[T comparable](items []T) (kept []T) {
	for item := range cluster.Grouped(items, func(item T) T { return item }) {
		kept = append(kept, item)
	}
	return kept
}

// comment breaks a text into lines of shell comment that fit a terminal of 80 columns.
func comment(text string) string {
	const width = 76
	lines := []string{"#"}
	for _, word := range strings.Fields(text) {
		if last := lines[len(lines)-1]; len(last)+1+len(word) > width && last != "#" {
			lines = append(lines, "#  ")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n")
}

// commands adds what root runs in all the plans. scriptOf returns nothing for every step if that is not to be shown.
func (d *Document) commands(preview *cluster.Preview, scriptOf func(cluster.Step) string) {
	for step := range StepsOf(preview.Plans...) {
		if step.Kind.Description().RunsScript && step.Hook == nil && step.Repair == nil {
			if scriptOf(step) == "" {
				return
			}
			break
		}
	}
	scripts := Scripts(AlikeSteps(StepsOf(preview.Plans...)), scriptOf, math.MaxInt)
	if len(scripts) > 0 {
		d.Heading(2, "Commands, run as root")
		d.Text(ScriptsIntro)
	}
	for _, shown := range scripts {
		d.Heading(4, shown.Label)
		d.Code(shown.Text)
	}
}
