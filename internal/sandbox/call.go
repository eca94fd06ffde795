package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/remote"
	"github.com/kubehop/kubehop/internal/script"
)

// call is a script that runs in the sandbox.
type call struct {
	script string
	// settings are the file that lib/settings reads.
	settings string
	online   bool
	// input, if there is any, takes the place of the output.
	input []byte
}

// place returns the path of a directory of the sandbox.
func place(name string) string { return script.SandboxWork + "/" + name }

// settings returns those of the sandbox's host, with a directory for the files and images of a trial.
func (s *sandbox) settings(trialDir string, more ...script.Input) string {
	return script.SettingsInput(s.host, append(more, script.Text("trial_dir", place(trialDir)))...)
}

func (s *sandbox) run(ctx context.Context, c call) (string, error) {
	text := s.script("enter", script.Text("call", strconv.FormatInt(s.calls.Add(1), 10)),
		script.Text("script", c.script), script.Text("settings", c.settings), script.Bool("offline", !c.online))
	var output strings.Builder
	err := s.within(ctx, func(ctx context.Context) error {
		if c.input != nil {
			return s.explain(s.Pool.Send(ctx, s.host.Name, text, int64(len(c.input)), bytes.NewReader(c.input)))
		}
		return s.explain(s.Pool.Run(ctx, s.host.Name, text, &output))
	})
	return output.String(), err
}

const rejects = "error: the target rejects a setting: "

// explain tells a program's refusal from the failure of a script.
func (s *sandbox) explain(err error) error {
	exit, ok := errors.AsType[*remote.ExitError](err)
	if !ok {
		return err
	}
	if _, words, found := strings.Cut(exit.Stderr, rejects); found {
		return rejection(words)
	}
	lines := strings.Split(strings.TrimSpace(kubeadmconfig.Mask(exit.Stderr)), "\n")
	return &cluster.Problem{Outcome: cluster.Refused, Where: s.host.Name, What: lastError(exit), Log: lines[max(0, len(lines)-6) : len(lines)-1]}
}

func rejection(words string) error {
	return &cluster.Rejection{Words: strings.TrimSpace(kubeadmconfig.Mask(cluster.Printable(words)))}
}

func lastError(exit *remote.ExitError) string {
	text := strings.TrimSpace(kubeadmconfig.Mask(exit.Stderr))
	if text == "" {
		return "a command ended with status " + strconv.Itoa(exit.Status)
	}
	return strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "error: ")
}

// unpack replaces a directory of the sandbox with the contents of a tar archive.
func (s *sandbox) unpack(ctx context.Context, name string, archive []byte) error {
	_, err := s.run(ctx, call{script: s.script("unpack", script.Text("name", name)), input: archive})
	return err
}

// put replaces a directory of the sandbox with one that has these files.
func (s *sandbox) put(ctx context.Context, name string, files ...cluster.File) error {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range files {
		if err := writer.WriteHeader(&tar.Header{Name: file.Path, Mode: 0o600, Size: int64(len(file.Text))}); err != nil {
			return err
		}
		if _, err := io.WriteString(writer, file.Text); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return s.unpack(ctx, name, archive.Bytes())
}

// get returns the files of a directory of the sandbox, by their paths in it.
func (s *sandbox) get(ctx context.Context, name string) (map[string]string, error) {
	archive, err := s.pack(ctx, name)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(reader)
		if err != nil {
			return nil, err
		}
		files[strings.TrimPrefix(header.Name, "./")] = string(text)
	}
}

func (s *sandbox) pack(ctx context.Context, name string) ([]byte, error) {
	archive, err := s.run(ctx, call{script: s.script("pack", script.Text("name", name))})
	return []byte(archive), err
}
