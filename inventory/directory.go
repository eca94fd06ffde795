package inventory

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// Backups, samples, programs and prose that lie about beside inventories.
	ignoredFile = regexp.MustCompile(`(?i)^\.|~$|^(?:makefile|dockerfile|vagrantfile|license|readme)$|` +
		`\.(?:bak|backup|old|orig|swp|retry|rpm\w*|dist|example|sample|j2|tpl|tmpl|cfg|conf|toml|md|rst|log|` +
		`py[co]?|sh|go|tf\w*|pem|pub|key|crt|gz|tgz|zip|tar|iso|img|png|jpe?g|pdf)$`)
	ansibleINISign = regexp.MustCompile(`(?m)^\s*\[[^\s\]]+\]|\bansible_\w+=`)
	hostsKey       = regexp.MustCompile(`(?im)^\s+"?(?:hosts|children)"?\s*:`)
)

// loadDirectory merges the Ansible files of a directory, or reads its one inventory of another format.
// Unlike Ansible it does not descend: inventory/ usually holds one directory for each cluster.
func (r *reader) loadDirectory(dir string) (*Inventory, error) {
	paths, _, err := listDirectory(dir)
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
			files, names = append(files, file), append(names, path)
		}
	}
	var below []string
	for _, found := range search(dir, 1) {
		if filepath.Dir(found.Path) != filepath.Clean(dir) {
			below = append(below, found.Path)
		}
	}
	at := place{file: dir}
	switch {
	case len(files) == 0 && len(below) > 0:
		return nil, at.fault("pass one of "+some(below), "the directory holds no inventory of its own")
	case len(files) == 0:
		return nil, at.fault(supportedFormats, "the directory holds no inventory%s", strings.Join(append([]string{""}, r.Warnings...), "\n  "))
	case len(files) > 1 && slices.ContainsFunc(files, func(file *source) bool { return file.format != nil }):
		return nil, at.fault("pass one of "+some(names), "the directory holds several inventories, and only Ansible's can be merged")
	case len(below) > 0:
		r.warn(at, "inventories in subdirectories are not read: %s", some(below))
	}
	return r.load(dir, files)
}

// readCandidate returns nil for a file that is not an inventory. A broken inventory is an error, or hosts would go missing.
func (r *reader) readCandidate(path string) (*source, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		r.warn(place{file: path}, "skipped: larger than the limit of %d bytes", maxFileBytes)
		return nil, nil
	}
	text, err := r.readFile(path)
	if err != nil {
		return nil, err
	}
	file, err := detect(path, text)
	switch {
	case err == nil && (file.document != nil || ansibleINISign.MatchString(text)):
		return file, nil
	case err != nil && hostsKey.MatchString(text) && strings.HasSuffix(firstStatement(strings.TrimPrefix(text, "---")), ":"):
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
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		switch {
		case mode.IsDir() && entry.Name()[0] != '.':
			directories = append(directories, path)
		case mode.IsRegular() && !ignoredFile.MatchString(entry.Name()):
			files = append(files, path)
		}
	}
	return files, directories, nil
}

// Found is an inventory that lies nearby.
type Found struct {
	Path   string
	Format string
	Hosts  int
}

// Nearby returns the inventories in dir and up to three levels below it, the nearest first.
// It looks at a bounded number of small files, and leaves out those that do not load or give no host a role.
func Nearby(dir string) []Found { return search(cmp.Or(dir, "."), 3) }

func search(dir string, levels int) []Found {
	const (
		maxDirectories = 200
		maxFiles       = 1000
		maxSize        = 1 << 20
	)
	notSearched := []string{"group_vars", "host_vars", "roles", "node_modules", "vendor", "testdata", "venv", "sample"}
	var found []Found
	filesLeft, directoriesLeft, bytesLeft := maxFiles, maxDirectories, 8*maxSize
	for level := []string{dir}; levels >= 0; levels-- {
		var next []string
		for _, dir := range level {
			if directoriesLeft--; directoriesLeft < 0 {
				return found
			}
			files, directories, _ := listDirectory(dir) // what cannot be listed holds nothing to offer
			next = append(next, slices.DeleteFunc(directories, func(path string) bool { return slices.Contains(notSearched, filepath.Base(path)) })...)
			for _, path := range files {
				if filesLeft--; filesLeft < 0 || bytesLeft <= 0 {
					return found
				}
				if info, err := os.Stat(path); err != nil || info.Size() > maxSize {
					continue
				}
				r := &reader{bytesLeft: bytesLeft}
				if inv := r.probe(path); inv != nil {
					found = append(found, Found{Path: path, Format: inv.Format, Hosts: len(inv.Hosts)})
				}
				bytesLeft = r.bytesLeft
			}
		}
		level = next
	}
	return found
}

// probe returns the file's inventory if it is convincingly one of a cluster.
func (r *reader) probe(path string) *Inventory {
	text, err := r.readFile(path)
	if err != nil || !strings.Contains(strings.ToLower(text), "hosts") && !ansibleINISign.MatchString(text) {
		return nil
	}
	inv, err := r.loadText(path, text)
	if err != nil || inv.Format != ownFormat && !slices.ContainsFunc(inv.Hosts, func(host Host) bool { return len(host.Roles) > 0 }) {
		return nil
	}
	return inv
}
