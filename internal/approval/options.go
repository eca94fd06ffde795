package approval

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// stored returns the options as a plan holds them. The private keys that open backups are each operator's own.
func stored(options cluster.Options) cluster.Options {
	options.Settings, options.Identities = cluster.Settings{File: options.File}, nil
	return options
}

// placeless leaves out what only says where files are, or how often the wizard asks. The files' content is among the inputs.
func placeless(options cluster.Options) cluster.Options {
	options.Settings, options.Identities, options.Bundle, options.Confirm = cluster.Settings{}, nil, "", ""
	return options
}

// fixed returns the options that a run cannot change and keep to its plan. That is every one, but for the answers to a
// failure: consents, time limits, and how the drains are spread.
func fixed(options cluster.Options) cluster.Options {
	options = placeless(options)
	options.Ignore, options.DeletePastBudget = nil, nil
	options.DeleteEmptyDirData, options.DeleteUnmanagedPods, options.ForceConflicts = false, false, false
	options.MaxUnavailable, options.Kubelets = cluster.Quota{}, ""
	fields := reflect.ValueOf(&options).Elem()
	for i := range fields.NumField() {
		if fields.Field(i).Type() == reflect.TypeFor[time.Duration]() {
			fields.Field(i).SetZero()
		}
	}
	return options
}

// OtherOptions says how a run's options ask for other work than the plan's.
func OtherOptions(plan *cluster.SavedPlan, options cluster.Options) []string {
	// With puts lists in order.
	approved, now := fixed(cluster.Options{}.With(plan.Options)), fixed(cluster.Options{}.With(options))
	approvedText, _ := json.Marshal(approved) // the journal has written such values
	nowText, _ := json.Marshal(now)
	if slices.Equal(approvedText, nowText) {
		return nil
	}
	var differences []string
	for _, flag := range cluster.Without(present.Flags(now), present.Flags(approved)) {
		differences = append(differences, flag+" is not in the plan")
	}
	for _, flag := range cluster.Without(present.Flags(approved), present.Flags(now)) {
		differences = append(differences, "the plan has "+flag)
	}
	if differences == nil {
		differences = []string{"they are not the plan's"}
	}
	return labelled("options", differences)
}

// Departures returns, as flags, the options that a run has and its plan has not.
func Departures(plan *cluster.SavedPlan, options cluster.Options) []string {
	return cluster.Without(present.Flags(placeless(options)), present.Flags(placeless(plan.Options)))
}
