package tui

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// browseScreen picks an inventory, which may be a file or a whole directory.
type browseScreen struct {
	page
	dir     string
	entries table
}

func (w *wizard) browse(dir string) {
	s := &browseScreen{page: w.here()}
	s.enter(dir)
	w.push(s)
}

func (s *browseScreen) enter(dir string) {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.notice = err.Error()
	}
	dirs, files := [][]cell{{{"../", s.accent}}}, [][]cell{}
	for _, entry := range entries {
		// Stat follows links, which the entry's own type does not.
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.IsDir() {
			dirs = append(dirs, []cell{{entry.Name() + "/", s.accent}})
		} else {
			files = append(files, []cell{{entry.Name(), s.plain}})
		}
	}
	s.dir, s.list = dir, list{cursor: min(1, len(entries))}
	s.entries = table{header: []string{""}, rows: slices.Concat(dirs, files)}
}

func (s *browseScreen) draw(width, height int) []string {
	return append([]string{"", s.bold("Choose an inventory") + "  " + s.dim(s.dir), ""}, s.list.draw(s.theme, s.entries, nil, width, height-3)...)
}

func (s *browseScreen) bindings() []binding {
	return s.list.bindings(s.entries, nil, func(row int) (keys []binding) {
		if row >= 0 {
			name := s.entries.rows[row][0].text
			path := filepath.Join(s.dir, name)
			use := func() { s.connect(path) }
			keys = []binding{bind("enter", "use this file", use)}
			if strings.HasSuffix(name, "/") {
				keys = []binding{bind("enter", "open", func() { s.enter(path) }), bind("U", "use this directory", use)}
			}
		}
		return append(keys, bind("t", "type a path", s.askPath), bind("esc", "back", s.back),
			bind("backspace", "the directory above", func() { s.enter(filepath.Dir(s.dir)) }).hidden())
	})
}

func (s *browseScreen) askPath() {
	s.push(s.newPrompt(s.says("A path that does not begin with / or ~/ starts at "+s.dir), "Path of the inventory", "", func(path string) {
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
			path = filepath.Join(home, path[2:])
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(s.dir, path)
		}
		s.connect(path)
	}, s.back))
}
