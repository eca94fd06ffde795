package addon

import (
	"strings"
	"testing"
)

func TestNoObjectIsLostToOldLineEnds(t *testing.T) {
	two := strings.ReplaceAll(object("Service", "a")+"---\n"+object("Service", "b"), "\n", "\r")
	for _, tree := range []files{{"a.yaml": two}, {"a.yaml": two, "kustomization.yaml": "resources: [a.yaml]"}} {
		if got, err := render(t, tree); got != "Service a, Service b" {
			t.Errorf("%d files: %s, %v", len(tree), got, err)
		}
	}
}

func TestARepeatedKeyInAManifestIsRefusedWithBothLines(t *testing.T) {
	twice := object("Secret", "key") + "data: {a: s3cret}\ndata: {b: s3cret}\n"
	for says, tree := range map[string]files{
		"a.yaml:11: this key is on line 10 already: data": {"a.yaml": object("Pod", "p") + "---\n" + twice},
		"a.json:2: this key is on line 1 already: name": {
			"a.json": "{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"name\": \"a\\/\",\n\"name\": \"b\"}}",
		},
		"a.yaml:6: this key is on line 5 already: data": {"a.yaml": twice, "kustomization.yaml": "resources: [a.yaml]"},
		"kustomization.yaml:2: this key is on line 1 already: resources": {
			"a.yaml": object("Pod", "a"), "b.yaml": object("Pod", "b"), "kustomization.yaml": "resources: [a.yaml]\nresources: [b.yaml]",
		},
	} {
		if _, err := render(t, tree); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want %q: %v", says, err)
		}
	}
}

func TestAFileThatKustomizeOnlyEmbedsIsNotChecked(t *testing.T) {
	_, err := render(t, files{"app.yaml": "a: 1\na: 2\n", "kustomization.yaml": "configMapGenerator: [{name: app, files: [app.yaml]}]"})
	if err != nil {
		t.Error(err)
	}
}

func TestWhatPastingLeavesBehindIsNamed(t *testing.T) {
	_, err := render(t, files{"a.yaml": object("Pod", "p") + "\u00a0\u00a0namespace: shop\n"})
	if err == nil || !strings.Contains(err.Error(), "a.yaml:5: a no-break space") {
		t.Error(err)
	}
	if _, err := render(t, files{"a.yaml": object("ConfigMap", "c") + "data:\n  page: |\n    title:\u00a0Prix\n"}); err != nil {
		t.Error("text in a value is refused:", err)
	}
}
