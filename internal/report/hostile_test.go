package report

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
)

func hostileTexts() []string {
	return []string{
		`<script>alert(1)</script>`, `"><img src=x onerror=alert(1)>`, `</title></svg></style><a href="x">`, `<!-- hidden`, `&lt;b&gt; &#60;`,
		`a | b`, `a \| b \\| c \`, "`code` ``", "x\n```\n# out\n~~~", "x\n\n# heading\n===\n| a |\n|---|", "``@a`",
		"[link](javascript:alert(1)) ![i](//example.com/i)",
		"[ref]: /url", "<https://example.com>", "see https://example.com/a_b or www.example.com, a@example.com", "@everyone #12", "**bold** _it_ ~~no~~ $x$",
		"- item", "+ item", "1. item", "2) item", "> quote", "---", "# h #", "a\n    indented", "{{.Title}}",
	}
}

// shape returns a page's elements with the names of their attributes, and its text.
func shape(t *testing.T, page string) (elements []string, text string) {
	root, err := html.Parse(strings.NewReader(page))
	must(t, err)
	for node := range root.Descendants() {
		switch {
		case node.Type == html.TextNode:
			text += node.Data
		case node.Data == "br":
			text += "\n"
		case node.Data != "code":
			element := node.Data
			for _, attribute := range node.Attr {
				if attribute.Key != "class" {
					element += " " + attribute.Key
				}
			}
			elements = append(elements, element)
		}
	}
	return elements, text
}

// rendered lets raw HTML through, as the worst renderer would.
func rendered(t *testing.T, markdown string) string {
	var page bytes.Buffer
	must(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe())).Convert([]byte(markdown), &page))
	return page.String()
}

// saying returns a report in which everything that a node or a file can name is this text.
func saying(text string) *Report {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	run := cluster.Run{
		ID: "r", ClusterName: text, Endpoint: text, Inventory: text, Operator: text, Started: now, Updated: now, Confirmed: true,
		Route: []cluster.Hop{{Release: cluster.Release{Kubernetes: cluster.VersionOf("1.33.4"), Distribution: text}}},
	}
	finding := cluster.Finding{ID: "f", Severity: cluster.Blocker, Accepted: true, Nodes: []string{text}, Objects: []string{text},
		Message: text, Detail: text, Fix: text}
	records := []journal.Record{{Type: journal.RunStarted, Run: &run}}
	for _, kind := range []journal.Type{journal.Confirmed, journal.StepStarted, journal.Evicting, journal.Ended, journal.StepFailed,
		journal.Skipped, journal.RunEnded} {
		records = append(records, journal.Record{Type: kind, Node: text, Message: text, Operator: text, Exit: new(1), Findings: []cluster.Finding{finding}})
	}
	for i := range records {
		records[i].Time = now
	}
	return New(journal.History{Run: run, Records: records})
}

func TestTextFromNodesStaysText(t *testing.T) {
	tame := render(t, saying("tame"))
	wantPage, _ := shape(t, tame["html"])
	wantMarkdown, _ := shape(t, rendered(t, tame["md"]))
	for _, text := range hostileTexts() {
		got := render(t, saying(text))
		if elements, shown := shape(t, got["html"]); !slices.Equal(elements, wantPage) || !strings.Contains(shown, text) {
			t.Errorf("%q changed the page", text)
		}
		if elements, shown := shape(t, rendered(t, got["md"])); !slices.Equal(elements, wantMarkdown) || !strings.Contains(shown, text) {
			t.Errorf("%q changed the Markdown:\n%s", text, got["md"])
		}
	}
}

func TestAnyMixOfMarkupRendersAsItself(t *testing.T) {
	pieces := append(strings.Fields("` `` \\ | * _ ~ [ ] ( ) < > & # ! - + = . : 1 a @ www. http:// $"), " ", "\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text string
		for range 1 + random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		text = strings.TrimSpace(cluster.MaskLogins(text))
		if text == "" {
			continue
		}
		document := present.NewDocument("T")
		document.Text(text)
		document.Table("H").Add(text)
		var markdown bytes.Buffer
		must(t, document.WriteMarkdown(&markdown))
		elements, shown := shape(t, rendered(t, markdown.String()))
		if strings.Join(elements, " ") != "html head body h1 p table thead tr th tbody tr td" || strings.Count(shown, text) < 2 {
			t.Fatalf("%q became %q:\n%s", text, elements, rendered(t, markdown.String()))
		}
	}
}

func TestNoFormatCarriesAPasswordOrATerminalCode(t *testing.T) {
	r := saying("tame")
	history := journal.History{Run: cluster.Run{Route: []cluster.Hop{{}}}}
	const text = "\x1b]0;title\x07 from https://me:s3@cret@mirror.example.com/deb"
	history.Records = []journal.Record{
		{Type: journal.RunStarted, Run: &history.Run},
		{Type: journal.Confirmed, Findings: []cluster.Finding{{Severity: cluster.Warning, Message: text, Detail: text, Fix: text, Objects: []string{text}}}},
		{Type: journal.Ended, Message: text}, {Type: journal.StepFailed, Message: text}, {Type: journal.RunEnded, Exit: new(1), Message: text},
	}
	for format, content := range render(t, New(history)) {
		if strings.Contains(content, "cret") || strings.ContainsAny(content, "\x1b\x07") || !strings.Contains(content, "mirror.example.com") {
			t.Errorf("%s:\n%s", format, content)
		}
	}
	if page := render(t, r)["html"]; !strings.Contains(page, "default-src 'none'") ||
		regexp.MustCompile(`(?i)<script|<link|src=|href=|url\(|@import|ZgotmplZ`).MatchString(page) {
		t.Error("the page is not self-contained")
	}
}
