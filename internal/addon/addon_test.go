package addon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

type files map[string]string

// render returns the names of the objects in a directory of the files.
func render(t *testing.T, tree files) (string, error) {
	dir := t.TempDir()
	for name, text := range tree {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	objects, err := Render(dir)
	var names []string
	for _, object := range objects {
		names = append(names, Name(object)+object.GetResourceVersion())
	}
	return strings.Join(names, ", "), err
}

func object(kind, name string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n"
}

func TestADirectoryIsFlattenedAndOrdered(t *testing.T) {
	got, err := render(t, files{
		"a.yaml": "# licence\n---\n" + object("ValidatingWebhookConfiguration", "hook") + "--- # next\n" + object("Service", "web") + "---\n",
		"b.json": `{"apiVersion":"v1","kind":"SecretList","items":[{"metadata":{"name":"key","resourceVersion":"7"}}]} ` +
			`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"}}`,
		"c.yml":     "\ufeff" + strings.ReplaceAll(object("Namespace", "app")+"---\n"+object("Service", "web"), "\n", "\r\n"),
		"README.md": "not a manifest",
	})
	if want := "Namespace app, Secret key, Service web, Pod p, ValidatingWebhookConfiguration hook"; got != want {
		t.Error(got, err)
	}
}

func TestAKustomizeDirectoryIsBuilt(t *testing.T) {
	got, err := render(t, files{
		"kustomization.yaml": "namespace: app\nnamePrefix: x-\nresources: [used.yaml]",
		"used.yaml":          object("Service", "web"), "unused.yaml": object("Service", "old"),
	})
	if got != "Service app/x-web" {
		t.Error(got, err)
	}
}

func TestMistakesAreNamedAndNoSecretIsQuoted(t *testing.T) {
	secret := object("Secret", "key")
	for says, tree := range map[string]files{
		"holds no objects":              {"a.yaml": "# nothing"},
		"a.yaml:11: it is not valid":    {"a.yaml": "---\n" + object("Pod", "p") + "---\n" + secret + "data: s3cret: x\n"},
		"a.yaml:1: it is not valid":     {"a.yaml": secret + "data: {key: *s3cret}"},
		"a.json:1: it is not valid":     {"a.json": `{"data": {"key": "s3cret"`},
		"more than one object":          {"a.yaml": secret + object("Pod", "p")},
		"no Kubernetes object":          {"a.yaml": "s3cret"},
		"lacks apiVersion or kind":      {"a.yaml": "password: s3cret"},
		"namespace that the API cannot": {"a.yaml": secret + "  namespace: 2024"},
		"versions of Secret key":        {"a.yaml": secret, "b.yaml": secret + "data: {key: s3cret}"},
		"gone.yaml":                     {"kustomization.yaml": "resources: [gone.yaml]"},
		"kustomize cannot build it":     {"kustomization.yaml": "secretGenerator: [{name: a, literals: [s3cret]}]"},
	} {
		_, err := render(t, tree)
		if cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want %q: %v", says, err)
		}
	}
}
