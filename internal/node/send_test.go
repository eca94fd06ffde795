package node

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/remote"
	"github.com/kubehop/kubehop/inventory"
)

func TestHalfAFileNeverTakesTheName(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("nodes run Linux")
	}
	file := textParcel(filepath.Join(t.TempDir(), "it's new", "ca.key"), "secret", 0o600)
	receive := func(input string) error {
		shell := exec.Command("sh", "-c", file.receiver())
		shell.Stdin = strings.NewReader(input)
		return shell.Run()
	}
	if whole, half := receive("secret"), receive("sec"); whole != nil || half == nil {
		t.Fatalf("the whole gave %v, and the half %v", whole, half)
	}
	left, _ := os.ReadDir(filepath.Dir(file.path))
	text, _ := os.ReadFile(file.path)
	if info, err := os.Stat(file.path); err != nil || info.Mode() != 0o600 || len(left) != 1 || string(text) != "secret" {
		t.Errorf("%v holds %q: %v, %v", left, text, info, err)
	}
}

func TestAResumedDeliverySendsOnlyWhatIsNotWhole(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("a local connection would ask for sudo")
	}
	pool := remote.NewPool([]inventory.Host{{Name: "here", Local: true}}, remote.Options{})
	defer pool.Close()
	dir := t.TempDir()
	whole, cut := textParcel(dir+"/whole", "text", 0o755), textParcel(dir+"/cut", "text", 0o644)
	whole.open = func() (io.ReadCloser, error) { return nil, errors.New("sent again") }
	if err := errors.Join(os.WriteFile(whole.path, []byte("text"), 0o600), os.WriteFile(cut.path, []byte("te"), 0o600)); err != nil {
		t.Fatal(err)
	}
	err := New(pool).send(t.Context(), "here", []parcel{whole, cut})
	info, _ := os.Stat(whole.path)
	if text, _ := os.ReadFile(cut.path); err != nil || string(text) != "text" || info.Mode() != 0o755 {
		t.Errorf("%q, %v, %v", text, info.Mode(), err)
	}
}
