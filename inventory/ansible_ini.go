package inventory

import (
	"regexp"
	"strings"
)

var (
	iniSection = regexp.MustCompile(`^\[\s*([^:\]\s]+)(?::(\w+))?\s*\]\s*(?:[#;].*)?$`)
	// Ansible tries each value as a Python literal, so a comment may follow a quoted text or a number, and nothing else.
	iniLiteral = regexp.MustCompile(`^(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([\d.]+))\s*(?:#.*)?$`)
	iniEscape  = regexp.MustCompile(`\\([\\'"])`)
	iniName    = regexp.MustCompile(`^[\w.-]+$`)
)

func isINIComment(line string) bool { return line == "" || line[0] == '#' || line[0] == ';' }

func (a *ansibleInventory) readINI(file, text string) error {
	at := place{file: file}
	group, kind := a.group(at, "all"), "hosts"
	var sections []*value
	for line := range strings.Lines(text) {
		at.line++
		if line = strings.TrimSpace(line); isINIComment(line) {
			continue
		}
		var err error
		switch section := iniSection.FindStringSubmatch(line); {
		case section != nil: // [1:3].example.com and [2001:db8::1] are hosts, and do not match
			group, kind = a.group(at, section[1]), strings.ToLower(section[2])
			err = group.openSection(at, kind)
			if kind == "vars" {
				sections = append(sections, group.vars[len(group.vars)-1])
			}
		case kind == "vars":
			err = readINIVariable(at, group.vars[len(group.vars)-1], line)
		case kind == "children":
			err = a.readINIChild(at, group, line)
		default:
			err = a.readINIHost(at, group, line)
		}
		if err != nil {
			return err
		}
	}
	for _, vars := range sections {
		if err := vars.checkRepeats(); err != nil {
			return err
		}
	}
	return nil
}

func (g *ansibleGroup) openSection(at place, kind string) error {
	switch kind {
	case "vars":
		g.vars = append(g.vars, &value{place: at, shape: mapping})
	case "", "hosts", "children":
		g.defined = true
	default:
		return at.fault("write [GROUP], [GROUP:children] or [GROUP:vars]", "unknown kind of section %.60q", kind)
	}
	return nil
}

func readINIVariable(at place, vars *value, line string) error {
	name, text, found := strings.Cut(line, "=")
	if !found {
		return at.fault("write NAME=VALUE, or start a new section above this line", "a line of a :vars section has no =")
	}
	vars.set(at, strings.TrimSpace(name), iniValue(at, strings.TrimSpace(text)))
	return nil
}

func iniValue(at place, text string) *value {
	if strings.ContainsAny(text, `"'#`) {
		if literal := iniLiteral.FindStringSubmatch(text); literal != nil {
			text = iniEscape.ReplaceAllString(literal[1]+literal[2]+literal[3], "$1")
		}
	}
	return &value{place: at, shape: scalar, text: text}
}

func (a *ansibleInventory) readINIChild(at place, parent *ansibleGroup, line string) error {
	name, _, _ := strings.Cut(line, "#")
	if name = strings.TrimSpace(name); strings.ContainsAny(name, " \t:]=") {
		return at.fault("write one group name a line; hosts belong under a plain [GROUP]", "a line of a :children section is not a group name")
	}
	return a.addChild(at, parent, a.group(at, name))
}

func (a *ansibleInventory) readINIHost(at place, group *ansibleGroup, line string) error {
	words, cutShort, err := splitWords(line, true)
	if err != nil {
		return at.fault("close the quote", "%v", err)
	}
	if line[0] == '[' && !strings.Contains(words[0], ":") {
		return at.fault("write [GROUP] on a line of its own, with no spaces in the name", "not a valid section header")
	}
	if name, _, found := strings.Cut(words[0], "="); found {
		return at.fault("put it after a host's name, or under [GROUP:vars]", "the variable %.60q stands where a host's name belongs", name)
	}
	if cutShort {
		a.warn(at, "a # within a word starts a comment, and the rest of the line is lost; put quotes around the value")
	}
	vars := &value{place: at, shape: mapping}
	for i, word := range words[1:] {
		if word != "" && word[0] == ';' {
			break
		}
		if i > 0 && strings.Contains(words[i], "=<") && !strings.Contains(word, "=") {
			return at.fault("write the real value", "the value of %s is a <placeholder>", vars.fields[i-1].name)
		}
		name, text, found := strings.Cut(word, "=")
		if !found || !iniName.MatchString(name) {
			return at.fault("write a host as NAME KEY=VALUE ..., with no spaces around = and quotes around values with spaces",
				"word %d of this Ansible host line is not KEY=VALUE", i+2)
		}
		// The line's own comment is gone, so a # that remains belongs to the value.
		if text != "" && (text[0] == '"' || text[0] == '\'') {
			vars.set(at, name, iniValue(at, text))
		} else {
			vars.set(at, name, &value{place: at, shape: scalar, text: text})
		}
	}
	if err := vars.checkRepeats(); err != nil {
		return err
	}
	return a.addHosts(at, group, words[0], vars)
}
