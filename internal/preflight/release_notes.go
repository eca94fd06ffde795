package preflight

import (
	_ "embed"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

//go:embed release_notes.yaml
var releaseNotesYAML string

// releaseNote is an entry of release_notes.yaml, which explains the fields.
type releaseNote struct {
	PRs    []int    `json:"prs"`
	Checks []string `json:"checks"`
	Say    string   `json:"say"`
	Skip   string   `json:"skip"`
}

func readReleaseNotes() (byMinor map[int][]releaseNote, err error) {
	err = yaml.UnmarshalStrict([]byte(releaseNotesYAML), &byMinor)
	return byMinor, err
}

var releaseNotes = check{
	id: "release-notes", severity: cluster.Info, title: "Changes in a minor that kubehop cannot check for you",
	about: "One line for each minor on the path, with the link to its release notes. It leaves out what other checks cover, and " +
		"what concerns only developers.",
	run: func(in Input) (found []finding) {
		byMinor, err := readReleaseNotes()
		if err != nil {
			return []finding{notChecked("the table of release notes is broken: " + err.Error())}
		}
		for _, hop := range in.Route {
			version := hop.Kubernetes
			if first, reached := in.hopReaching(version.Minor()); !reached || first.Kubernetes != version {
				continue
			}
			notes, known := byMinor[version.Minor()]
			line := strings.Join(distinct(cluster.Map(notes, func(note releaseNote) string { return note.Say })), "; ")
			if !known {
				line = "kubehop has no notes on this minor"
			}
			found = append(found, finding{
				Hop: version, Message: version.Series() + ": " + line,
				Fix: fmt.Sprintf("Read https://git.k8s.io/kubernetes/CHANGELOG/CHANGELOG-%s.md", version.Series()),
			})
		}
		return found
	},
}
