package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// varsDirectory is a group_vars or host_vars directory: its entries by the lower-case name that they apply to.
type varsDirectory map[string][]string

// varsExtensions are in Ansible's order of preference.
var varsExtensions = []string{".yml", ".yaml", ".json"}

func isVarsExtension(extension string) bool {
	return slices.Contains(varsExtensions, strings.ToLower(extension))
}

func listVars(dir string) (varsDirectory, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fileFault(dir, err)
	}
	found := varsDirectory{}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if extension := filepath.Ext(name); isVarsExtension(extension) {
			name = strings.TrimSuffix(name, extension)
		}
		found[name] = append(found[name], filepath.Join(dir, entry.Name()))
	}
	return found, nil
}

// readVars reads the entry of a group or host. Like Ansible, it takes only the first of all, all.yml, all.yaml and all.json.
func (r *reader) readVars(dir varsDirectory, name string) (layers, error) {
	paths := dir[strings.ToLower(name)]
	if len(paths) == 0 {
		return nil, nil
	}
	rank := func(path string) int { return slices.Index(varsExtensions, filepath.Ext(path)) }
	slices.SortStableFunc(paths, func(x, y string) int { return rank(x) - rank(y) })
	for _, path := range paths[1:] {
		r.warn(place{file: path}, "not read, as in Ansible, because %s comes first", paths[0])
	}
	return r.readVarsPath(paths[0], 0)
}

func (r *reader) readVarsPath(path string, depth int) (layers, error) {
	const maxDepth, entryCost = 8, 1024
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileFault(path, err)
	}
	// Symbolic links can make a directory endless.
	r.bytesLeft -= entryCost
	if depth > maxDepth || r.bytesLeft < 0 {
		return nil, place{file: path}.fault("look for a loop of symbolic links", "too many files of variables, or more than %d levels of them", maxDepth)
	}
	if info.Mode().IsRegular() {
		return r.readVarsFile(path)
	}
	if !info.IsDir() {
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fileFault(path, err)
	}
	var all layers
	for _, entry := range entries {
		name := entry.Name()
		if extension := filepath.Ext(name); name[0] == '.' || strings.HasSuffix(name, "~") || extension != "" && !isVarsExtension(extension) {
			continue
		}
		vars, err := r.readVarsPath(filepath.Join(path, name), depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, vars...)
	}
	return all, nil
}

func (r *reader) readVarsFile(path string) (layers, error) {
	text, err := r.readFile(path)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(text, vaultHeader) {
		r.warn(place{file: path}, "encrypted with Ansible Vault and not read; a password that is needed will be asked for")
		return nil, nil
	}
	documents, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if _, err := document.entries("a file of variables"); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// gatherVars stacks each host's variables in Ansible's order: the inventory's group variables, then group_vars,
// then the inventory's host variables, then host_vars.
func (a *ansibleInventory) gatherVars(dir string) error {
	groupFiles, err := listVars(filepath.Join(dir, "group_vars"))
	if err != nil {
		return err
	}
	hostFiles, err := listVars(filepath.Join(dir, "host_vars"))
	if err != nil {
		return err
	}
	fileVars := map[*ansibleGroup]layers{}
	for _, host := range a.hosts {
		if err := a.findGroups(host); err != nil {
			return err
		}
		var fromFiles layers
		for _, group := range host.groups {
			if _, read := fileVars[group]; !read {
				if fileVars[group], err = a.readVars(groupFiles, group.name); err != nil {
					return err
				}
			}
			host.vars = append(host.vars, group.vars...)
			fromFiles = append(fromFiles, fileVars[group]...)
		}
		hostVars, err := a.readVars(hostFiles, host.name)
		if err != nil {
			return err
		}
		host.vars = slices.Concat(host.vars, fromFiles, host.ownVars, hostVars)
	}
	return nil
}
