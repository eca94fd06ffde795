package preflight

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
)

var updatePage = flag.Bool("update-findings", false, "rewrite docs/findings.md")

const pageHead = "# Findings\n\n" +
	"<!-- Generated from the checks: go test ./internal/preflight -run FindingsPage -update-findings -->\n\n" +
	"`kubehop plan` runs every check for the whole path, and `kubehop upgrade` runs them again before each hop.\n" +
	"With nothing to upgrade, only the health checks run, and none blocks.\n\n" +
	"| Severity | Meaning |\n|---|---|\n" +
	"| blocker | The run does not start, and `plan` exits 3. One that appears later stops the run before the hop that it concerns. |\n" +
	"| warning | Something may go wrong, or will be away for a while. The run goes on. |\n" +
	"| info | Good to know. |\n\n" +
	"| Flag | Effect |\n|---|---|\n" +
	"| `--ignore ID` | Accepts a finding. The choice is recorded with the run. |\n" +
	"| `--ignore ID:OBJECT` | Accepts it for one of the objects or nodes that it names. |\n" +
	"| `--fix ID` | Repairs it, where a repair is listed below. |\n\n" +
	"In the wizard, `F` takes every repair that loses nothing.\n"

func (c check) documentedSeverities() []cluster.Severity {
	if c.severities == nil {
		return []cluster.Severity{c.severity}
	}
	return c.severities
}

func findingsPage() string {
	var page strings.Builder
	page.WriteString(pageHead)
	page.WriteString("\n## Repairs\n\n`--fix` takes these IDs. [Repairs](repairs.md) says how your files are edited.\n\n")
	for _, group := range groups() {
		var links []string
		for _, c := range group.checks {
			if c.repair != "" {
				links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", c.id))
			}
		}
		if len(links) > 0 {
			fmt.Fprintf(&page, "- %s: %s\n", group.title, strings.Join(links, ", "))
		}
	}
	for _, group := range groups() {
		fmt.Fprintf(&page, "\n## %s\n", group.title)
		for _, c := range group.checks {
			severities := cluster.Map(c.documentedSeverities(), func(s cluster.Severity) string { return string(s) })
			fmt.Fprintf(&page, "\n### `%s`\n\n**%s** (%s). %s\n", c.id, c.title, english.WordSeries(severities, "or"), c.about)
			if c.repair != "" {
				fmt.Fprintf(&page, "\nRepair with `--fix %s`: %s\n", c.id, c.repair+" **Loses:** "+c.loses)
			}
		}
	}
	return page.String()
}

func TestFindingsPageIsCurrent(t *testing.T) {
	const path = "../../docs/findings.md"
	if *updatePage {
		if err := os.WriteFile(path, []byte(findingsPage()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != findingsPage() {
		t.Errorf("docs/findings.md is stale (%v): run go test ./internal/preflight -run FindingsPage -update-findings", err)
	}
}

func TestEveryCheckIsDocumentedUnderItsOwnID(t *testing.T) {
	seen, plain := map[string]bool{}, regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	for _, group := range groups() {
		for _, c := range group.checks {
			if seen[c.id] || !plain.MatchString(c.id) || c.title == "" || c.about == "" || c.severity == "" {
				t.Errorf("%q is repeated, badly named or undocumented", c.id)
			}
			seen[c.id] = true
		}
	}
}
