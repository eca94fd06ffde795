package sim

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/schedule"
	"github.com/kubehop/kubehop/internal/sim/graph"
)

// The stored file holds the cluster's fields by their names in Go. A new field is stored without more ado, and is zero in an
// older file. Renaming or removing one needs a new version.
const (
	formatName    = "kubehop-simulation"
	formatVersion = 1
)

// Demo is what is stored beside the cluster.
type Demo struct {
	Scenario string         `json:"scenario"`
	Target   cluster.Target `json:"target"`
	Instant  bool           `json:"instant,omitempty"`
}

type storedFile struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"` // of the text of Content
	Content json.RawMessage `json:"content"`
}

type storedContent struct {
	Demo    Demo            `json:"demo"`
	Cluster json.RawMessage `json:"cluster"`
}

// encode returns the file's text. It holds the cluster as it will be once all that is under way has ended, as jobs, boots and
// pods go on in a real cluster when kubehop is killed. So the timeline, which holds functions, need not be stored.
func (c *Cluster) encode(demo Demo) ([]byte, error) {
	if c.underWay() {
		timeline, putBack := slices.Clone(c.timeline), graph.Remember(c)
		defer func() {
			putBack()
			c.timeline = timeline
		}()
		for c.underWay() {
			c.applyNext()
		}
	}
	objects, err := graph.Encode(c)
	about, aboutErr := json.Marshal(demo)
	content := fmt.Appendf(nil, `{"demo":%s,"cluster":%s}`, about, objects)
	const layout = `{"format":%q,"version":%d,"sha256":"%x","content":%s}` + "\n"
	return fmt.Appendf(nil, layout, formatName, formatVersion, sha256.Sum256(content), content), errors.Join(err, aboutErr)
}

func (c *Cluster) underWay() bool {
	return slices.ContainsFunc(c.timeline, func(next change) bool { return !next.expiry })
}

// decode returns the stored cluster, with its scenario as that was moved. Its clock must be set with SetSpeed.
func decode(text []byte) (Scenario, Demo, *Client, error) {
	content, err := openFile(text)
	if err != nil {
		return Scenario{}, Demo{}, nil, err
	}
	scenario, known := ScenarioNamed(content.Demo.Scenario)
	if !known {
		return Scenario{}, Demo{}, nil, fmt.Errorf("this kubehop has no scenario %q", content.Demo.Scenario)
	}
	// Only the scenario has the functions that play its faults. The file then replaces all its data.
	c, client := scenario.Build(Spec{ControlPlanes: 1, Workers: 1, Clock: &InstantClock{}})
	if err := graph.Decode(content.Cluster, c); err != nil {
		return Scenario{}, Demo{}, nil, err
	}
	c.rebuild()
	scenario.Version, scenario.Target = c.spec.Version.String(), content.Demo.Target
	return scenario, content.Demo, client, nil
}

func openFile(text []byte) (content storedContent, err error) {
	var file storedFile
	switch err := json.Unmarshal(text, &file); {
	case err != nil:
		return content, fmt.Errorf("it is damaged: %w", err)
	case file.Format != formatName:
		return content, errors.New("it is not a simulated cluster")
	case file.Version != formatVersion:
		return content, fmt.Errorf("it has format %d, and this kubehop reads format %d", file.Version, formatVersion)
	case file.SHA256 != fmt.Sprintf("%x", sha256.Sum256(file.Content)):
		return content, errors.New("it is damaged: its checksum is wrong")
	}
	return content, json.Unmarshal(file.Content, &content)
}

// rebuild gives a decoded cluster what is not stored.
func (c *Cluster) rebuild() {
	c.timeline = nil
	c.now = c.now.Add(saveEvery) // the journal may have gone on for so long
	ends := map[int64]bool{}
	for _, n := range c.nodes {
		ends[n.certificates.kubelet.end.Unix()] = true
		for _, part := range n.components {
			ends[part.held.end.Unix()] = true
		}
	}
	for end := range ends {
		if at := time.Unix(end, 0); at.After(c.now.Add(-saveEvery - time.Second)) {
			c.insert(change{at: at.Add(time.Second), apply: c.rejectExpired, expiry: true})
		}
	}
	for _, a := range c.installed {
		a.project = schedule.Project(nil, a.Name)
		for _, r := range a.releases {
			if i := slices.IndexFunc(a.project.Charts, func(chart cluster.AddonChart) bool { return chart.Name == r.Chart }); i >= 0 {
				r.chart = a.project.Charts[i]
			}
		}
	}
}
