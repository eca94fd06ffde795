package backup

import (
	"archive/tar"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Difference is a file that is not what it was at a backup. A text is empty where there is no file.
type Difference struct{ Path, Was, Now string }

// Differences compares a node's archive in a backup that is not encrypted with one that was made just now.
func Differences(saved *cluster.Saved, node *cluster.SavedNode, present io.Reader) (differences []Difference, err error) {
	was, now := texts{}, texts{}
	if err := cmp.Or(walkSaved(saved, node, was.add), walkArchive(present, now.add)); err != nil {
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

// texts are an archive's files by their path on the host, logs aside.
type texts map[string]string

func (t texts) add(entry *tar.Header, contents io.Reader) {
	if entry.Typeflag == tar.TypeReg && path.Ext(entry.Name) != ".log" {
		text, _ := io.ReadAll(contents) // the walk reports a damaged archive
		t[path.Join("/", entry.Name)] = string(text)
	}
}
