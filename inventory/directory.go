package inventory

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var (
	// Backups, samples, source code and prose that lie about beside inventories.
	ignoredFile = regexp.MustCompile(`(?i)^\.|~$|^(?:makefile|dockerfile|vagrantfile|license|readme)$|` +
		`\.(?:bak|backup|old|orig|swp|retry|rpm\w*|dist|example|sample|j2|tpl|tmpl|cfg|conf|toml|md|rst|log|` +
		`py[co]|go|tf\w*|pem|pub|key|crt|gz|tgz|zip|tar|iso|img|png|jpe?g|pdf)$`)
	scriptFile       = regexp.MustCompile(`(?i)\.(?:py|sh)$`)
	ignoredDirectory = regexp.MustCompile(`^\.|^(?:group_vars|host_vars|roles|node_modules|vendor|testdata|venv|sample)$`)
	ansibleINISign   = regexp.MustCompile(`(?m)^\s*\[[^\s\]]+\]|\bansible_\w+=`)
	ansibleYAMLSign  = regexp.MustCompile(`(?im)^(?:[\w.-]+:|\{)\s*$(?s:.*)^\s+"?(?:hosts|children)"?\s*:`)
	ownOrJSONSign    = regexp.MustCompile(`(?im)^apiVersion:\W*kubehop/|\A\s*\{.*"(?:hosts|children)"\s*:`)
)

// loadDirectory merges the Ansible files of a directory, or reads its one inventory of another format.
// Unlike Ansible it does not descend: inventory/ usually holds one directory for each cluster.
func (r *reader) loadDirectory(dir string) (*Inventory, error) {
	paths, subdirectories, err := listDirectory(dir)
	if err != nil {
		return nil, err
	}
	var files []*source
	var names []string
	for _, path := range paths {
		file, err := r.readCandidate(path)
		if err != nil {
			return nil, err
		}
		if file != nil {
			files = append(files, file)
			names = append(names, path)
		}
	}
	var below []string
	for _, found := range search(subdirectories, 0) {
		below = append(below, found.Path)
	}
	at := place{file: dir}
	switch {
	case len(files) == 0 && len(below) > 0:
		return nil, at.fault("pass one of "+cluster.List(below), "the directory holds no inventory of its own")
	case len(files) == 0:
		return nil, at.fault(supportedFormats, "the directory holds no inventory%s", strings.Join(append([]string{""}, r.Warnings...), "\n  "))
	case len(files) > 1 && slices.ContainsFunc(files, func(file *source) bool { return file.format != nil }):
		return nil, at.fault("pass one of "+cluster.List(names), "the directory holds several inventories, and only Ansible's can be merged")
	case len(below) > 0:
		r.warn(at, "inventories in subdirectories are not read: %s", cluster.List(below))
	}
	return r.load(dir, files)
}

// readCandidate returns nil for a file that is not an inventory. A broken inventory is an error, or hosts would go missing.
func (r *reader) readCandidate(path string) (*source, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		r.warn(place{file: path}, "skipped: larger than the limit of %d bytes", maxFileBytes)
		return nil, nil
	}
	skipDynamic := func(problem *cluster.Problem) (*source, error) {
		r.warn(place{file: path}, "skipped: %s; %s", problem.What, problem.Fix)
		return nil, nil
	}
	if scriptFile.MatchString(path) {
		return skipDynamic(dynamicInventory(place{file: path}, "a program"))
	}
	text, err := r.readFile(path)
	if err != nil {
		return nil, err
	}
	file, err := detect(path, text)
	switch problem, _ := errors.AsType[*cluster.Problem](err); {
	case errors.Is(err, errDynamic):
		return skipDynamic(problem)
	case err == nil && (file.document != nil || ansibleINISign.MatchString(text)):
		return file, nil
	case err != nil && (ansibleYAMLSign.MatchString(text) || ownOrJSONSign.MatchString(text)):
		return nil, err
	}
	r.warn(place{file: path}, "skipped: not a static inventory; pass the file itself to see why")
	return nil, nil
}

// listDirectory returns, in name order, the regular files that could be inventories and the directories that could hold some.
func listDirectory(dir string) (files, directories []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, fileFault(dir, err)
	}
	for _, entry := range entries {
		path, mode := filepath.Join(dir, entry.Name()), entry.Type()
		if mode&os.ModeSymlink != 0 {
			mode = 0 // a broken link counts as a file, so that reading it says what is wrong
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		switch {
		case mode.IsDir() && !ignoredDirectory.MatchString(entry.Name()):
			directories = append(directories, path)
		case mode.IsRegular() && !ignoredFile.MatchString(entry.Name()):
			files = append(files, path)
		}
	}
	return files, directories, nil
}
