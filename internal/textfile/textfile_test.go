package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryEditorGivesTheSameText(t *testing.T) {
	for name, content := range map[string]string{
		"UTF-8":          "né\n",
		"UTF-8 with BOM": "\xef\xbb\xbfné\n",
		"UTF-16 LE":      "\xff\xfen\x00\xe9\x00\n\x00",
		"UTF-16 BE":      "\xfe\xff\x00n\x00\xe9\x00\n",
	} {
		if got, err := Read(save(t, content), 100); err != nil || got != "né\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLimitIsExact(t *testing.T) {
	path := save(t, "12345")
	if got, err := Read(path, 5); err != nil || got != "12345" {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	if _, err := Read(path, 4); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("past the limit: got %v, want an error naming the file", err)
	}
}

func TestMissingFileCanBeToldApart(t *testing.T) {
	if _, err := Read(filepath.Join(t.TempDir(), "absent"), 5); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
