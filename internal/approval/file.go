package approval

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/durable"
	"github.com/kubehop/kubehop/internal/textfile"
)

const (
	formatName    = "kubehop-plan"
	formatVersion = 1
	sizeLimit     = 64 << 20
)

const planAgain = "take the copy that was approved, or make a new plan with `kubehop plan --out`"

// header is what every version of the format begins with.
type header struct {
	Format, Digest, Kubehop string
	Version                 int
}

// digestOf goes by the JSON, not by this version's types, so every kubehop gets the same. Spaces and the order of keys do not count.
func digestOf(text []byte) (string, error) {
	var tree map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return "", err
	}
	delete(tree, "digest")
	canonical, err := json.Marshal(tree)
	return fmt.Sprintf("%x", sha256.Sum256(canonical)), err
}

func seal(plan *cluster.SavedPlan) error {
	text, err := json.Marshal(plan)
	if err == nil {
		plan.Digest, err = digestOf(text)
	}
	return err
}

// Read returns the plan in a file, if that is as it was written and this kubehop understands all of it.
func Read(path string) (*cluster.Approval, error) {
	bad := func(what, fix string) error { return cluster.InputError(cluster.Printable(what), fix).At(path) }
	text, err := textfile.Read(path, sizeLimit)
	absolute, absErr := filepath.Abs(path)
	if err = errors.Join(err, absErr); err != nil {
		return nil, cluster.InputError(err.Error(), "check the path after --plan")
	}
	var head header
	err = json.Unmarshal([]byte(text), &head)
	switch syntax, broken := errors.AsType[*json.SyntaxError](err); {
	case broken && strings.Contains(text, formatName):
		line := 1 + strings.Count(text[:min(int(syntax.Offset), len(text))], "\n")
		return nil, bad(fmt.Sprintf("the plan is damaged at line %d: %v", line, syntax), planAgain)
	case head.Format != formatName:
		return nil, bad("this is no saved plan", "give the file that `kubehop plan --out FILE` wrote; what `plan -o json` prints is only for reading")
	case head.Version > formatVersion:
		return nil, bad(fmt.Sprintf("the plan has format %d, and this kubehop reads format %d", head.Version, formatVersion), useItsMaker(head))
	}
	// Decoding would join the two values of a repeated key, where the digest covers only the last.
	if _, err := textfile.YAMLDocuments(text); err != nil {
		return nil, bad("the plan has been edited: "+err.Error(), planAgain)
	}
	if digest, err := digestOf([]byte(text)); err != nil || digest != head.Digest {
		return nil, bad("the plan has been edited or damaged: it does not match its digest", planAgain)
	}
	plan := &cluster.SavedPlan{}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields() // an option that is not understood must not be dropped
	if err := decoder.Decode(plan); err != nil {
		return nil, bad("the plan holds what this kubehop does not know: "+strings.TrimPrefix(err.Error(), "json: "), useItsMaker(head))
	}
	return &cluster.Approval{File: absolute, Digest: plan.Digest, Plan: plan}, nil
}

func useItsMaker(head header) string {
	return "use kubehop " + cluster.Printable(head.Kubehop) + ", which made it, or make a new plan with this one"
}

// CheckDestination finds a path that Write cannot use. Only an earlier plan or an empty file is replaced.
func CheckDestination(path string) error {
	bad := func(what string) error {
		return cluster.InputError(what, "name a new file in a directory that exists").At(path)
	}
	info, err := os.Stat(path)
	switch {
	case path == "-":
		return bad("a plan is saved in a file, not written to standard output")
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return bad("its directory does not exist")
		}
		return nil
	case err != nil:
		return bad(err.Error())
	case !info.Mode().IsRegular():
		return bad("this is not a file")
	case info.Size() == 0:
		return nil
	}
	var head header
	text, err := textfile.Read(path, sizeLimit)
	if err != nil || json.Unmarshal([]byte(text), &head) != nil || head.Format != formatName {
		return bad("this file is not a saved plan, so it is not replaced")
	}
	return nil
}

// Write saves a plan whole, or leaves the path as it was.
func Write(path string, plan *cluster.SavedPlan) (*cluster.Approval, error) {
	if err := CheckDestination(path); err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err == nil {
		err = replace(absolute, plan)
	}
	if err != nil {
		return nil, cluster.InputError("the plan could not be saved: "+err.Error(), "make room, or name another place").At(path)
	}
	return &cluster.Approval{File: absolute, Digest: plan.Digest, Plan: plan}, nil
}

func replace(path string, plan *cluster.SavedPlan) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(encode(file, plan), file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return durable.SyncDirs(filepath.Dir(path), 1)
}

func encode(w io.Writer, plan *cluster.SavedPlan) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(plan)
}
