package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/route"
)

// targetFlags say where to go.
type targetFlags struct {
	target                    cluster.Target
	catalog, fromDistribution string
}

func (f *targetFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.target.Kubernetes, "to", "", "the Kubernetes `version` to reach: 1.33, v1.33.4 or latest")
	flags.StringSliceVar(&f.target.Via, "via", nil, "pin middle hops to these `versions`")
	flags.StringVar(&f.catalog, "catalog", "", "a distribution's releases: a `file`, or kfd")
	flags.StringVar(&f.fromDistribution, "from-distribution", "", "the distribution `version` that is installed")
	flags.StringVar(&f.target.Distribution, "to-distribution", "", "the distribution `version` to reach")
}

func (f *targetFlags) given() bool { return f.target.Kubernetes != "" || f.target.Distribution != "" }

// check finds what is wrong with the flags before anything connects.
func (f *targetFlags) check() error {
	if f.catalog == "" && (f.fromDistribution != "" || f.target.Distribution != "") {
		return badUsage("a distribution version needs a catalog of the distribution's releases", "add --catalog FILE, or --catalog kfd")
	}
	if f.catalog != "" {
		if _, err := route.LoadCatalog(f.catalog); err != nil {
			return err
		}
	}
	return route.CheckTarget(f.target)
}

// optionFlags say how to go there. What the operator leaves out stays zero, so that a resumed run keeps its own.
type optionFlags struct {
	given      cluster.Options
	configPath string
}

func (f *optionFlags) register(command *cobra.Command) {
	flags, defaults := command.Flags(), cluster.DefaultOptions()
	flags.StringVar(&f.configPath, "config", "", "a configuration `file` with mirrors")
	flags.StringSliceVar(&f.given.Ignore, "ignore", nil, "accept a finding, as `ID[:OBJECT]`")
	flags.StringSliceVar(&f.given.Fix, "fix", nil, "repair the finding with this `ID`")
	flags.Var((*confirmValue)(&f.given.Confirm), "confirm", "how often the wizard asks: hop, node or step (default hop)")
	flags.Var((*quotaValue)(&f.given.MaxUnavailable), "max-unavailable", fmt.Sprintf("workers that may be drained at once, at least 1 (default %s)", (*quotaValue)(&defaults.MaxUnavailable)))
	flags.DurationVar(&f.given.DrainTimeout, "drain-timeout", 0, fmt.Sprintf("how long one node's drain may take (default %s)", defaults.DrainTimeout))
	flags.BoolVar(&f.given.DeleteEmptyDirData, "delete-emptydir-data", false, "let drains evict pods that lose their emptyDir data")
	flags.BoolVar(&f.given.DeleteUnmanagedPods, "delete-unmanaged-pods", false, "let drains evict pods that no controller brings back")
}

// load reads the configuration file into the options, and checks them.
func (f *optionFlags) load() error {
	if f.given.DrainTimeout < 0 {
		return badUsage("--drain-timeout cannot be negative", "write a duration such as 20m")
	}
	loaded, err := config.Load(f.configPath)
	if err != nil {
		return err
	}
	f.given.Mirrors = loaded.Mirrors
	return preflight.Validate(f.given)
}

func (f *optionFlags) withDefaults() cluster.Options { return cluster.DefaultOptions().With(f.given) }

type confirmValue cluster.Confirm

func (v *confirmValue) String() string { return string(*v) }
func (*confirmValue) Type() string     { return "level" }

func (v *confirmValue) Set(text string) error {
	if !slices.Contains([]cluster.Confirm{cluster.ConfirmHop, cluster.ConfirmNode, cluster.ConfirmStep}, cluster.Confirm(text)) {
		return errors.New("use hop, node or step")
	}
	*v = confirmValue(text)
	return nil
}

type quotaValue cluster.Quota

func (*quotaValue) Type() string { return "N|N%" }

func (v *quotaValue) String() string {
	if v.Percent {
		return strconv.Itoa(v.Value) + "%"
	}
	return strconv.Itoa(v.Value)
}

func (v *quotaValue) Set(text string) (err error) {
	text, v.Percent = strings.CutSuffix(text, "%")
	if v.Value, err = strconv.Atoi(text); err != nil || v.Value < 1 || v.Percent && v.Value > 100 {
		return errors.New("use a number of workers from 1, or a share from 1% to 100%")
	}
	return nil
}
