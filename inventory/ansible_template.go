package inventory

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Only templates that merely name a value are followed. Anything that Jinja would have to compute stays unknown.
var (
	variableReference = regexp.MustCompile(`^\w+$`)
	envReference      = regexp.MustCompile(`^lookup\(\s*['"](?:ansible\.builtin\.)?env['"]\s*,\s*['"](\w+)['"]\s*\)$`)
	hostReference     = regexp.MustCompile(`^hostvars(?:\[['"]([^'"]+)['"]\]|\.(\w+))(?:\[['"](\w+)['"]\]|\.(\w+))$`)
)

// setting returns the first of several spellings that a host has, with its references filled in.
func (a *ansibleInventory) setting(host *ansibleHost, spellings ...string) *value {
	const maxReferences = 50
	for _, name := range spellings {
		if v := host.vars.lookup(name); !v.absent() {
			return (&expansion{inventory: a, name: name, left: maxReferences}).expand(host, v)
		}
	}
	return nil
}

// expansion fills in one setting. Its budget ends references that loop or multiply.
type expansion struct {
	inventory *ansibleInventory
	name      string
	left      int
}

func (e *expansion) expand(host *ansibleHost, v *value) *value {
	// ansible-inventory prints tagged values as maps.
	if v.get("__ansible_vault") != nil {
		return vaultValue(v.place)
	}
	if unsafe := v.get("__ansible_unsafe"); unsafe != nil {
		return unsafe
	}
	if !v.is(scalar) || v.literal || len(v.text) > maxValueBytes || !strings.Contains(v.text, "{{") && !strings.Contains(v.text, "{%") {
		return v
	}
	unknown := func() *value {
		return v.unknown("write the value itself"+flagFor(e.name), "%s is a template whose value only Ansible can work out", e.name)
	}
	if strings.Contains(v.text, "{%") {
		return unknown()
	}
	var text strings.Builder
	for rest := v.text; rest != ""; {
		before, template, opened := strings.Cut(rest, "{{")
		text.WriteString(before)
		if !opened {
			break
		}
		reference, after, closed := strings.Cut(template, "}}")
		e.left--
		if !closed || e.left < 0 {
			return unknown()
		}
		part := e.follow(host, v, strings.TrimSpace(reference))
		if !part.is(scalar) || part.unreadable != nil || text.Len()+len(part.text) > maxValueBytes {
			return unknown()
		}
		text.WriteString(part.text)
		rest = after
	}
	return v.withText(text.String())
}

func (e *expansion) follow(host *ansibleHost, from *value, reference string) *value {
	if match := envReference.FindStringSubmatch(reference); match != nil {
		return firstGiven(from.withText(os.Getenv(match[1])))
	}
	if match := hostReference.FindStringSubmatch(reference); match != nil {
		host, reference = e.inventory.hostsByName[strings.ToLower(match[1]+match[2])], match[3]+match[4]
	}
	if host == nil || !variableReference.MatchString(reference) {
		return nil
	}
	switch reference {
	case "inventory_hostname":
		return from.withText(host.name)
	case "inventory_hostname_short":
		short, _, _ := strings.Cut(host.name, ".")
		return from.withText(short)
	case "inventory_dir":
		return from.withText(absolutePath(filepath.Dir(host.file)))
	}
	return e.expand(host, host.vars.lookup(reference))
}

func flagFor(variable string) string {
	switch {
	case strings.HasSuffix(variable, "_user"):
		return ", or pass --user"
	case strings.Contains(variable, "private_key"):
		return ", or pass --identity"
	case strings.HasSuffix(variable, "_args"):
		return ", or pass --jump"
	}
	return ""
}
