// Package diagnose translates the errors of kubeadm, apt and the control plane into a cause and a remedy.
// Start at Explain. The known errors are the table in faults.go.
package diagnose

import (
	"regexp"
	"slices"
	"strings"
)

type Diagnosis struct {
	Cause, Remedy string
	// OnControlPlane adds to the remedy what holds only for such a node.
	OnControlPlane string
	// Transient marks a fault that is known to go away by itself. No other is retried.
	Transient bool
	// Line is the line of the log that shows it.
	Line string
}

// Explain finds the known fault in a log. Warnings never explain a failure.
func Explain(log []string) (Diagnosis, bool) {
	for _, fault := range faults {
		for _, line := range slices.Backward(log) {
			lower := strings.ToLower(line)
			shows := slices.ContainsFunc(fault.patterns, func(pattern string) bool { return strings.Contains(lower, strings.ToLower(pattern)) })
			if shows && !warningLine.MatchString(line) {
				return Diagnosis{Cause: fault.cause, Remedy: fault.remedy, OnControlPlane: fault.onControlPlane, Transient: fault.transient, Line: line}, true
			}
		}
	}
	return Diagnosis{}, false
}

var (
	warningLine = regexp.MustCompile(`\[WARNING|^[WI]\d{4} `)
	errorLine   = regexp.MustCompile(`(?i)\berror\b|\bfailed\b|\bfatal\b|\bpanic\b|^E: |\b[EF]\d{4} `)
)

// RelevantLines returns the few lines of a log that say most about a failure: that of a known fault, and the last errors.
func RelevantLines(log []string) []string {
	const most = 6
	lines := slices.DeleteFunc(slices.Clone(log), func(line string) bool {
		return !errorLine.MatchString(line) || warningLine.MatchString(line) || strings.HasPrefix(line, "To see the stack trace")
	})
	if len(lines) == 0 {
		lines = log
	}
	lines = lines[max(0, len(lines)-most):]
	if known, ok := Explain(log); ok && !slices.Contains(lines, known.Line) {
		lines = append([]string{known.Line}, lines...)
	}
	return lines
}
