package config

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestTextThatWouldLoseItsMeaningIsRefused(t *testing.T) {
	const hook = "hooks:\n- name: a\n  at: drained\n"
	for text, says := range map[string]string{
		strings.ReplaceAll(hook+"  run: ! grep x\n  timeout: 1m\n", "\n", "\r"): ":4: hooks.run begins with `!`",
		"# a\u2028\n" + hook + "  run: ! grep x\n  timeout: 1m":                 "hooks.run begins with `!`",
		hook + "  run: &again ! grep x":                                         ":4: hooks.run begins with `!`",
		hook + "  run:\n    #!/bin/bash\n    true":                              ":4: hook a has a #! line that YAML takes for a comment",
		hook + "  run: >\n    #!/bin/bash\n    true":                            ":4: hook a has nothing after its #! line",
		hook + "  run: >\n    # check\n    false":                               ":4: hook a is only a comment",
		hook + "  run: |\n    #!/bin/bash\n    if true":                         "shell syntax error",
		"{\"patches\": \"/a\",\n\"patches\": \"/b\"}":                           ":2: this key is on line 1",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAHookKeepsItsLanguage(t *testing.T) {
	for run, want := range map[string]string{
		`"#!/usr/bin/env python3\nprint('a')"`: "#!/usr/bin/env python3\nprint('a')",
		`"\n#!/bin/bash\ntrue"`:                "#!/bin/bash\ntrue",
		`"if [[ -e x ]]; then exit 1; fi"`:     "#!/usr/bin/env bash\nif [[ -e x ]]; then exit 1; fi",
		`"check &>/dev/null"`:                  "#!/usr/bin/env bash\ncheck &>/dev/null",
		`"[ -e x ] || echo '[[ x ]]' $((1))"`:  "[ -e x ] || echo '[[ x ]]' $((1))",
	} {
		if got, err := load(t, "hooks: [{name: a, at: drained, run: "+run+"}]"); err != nil || got.Hooks[0].Run != want {
			t.Errorf("%s: %+v, %v", run, got.Hooks, err)
		}
	}
}

func TestJSONAndACapitalVAreRead(t *testing.T) {
	got, err := load(t, `{"patches": "\/opt\/patches", "hooks": [{"name": "a", "at": "drained", "kubernetes": "V1.32", "run": "! false"}]}`)
	if err != nil || got.Patches != "/opt/patches" || got.Hooks[0].Kubernetes != "1.32" || got.Hooks[0].Run != "! false" {
		t.Error(got, err)
	}
}

// The YAML library compares each key with every other, and words a complaint for each pair that is the same.
func TestARepeatedKeyCostsLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := load(t, strings.Repeat("a: 1\n", 2000))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 20<<20 {
		t.Errorf("%d MiB, %v", used>>20, err)
	}
}

func TestManyKeysAreRefusedAtTheFirst(t *testing.T) {
	text := []byte("<<:\n  zebra: 1\n")
	for i := range 5000 {
		text = fmt.Appendf(text, "  k%d: 1\n", i)
	}
	if _, err := load(t, string(text)); err == nil || !strings.Contains(err.Error(), ":2: unknown key zebra") {
		t.Error(err)
	}
}

func TestWhatPastingLeavesBehindIsNamed(t *testing.T) {
	for text, says := range map[string]string{
		"```yaml\npatches: /a\n```":      ":1: a Markdown code fence",
		"version: 1\npatches:\u00a0/a\n": ":2: a no-break space",
		"// ours\n{\"patches\": \"/a\"}": ":1: a comment that starts with //",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
