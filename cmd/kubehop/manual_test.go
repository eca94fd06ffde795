package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// manualPage is what the tests need of one Markdown file.
type manualPage struct {
	anchors []string
	links   []string
	scripts []string // the blocks that are marked as sh
}

// repositoryFiles returns the text of the files with one of these endings, by their path from the repository's root.
func repositoryFiles(t *testing.T, endings ...string) map[string][]byte {
	t.Helper()
	repository, files := os.DirFS("../.."), map[string][]byte{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "dist", "extras"}, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(endings, path.Ext(name)):
			files[name], err = fs.ReadFile(repository, name)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files that end in %q: %v", len(files), endings, err)
	}
	return files
}

func readManual(t *testing.T) map[string]manualPage {
	t.Helper()
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	pages := map[string]manualPage{}
	for name, source := range repositoryFiles(t, ".md") {
		var page manualPage
		err := ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				page.add(node, source)
			}
			return ast.WalkContinue, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		pages[name] = page
	}
	return pages
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func (p *manualPage) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.Heading: // as GitHub names it
		words := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
	case *ast.FencedCodeBlock:
		if string(node.Language(source)) == "sh" {
			p.scripts = append(p.scripts, string(node.Lines().Value(source)))
		}
	}
}

func TestManualLinksResolve(t *testing.T) {
	pages := readManual(t)
	for name, page := range pages {
		for _, link := range page.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(path.Join("../..", target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if anchor != "" && !slices.Contains(pages[target].anchors, anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, target)
			}
		}
	}
	for name := range pages {
		if path.Dir(name) == "docs" && !slices.Contains(pages["README.md"].links, name) {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}

// Errors and comments send their readers to pages too.
func TestManualHasThePagesThatTheSourceNames(t *testing.T) {
	pages, mention := readManual(t), regexp.MustCompile(`[ "](docs/[a-z-]+\.md)`)
	for name, source := range repositoryFiles(t, ".go", ".sh", ".yaml", ".tmpl") {
		for _, match := range mention.FindAllSubmatch(source, -1) {
			if _, exists := pages[string(match[1])]; !exists {
				t.Errorf("%s names %s, which does not exist", name, match[1])
			}
		}
	}
}

// kubehopCalls returns the arguments of each call of kubehop in a script.
func kubehopCalls(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		// What comes before it is a command such as `go run`.
		start := slices.IndexFunc(call.Args, func(word *syntax.Word) bool { return word.Lit() == "kubehop" || word.Lit() == "./cmd/kubehop" })
		if start < 0 || start > 0 && call.Args[start-1].Lit() != "run" {
			continue
		}
		arguments, err := expand.Fields(nil, call.Args[start+1:]...)
		if err != nil {
			return nil, err
		}
		calls = append(calls, arguments)
	}
	return calls, nil
}

// checkCommandLine reads the arguments as kubehop does, and runs nothing.
func checkCommandLine(arguments []string) error {
	root, _ := newRootCommand()
	command, rest, err := root.Find(arguments)
	if err != nil {
		return err
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	if err := command.ValidateArgs(command.Flags().Args()); err != nil {
		return err
	}
	if err := command.ValidateRequiredFlags(); err != nil {
		return err
	}
	return command.ValidateFlagGroups()
}

func TestManualCommandLinesParse(t *testing.T) {
	scripts := map[string][]string{}
	for name, page := range readManual(t) {
		scripts[name] = page.scripts
	}
	root, _ := newRootCommand()
	for _, command := range commandsBelow(root) {
		scripts[fmt.Sprintf("the help of %s", command.CommandPath())] = []string{command.Example}
	}
	checked := 0
	for name := range scripts {
		calls, err := kubehopCalls(strings.Join(scripts[name], "\n"))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for _, arguments := range calls {
			checked++
			if err := checkCommandLine(arguments); err != nil {
				t.Errorf("%s: kubehop %s: %v", name, strings.Join(arguments, " "), err)
			}
		}
	}
	if checked == 0 {
		t.Error("no command line was found")
	}
	for _, wrong := range []string{"uplift", "plan --whole-stak", "certs renwe", "backups prune --older-than soon"} {
		if checkCommandLine(strings.Fields(wrong)) == nil {
			t.Errorf("kubehop %s passes as a command line", wrong)
		}
	}
}
