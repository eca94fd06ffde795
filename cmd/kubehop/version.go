package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"
)

// Set by the release build. Other builds report what the Go tool recorded.
var version, commit string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func describeBuild() build {
	described := build{Version: version, Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		described.Version, described.Commit = cmp.Or(version, info.Main.Version), cmp.Or(commit, commitOf(info))
	}
	return described
}

// commitOf also serves `go install MODULE@COMMIT`, which records the commit only in the version that it makes up.
func commitOf(info *debug.BuildInfo) string {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}
	revision, _ := module.PseudoVersionRev(info.Main.Version) // a tag has none
	return revision
}

func (b build) String() string {
	if b.Commit == "" {
		return fmt.Sprintf("%s (%s, %s)", b.Version, b.Go, b.Platform)
	}
	return fmt.Sprintf("%s (commit %.12s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
}

func newVersionCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print kubehop's own version",
		Example: "  kubehop version -o json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if output == jsonFormat {
				return writeJSON(command.OutOrStdout(), describeBuild())
			}
			fmt.Fprintln(command.OutOrStdout(), "kubehop", describeBuild())
			return nil
		},
	}
	output.register(command)
	return command
}
