package remote

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// ExitError is a script that ran and ended with a status other than zero.
type ExitError struct {
	Status int
	Stderr string // the last lines, printable and without known secrets
}

func (e *ExitError) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return fmt.Sprintf("exit status %d: %s", e.Status, e.Stderr)
}

// refused is a problem that trying again will not solve. Whatever differs from host to host belongs in details, so
// that one cause on many hosts is reported once.
func refused(what, fix string, details ...string) *cluster.Problem {
	problem := &cluster.Problem{What: cluster.Printable(what), Fix: cluster.Printable(fix)}
	for _, detail := range details {
		for line := range strings.Lines(cluster.Printable(detail)) {
			if line = strings.TrimSpace(line); line != "" {
				problem.Log = append(problem.Log, line)
			}
		}
	}
	return problem
}

// lost is a transient problem: it wraps cluster.ErrLost, so the caller may try again.
func lost(what, fix string, details ...string) *cluster.Problem {
	problem := refused(what, fix, details...)
	problem.Err = cluster.ErrLost
	return problem
}

// badInput is a problem with a flag or a file of the operator's.
func badInput(what, fix string, details ...string) *cluster.Problem {
	problem := refused(what, fix, details...)
	problem.Outcome = cluster.BadInput
	return problem
}

// place returns a copy of err that names its host. Bad input stays bad input only while nothing has been changed.
func place(err error, host string, outcome cluster.Outcome) *cluster.Problem {
	problem, ok := errors.AsType[*cluster.Problem](err)
	if !ok {
		problem = refused(err.Error(), "check that you can log in with ssh and run sudo there")
		problem.Err = err
	}
	placed := *problem
	placed.Where = cluster.Printable(host)
	if placed.Outcome == 0 || outcome != cluster.Refused {
		placed.Outcome = outcome
	}
	return &placed
}

// merge joins problems, with one entry for all hosts that share a cause.
func merge(problems []*cluster.Problem) error {
	const maxShown = 20
	type cause struct{ what, fix string }
	causeOf := func(problem *cluster.Problem) cause { return cause{problem.What, problem.Fix} }
	shorten := func(list []string) []string {
		if len(list) <= maxShown {
			return list
		}
		return append(list[:maxShown], fmt.Sprintf("and %d more", len(list)-maxShown))
	}
	var merged []error
	for _, group := range cluster.Grouped(problems, causeOf) {
		var hosts, details []string
		for _, problem := range group {
			hosts = append(hosts, problem.Where)
			for _, line := range problem.Log {
				if !slices.Contains(details, line) {
					details = append(details, line)
				}
			}
		}
		one := *group[0]
		one.Where, one.Log = strings.Join(shorten(hosts), ", "), shorten(details)
		merged = append(merged, &one)
	}
	return errors.Join(merged...)
}
