package inventory

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// Found is an inventory that Nearby has found.
type Found struct {
	Path   string
	Format string
	Hosts  int
}

// Nearby returns the inventories in dir and up to three levels below it, the nearest first.
// It looks at a bounded number of small files, and leaves out those that do not load or give no host a role.
func Nearby(dir string) []Found { return search([]string{cmp.Or(dir, ".")}, 3) }

func search(level []string, levels int) []Found {
	const (
		maxDirectories = 200
		maxFiles       = 1000
		maxSize        = 1 << 20
	)
	var found []Found
	filesLeft, directoriesLeft, bytesLeft := maxFiles, maxDirectories, 8*maxSize
	for ; levels >= 0; levels-- {
		var next []string
		for _, dir := range level {
			directoriesLeft--
			if directoriesLeft < 0 {
				return found
			}
			files, directories, _ := listDirectory(dir) // what cannot be listed holds nothing to offer
			next = append(next, directories...)
			for _, path := range files {
				filesLeft--
				if filesLeft < 0 || bytesLeft <= 0 {
					return found
				}
				if info, err := os.Stat(path); err != nil || info.Size() > maxSize || scriptFile.MatchString(path) {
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

// probe returns the file's inventory if it is in kubehop's format or gives some host a Kubernetes role.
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
