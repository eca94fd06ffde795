package inventory

import (
	"os"
	"path/filepath"
	"strings"
)

func expandHome(path string) string {
	for _, prefix := range []string{"~/", "$HOME/", "${HOME}/"} {
		if rest, found := strings.CutPrefix(path, prefix); found {
			if home, err := os.UserHomeDir(); err == nil {
				return filepath.Join(home, rest)
			}
		}
	}
	return path
}

// besideFile makes a relative path start at the directory of the file that holds it.
func besideFile(v *value) *value {
	path := v.word()
	if path == "" || filepath.IsAbs(path) || path[0] == '~' || path[0] == '$' {
		return v
	}
	return v.withText(filepath.Join(filepath.Dir(v.file), path))
}

// findKey leaves a relative path to the working directory, as the owning tools do, unless it exists only beside the inventory.
func findKey(key *value, inventory string) *value {
	if path := key.word(); path != "" && !filepath.IsAbs(path) {
		beside := filepath.Join(filepath.Dir(inventory), path)
		if _, err := os.Stat(path); err != nil {
			if _, err := os.Stat(beside); err == nil {
				return key.withText(beside)
			}
		}
	}
	return key
}

// absolutePath keeps a path valid wherever the file is saved.
func absolutePath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && path != "" && path[0] != '~' {
		return absolute
	}
	return path
}
