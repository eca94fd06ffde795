package inventory

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// ansibleInventory is the hosts and groups of one or more Ansible files. Names match in any letter case.
type ansibleInventory struct {
	*reader
	groups      map[string]*ansibleGroup
	hostsByName map[string]*ansibleHost
	hosts       []*ansibleHost // in order of first mention
	memberships int
}

type ansibleGroup struct {
	place
	name     string
	defined  bool
	parents  []*ansibleGroup
	vars     layers
	depth    int // 0 until setDepth has run, and -1 meanwhile
	priority int
	meaning  groupMeaning
}

type ansibleHost struct {
	place
	name    string
	direct  []*ansibleGroup
	groups  []*ansibleGroup // with ancestors, the weakest first
	ownVars layers
	vars    layers // all that apply
}

// layers are maps of variables, the weakest first.
type layers []*value

func (l layers) lookup(name string) *value {
	for _, layer := range slices.Backward(l) {
		if v := layer.get(name); v != nil {
			return v
		}
	}
	return nil
}

func (a *ansibleInventory) group(at place, name string) *ansibleGroup {
	key := strings.ToLower(name)
	if a.groups[key] == nil {
		a.groups[key] = &ansibleGroup{place: at, name: name, meaning: meaningOf(name)}
	}
	return a.groups[key]
}

func (a *ansibleInventory) countMemberships(at place, memberships int) error {
	a.memberships += memberships
	if a.memberships > maxMemberships {
		return tooManyMemberships(at)
	}
	return nil
}

// addHosts puts the hosts of a pattern, such as node[1:3]:2222, into a group.
func (a *ansibleInventory) addHosts(at place, group *ansibleGroup, pattern string, vars *value) error {
	pattern, port, hasPort := cutPort(pattern)
	if pattern == "" || hasPort && port == "" {
		return at.fault("write NAME or NAME:PORT; in a YAML file, check the lines above", "a host has an empty name or port")
	}
	names, err := expandRanges(pattern)
	if err != nil {
		return at.fault("write a range as node[1:3], node[01:10:2] or node-[a:c]", "in %.60q, %v", pattern, err)
	}
	if err := a.countMemberships(at, len(names)); err != nil {
		return err
	}
	for _, name := range names {
		host := a.hostsByName[strings.ToLower(name)]
		if host == nil {
			if len(a.hosts) == maxHosts {
				return tooManyHosts(at)
			}
			host = &ansibleHost{place: at, name: name}
			a.hostsByName[strings.ToLower(name)] = host
			a.hosts = append(a.hosts, host)
			if hasPort {
				host.ownVars = layers{{shape: mapping, fields: []field{{at, "ansible_port", &value{place: at, shape: scalar, text: port}}}}}
			}
		}
		host.direct = append(host.direct, group)
		if vars.is(mapping) && len(vars.fields) > 0 {
			host.ownVars = append(host.ownVars, vars)
		}
	}
	return nil
}

// checkRedefinition reports a name that was given two addresses, as one machine then drops out unseen.
func (a *ansibleInventory) checkRedefinition(host *ansibleHost) error {
	last := host.ownVars.lookup("ansible_host")
	for _, vars := range host.ownVars {
		switch earlier := vars.get("ansible_host"); {
		case earlier == nil || earlier.word() == last.word():
		case earlier.file != last.file:
			return last.fault("pass only the file of the cluster to upgrade", "%s has another address at %s", host.name, earlier.place)
		default:
			a.warn(last.place, "%s is defined again: its address is %q, and %q of line %d is not used", host.name, last.word(), earlier.word(), earlier.line)
			return nil
		}
	}
	return nil
}

// setDepth sets a group's distance from "all", which decides whose variables win.
func (g *ansibleGroup) setDepth(level int) error {
	switch {
	case g.depth > 0:
		return nil
	case g.depth < 0:
		return g.fault("remove it from the children of its own descendants", "the group %.60q contains itself", g.name)
	}
	g.depth = -1
	depth := 1
	for _, parent := range g.parents {
		if level <= maxGroupDepth {
			if err := parent.setDepth(level + 1); err != nil {
				return err
			}
		}
		depth = max(depth, parent.depth+1)
	}
	if max(level, depth) > maxGroupDepth {
		return g.fault("flatten the groups", "groups are nested deeper than the limit of %d", maxGroupDepth)
	}
	g.depth, g.priority = depth, 1
	if priority, err := strconv.Atoi(g.vars.lookup("ansible_group_priority").word()); err == nil {
		g.priority = priority
	}
	return nil
}

// findGroups lists every group that a host belongs to, in Ansible's order of precedence.
func (a *ansibleInventory) findGroups(host *ansibleHost) error {
	seen := map[*ansibleGroup]bool{}
	for queue := slices.Clone(host.direct); len(queue) > 0; queue = queue[1:] {
		if group := queue[0]; !seen[group] {
			if err := a.countMemberships(host.place, len(group.parents)+len(group.vars)); err != nil {
				return err
			}
			seen[group] = true
			host.groups = append(host.groups, group)
			queue = append(queue, group.parents...)
		}
	}
	slices.SortFunc(host.groups, func(x, y *ansibleGroup) int {
		return cmp.Or(cmp.Compare(x.depth, y.depth), cmp.Compare(x.priority, y.priority), cmp.Compare(x.name, y.name))
	})
	return nil
}
