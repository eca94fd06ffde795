package route

import (
	"strings"
	"testing"
)

func TestACatalogDropsNoKey(t *testing.T) {
	for text, says := range map[string]string{
		"releases:\n- kubernetes: 1.30.1\n  kubernetes: 1.31.1":       `line 3: mapping key "kubernetes" already defined at line 2`,
		"releases:\n- kubernetes:\u00a01.30.1":                        "line 2: a no-break space",
		"releases:\n- kubernetes: 1.30.1\n  <<: {upgradeTo: [2.0.0]}": `line 3: unknown key "upgradeTo"`,
	} {
		if _, err := parseCatalog("c.yaml", text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestACatalogMayBeJSON(t *testing.T) {
	catalog, err := parseCatalog("c.json", `{"name": "a\/b", "releases": [{"distribution": "1.0.0", "kubernetes": "1.30.1"}]}`)
	if err != nil || catalog.Name != "a/b" {
		t.Error(catalog, err)
	}
}
