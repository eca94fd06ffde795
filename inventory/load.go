package inventory

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

// Load reads an inventory file, or a directory of them, and detects the format by content.
// It runs nothing and connects to nothing. Errors name the file, the line and the fix.
func Load(path string) (*Inventory, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileFault(path, err)
	}
	r := newReader()
	if info.IsDir() {
		return r.loadDirectory(path)
	}
	text, err := r.readFile(path)
	if err != nil {
		return nil, err
	}
	return r.loadText(path, text)
}

func (r *reader) loadText(path, text string) (*Inventory, error) {
	file, err := detect(path, text)
	if err != nil {
		return nil, err
	}
	return r.load(path, []*source{file})
}

// load reads one file of any format, or several of Ansible's.
func (r *reader) load(path string, files []*source) (*Inventory, error) {
	var err error
	if file := files[0]; file.format != nil {
		err = file.format.read(r, file.document)
	} else {
		err = r.readAnsible(files)
	}
	if err != nil {
		return nil, err
	}
	return r.finish(path)
}

type source struct {
	path, text string
	document   *value  // nil for INI
	format     *format // nil for Ansible
}

var yamlStart = regexp.MustCompile(`^(?:---|%YAML|\{|- |\[\s*(?:$|[{"])|[^\s=\[][^\s=]*\s*:(?:\s|$))`)

const supportedFormats = "pass a KubeKey, furyctl OnPremises, KubeOne, Ansible or kubehop inventory, or write one with `kubehop init [USER@]HOST`"

func detect(path, text string) (*source, error) {
	file := place{file: path}
	switch {
	case strings.HasPrefix(text, "#!"):
		return nil, dynamicInventory(file, "a program")
	case strings.HasPrefix(text, vaultHeader):
		return nil, file.fault("pass it decrypted: -i <(ansible-vault view FILE)", "the whole file is encrypted with Ansible Vault")
	case strings.Contains(text, "\x00"):
		return nil, file.fault("check the path, or save the file as UTF-8", "not a text file")
	}
	if leftover := textfile.FindLeftover(text); leftover != nil {
		return nil, place{path, leftover.Line}.fault(leftover.Fix, "%s", leftover.What)
	}
	if !yamlStart.MatchString(firstStatement(text)) {
		return &source{path: path, text: text}, nil
	}
	documents, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	return pickDocument(path, text, documents)
}

func firstStatement(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !isINIComment(line) {
			return line
		}
	}
	return ""
}

func pickDocument(path, text string, documents []*value) (*source, error) {
	var found *source
	for _, document := range documents {
		candidate := &source{path: path, text: text, document: document}
		if i := slices.IndexFunc(formats, func(f format) bool { return f.matches(document) }); i >= 0 {
			candidate.format = &formats[i]
		} else if !isAnsibleYAML(document) {
			continue
		}
		if found != nil {
			return nil, document.fault("keep one cluster in each file", "a second inventory follows the one at line %d", found.document.line)
		}
		found = candidate
	}
	if found != nil {
		return found, nil
	}
	for _, document := range documents {
		if plugin := document.get("plugin"); plugin.given() {
			return nil, dynamicInventory(plugin.place, "the settings of an inventory plugin")
		}
		if kind := document.get("kind"); kind.word() != "" {
			return nil, kind.fault(supportedFormats, "kind %.60q with apiVersion %.60q is not a known inventory",
				kind.word(), document.get("apiVersion").word())
		}
	}
	return nil, place{file: path}.fault(supportedFormats, "not an inventory: no known kind, and no Ansible group with hosts or children")
}

var errDynamic = errors.New("a dynamic inventory")

func dynamicInventory(at place, what string) *cluster.Problem {
	save := "ansible-inventory --list --export -i " + shellescape.Quote(at.file) + " > hosts.json"
	problem := at.fault("save its hosts with `"+save+"` and pass that file", "this is %s, and kubehop never runs an inventory", what)
	problem.Err = errDynamic
	return problem
}
