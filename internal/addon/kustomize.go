package addon

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubehop/kubehop/internal/textfile"
)

// kustomize builds a directory as `kubectl kustomize` does: with no plugins, and no files from outside it but bases.
func kustomize(dir string) ([]*unstructured.Unstructured, error) {
	disk := &checkedDisk{FileSystem: filesys.MakeFsOnDisk()}
	text, err := build(disk, dir)
	if disk.refusal != nil {
		return nil, disk.refusal
	}
	if err != nil {
		what := "kustomize cannot build it"
		if missing, ok := errors.AsType[*fs.PathError](err); ok {
			what += ": " + missing.Error()
		} else if names := regexp.MustCompile(`accumulating resources from '([^'\s]+)'`).FindAllStringSubmatch(err.Error(), -1); names != nil {
			what += ", because of " + names[len(names)-1][1]
		}
		return nil, bad(dir, what, "run `kubectl kustomize` on the directory for the whole message, which may quote a Secret")
	}
	return decode(string(text), func(int) string { return dir })
}

func build(disk filesys.FileSystem, dir string) (text []byte, err error) {
	defer func() {
		if recover() != nil { // kustomize panics on some malformed patches
			err = errors.New("kustomize panicked")
		}
	}()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// checkedDisk reads manifests for kustomize as they are read without it. By itself it drops what follows a `---` between
// carriage returns, and the first of two equal keys in a kustomization.
type checkedDisk struct {
	filesys.FileSystem
	// refusal is kept here, as kustomize rewords some errors and passes over others.
	refusal error
}

var (
	manifestSign = regexp.MustCompile(`\bapiVersion"?\s*:`)
	loneReturn   = regexp.MustCompile(`\r[^\n]`)
)

// ReadFile leaves the bytes alone wherever it can, as a generator may embed them, and name its object after their hash.
func (d *checkedDisk) ReadFile(path string) ([]byte, error) {
	raw, err := d.FileSystem.ReadFile(path)
	isManifest := isKustomization(filepath.Base(path)) || utf8.Valid(raw) && manifestSign.Match(raw)
	if err != nil || !isManifest {
		return raw, err
	}
	text, err := textfile.Read(path, sizeLimit)
	if err != nil {
		return nil, err
	}
	if err := checkKeys(text, 0, linesOf(path)); err != nil {
		d.refusal = cmp.Or(d.refusal, err)
		return nil, err
	}
	if loneReturn.Match(raw) {
		return []byte(text), nil
	}
	return raw, nil
}
