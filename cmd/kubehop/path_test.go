package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func askPath(t *testing.T, args ...string) (out, diagnostics string) {
	t.Helper()
	var stdout, stderr strings.Builder
	command := newPathCommand()
	command.SetArgs(args)
	command.SetOut(&stdout)
	command.SetErr(&stderr)
	if err := command.Execute(); err != nil {
		t.Fatal(err)
	}
	return stdout.String(), stderr.String()
}

func TestPathKeepsItsJSONKeys(t *testing.T) {
	for args, want := range map[string]string{
		"--from 1.32.2 --to 1.32.2": `"hops":[]`,
		"--from 1.38.0":             `"next":[],"rejected":[]`,
		"--from 1.32.2 --to 1.32.3": `"hops":[{"kubernetes":"v1.32.3","from":{"kubernetes":"v1.32.2"},"reason":"the target"`,
		"--catalog kfd --from 1.29.1": `"next":[{"kubernetes":"v1.29.3","distribution":"1.29.2"}],` +
			`"rejected":[{"kubernetes":"v1.25.12","distribution":"1.25.8","reason":`,
		"--catalog kfd --from 1.29.4 --to 1.30.6": `"hops":[{"kubernetes":"v1.30.6","distribution":"1.30.0"`,
	} {
		out, _ := askPath(t, strings.Fields(args+" --offline -o json")...)
		compact, err := json.Marshal(json.RawMessage(out))
		if err != nil || !strings.Contains(string(compact), want) {
			t.Errorf("%s printed %s, %v; want %s", args, out, err, want)
		}
	}
}

func TestPathAsksTheMarkersAndFallsBackOnTheTables(t *testing.T) {
	mirror := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"stable.txt": {Data: []byte("v1.38.2")}, "stable-1.37.txt": {Data: []byte("v1.37.9")},
	}))
	settings := filepath.Join(t.TempDir(), "kubehop.yaml")
	if err := os.WriteFile(settings, []byte("mirrors: {binaries: '"+mirror.URL+"'}"), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"--from", "1.37.1", "--to", "latest", "--config", settings}
	if out, _ := askPath(t, args...); !strings.Contains(out, "to v1.38.2") || !strings.Contains(out, "the release markers") {
		t.Errorf("with a mirror:\n%s", out)
	}
	if out, _ := askPath(t, append(args, "--offline")...); !strings.Contains(out, "to v1.38.0") {
		t.Errorf("offline:\n%s", out)
	}
	mirror.Close()
	if out, diagnostics := askPath(t, args...); !strings.Contains(out, "to v1.38.0") || !strings.Contains(diagnostics, "cannot read the release markers") {
		t.Errorf("with the mirror down:\n%s%s", out, diagnostics)
	}
}

func TestPathNoticesADistributionVersionInAnEmptyPath(t *testing.T) {
	out, diagnostics := askPath(t, strings.Fields("--offline --catalog kfd --from-distribution 1.29.1 --to 1.29.3")...)
	if !strings.Contains(out, "Nothing to do") || !strings.Contains(diagnostics, "--to-distribution 1.29.3") {
		t.Errorf("got:\n%s%s", out, diagnostics)
	}
}
