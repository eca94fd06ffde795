package inventory

import (
	"slices"
	"strings"
)

func isAnsibleYAML(document *value) bool {
	return document.get("kind").word() == "" && slices.ContainsFunc(document.fields, func(group field) bool {
		return group.value.get("hosts") != nil || group.value.get("children") != nil || group.value.get("vars").is(mapping)
	})
}

// readYAML also reads what `ansible-inventory --list` prints, which has lists for maps and variables under _meta.
func (a *ansibleInventory) readYAML(document *value) error {
	for _, group := range document.fields {
		if group.name != "_meta" {
			if err := a.readYAMLGroup(a.group(group.place, group.name), group.value); err != nil {
				return err
			}
		}
	}
	hosts, err := document.get("_meta", "hostvars").entries("_meta.hostvars")
	if err != nil {
		return err
	}
	for _, host := range hosts {
		if err := a.addHosts(host.place, a.groups["all"], host.name, host.value); err != nil {
			return err
		}
	}
	return nil
}

func (a *ansibleInventory) readYAMLGroup(group *ansibleGroup, body *value) error {
	group.defined = true
	if body.is(list) {
		return a.readYAMLHosts(group, body)
	}
	sections, err := body.entries("the group " + group.name)
	if err != nil {
		return err
	}
	for _, section := range sections {
		switch strings.ToLower(section.name) {
		case "hosts":
			err = a.readYAMLHosts(group, section.value)
		case "children":
			err = a.readYAMLChildren(group, section.value)
		case "vars":
			_, err = section.value.entries("vars")
			group.vars = append(group.vars, section.value)
		default:
			a.warn(section.place, "%.60q is skipped: a group has only hosts, children and vars; check the indentation", section.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *ansibleInventory) readYAMLHosts(group *ansibleGroup, hosts *value) error {
	for _, host := range members(hosts) {
		if _, err := host.value.entries("what follows the host " + host.name); err != nil {
			return err
		}
		if strings.ContainsAny(host.name, " =") {
			return host.fault("end each host's name with a colon, and indent its variables below it", "not a host name")
		}
		if err := a.addHosts(host.place, group, host.name, host.value); err != nil {
			return err
		}
	}
	return nil
}

func (a *ansibleInventory) readYAMLChildren(parent *ansibleGroup, children *value) error {
	for _, entry := range members(children) {
		child := a.group(entry.place, entry.name)
		if err := a.addChild(entry.place, parent, child); err != nil {
			return err
		}
		if err := a.readYAMLGroup(child, entry.value); err != nil {
			return err
		}
	}
	return nil
}

// members returns the hosts or children of a group, whether written as a map, a list or one name.
func members(v *value) []field {
	switch {
	case !v.given():
		return nil
	case v.shape == scalar:
		return []field{{place: v.place, name: v.word()}}
	}
	all := slices.Clone(v.fields)
	for _, item := range v.items {
		all = append(all, members(item)...)
	}
	return all
}
