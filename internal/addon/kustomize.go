package addon

import (
	"errors"
	"io/fs"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// kustomize builds a directory as `kubectl kustomize` does: with no plugins, and no files from outside it but bases.
func kustomize(dir string) ([]*unstructured.Unstructured, error) {
	text, err := build(dir)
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

func build(dir string) (text []byte, err error) {
	defer func() {
		if recover() != nil { // kustomize panics on some malformed patches
			err = errors.New("kustomize panicked")
		}
	}()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
