// Package config reads the file behind --config, which can stand beside any inventory.
package config

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

const (
	formatVersion = 1
	sizeLimit     = 1 << 20
	example       = "it may hold `version: 1` and `mirrors:` with `binaries:` and `images:`"
)

// Config is the operator's configuration.
type Config struct{ Mirrors cluster.Mirrors }

// file keeps each value's line.
type file struct {
	Version yaml.Node `yaml:"version"`
	Mirrors mirrors   `yaml:"mirrors"`
}

type mirrors struct {
	Binaries yaml.Node `yaml:"binaries"`
	Images   yaml.Node `yaml:"images"`
}

var (
	imageRepository = regexp.MustCompile(`^[\w.-]+(:\d+)?(/[a-z0-9][\w.-]*)*$`)
	unknownField    = regexp.MustCompile(`field (\S+) not found in type \S+`)
)

// Load reads a configuration file. An empty path gives the empty configuration.
func Load(path string) (Config, error) {
	if path == "" {
		return Config{}, nil
	}
	text, err := textfile.Read(path, sizeLimit)
	if err != nil {
		return Config{}, &cluster.Problem{Outcome: cluster.BadInput, What: err.Error(), Fix: "check the path after --config"}
	}
	bad := func(line int, what, fix string) (Config, error) {
		where := path
		if line > 0 {
			where += ":" + strconv.Itoa(line)
		}
		return Config{}, &cluster.Problem{Outcome: cluster.BadInput, Where: where, What: what, Fix: fix}
	}

	var parsed file
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(&parsed)
	if version := parsed.Version; !version.IsZero() && version.Value != strconv.Itoa(formatVersion) {
		return bad(version.Line, fmt.Sprintf("version %q is not one that this kubehop reads", version.Value), "write `version: 1`, or use a newer kubehop")
	}
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok {
		return bad(0, unknownField.ReplaceAllString(typed.Errors[0], "unknown key $1"), example)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return bad(0, strings.TrimPrefix(err.Error(), "yaml: "), example)
	}

	var found cluster.Mirrors
	binaries, images := parsed.Mirrors.Binaries, parsed.Mirrors.Images
	if !binaries.IsZero() && binaries.Decode(&found.Binaries) != nil || found.Binaries != "" && !plainURL(found.Binaries) {
		return bad(binaries.Line, "mirrors.binaries must be an http or https URL with no password in it",
			"write it as https://mirror.example.com/release; credentials go into root's .netrc on the nodes")
	}
	if !images.IsZero() && images.Decode(&found.Images) != nil || found.Images != "" && !imageRepository.MatchString(strings.TrimSuffix(found.Images, "/")) {
		return bad(images.Line, "mirrors.images must be an image repository", "write it with no scheme and no tag, as registry.example.com/kubernetes")
	}
	found.Binaries, found.Images = strings.TrimSuffix(found.Binaries, "/"), strings.TrimSuffix(found.Images, "/")
	return Config{Mirrors: found}, nil
}

// The URL is journaled and shown, so it may carry no secret.
func plainURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == ""
}
