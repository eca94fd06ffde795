package backup

import (
	"archive/tar"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Difference is a file that is not what it was at a backup. A text is empty where there is no file.
type Difference struct{ Path, Was, Now string }

// Differences compares a node's archive in a backup that is not encrypted with one that was made just now.
func Differences(saved *cluster.Saved, node *cluster.SavedNode, present io.Reader) (differences []Difference, err error) {
	var was map[string]string
	if err := readFile(filepath.Join(saved.Dir, node.Archive.Name), nil, func(archive *io.SectionReader) (err error) {
		was, err = filesIn(archive)
		return err
	}); err != nil {
		return nil, err
	}
	now, err := filesIn(present)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(was)
	maps.Copy(all, now)
	for _, file := range slices.Sorted(maps.Keys(all)) {
		if was[file] != now[file] {
			differences = append(differences, Difference{file, was[file], now[file]})
		}
	}
	return differences, nil
}

func filesIn(archive io.Reader) (map[string]string, error) {
	files := map[string]string{}
	var unread error
	err := walkArchive(archive, func(entry *tar.Header, contents io.Reader) {
		if entry.Typeflag == tar.TypeReg && path.Ext(entry.Name) != ".log" {
			text, err := io.ReadAll(contents)
			files[path.Join("/", entry.Name)], unread = string(text), errors.Join(unread, err)
		}
	})
	return files, errors.Join(err, unread)
}
