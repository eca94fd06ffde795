// Package diagnose translates the errors of kubeadm, apt and the control plane into a cause and a remedy.
package diagnose

import (
	"regexp"
	"slices"
	"strings"
)

// Diagnosis is a known fault.
type Diagnosis struct {
	Cause, Remedy string
	// Passes marks a fault that is known to go away by itself. No other is retried.
	Passes bool
	// Sign is the line that shows it.
	Sign string
}

// Explain finds the known fault in a log. Warnings never explain a failure.
func Explain(log []string) (Diagnosis, bool) {
	for _, fault := range faults() {
		for _, line := range slices.Backward(log) {
			lower := strings.ToLower(line)
			shows := slices.ContainsFunc(fault.signs, func(sign string) bool { return strings.Contains(lower, strings.ToLower(sign)) })
			if shows && !warning.MatchString(line) {
				return Diagnosis{Cause: fault.cause, Remedy: fault.remedy, Passes: fault.passes, Sign: line}, true
			}
		}
	}
	return Diagnosis{}, false
}

var (
	warning = regexp.MustCompile(`\[WARNING|^[WI]\d{4} `)
	alarm   = regexp.MustCompile(`(?i)\berror\b|\bfailed\b|\bfatal\b|\bpanic\b|^E: |\b[EF]\d{4} `)
)

// RelevantLines returns the few lines of a log that say most about a failure: the known sign, and the last errors.
func RelevantLines(log []string) []string {
	const most = 6
	lines := slices.DeleteFunc(slices.Clone(log), func(line string) bool {
		return !alarm.MatchString(line) || warning.MatchString(line) || strings.HasPrefix(line, "To see the stack trace")
	})
	if len(lines) == 0 {
		lines = log
	}
	lines = lines[max(0, len(lines)-most):]
	if known, ok := Explain(log); ok && !slices.Contains(lines, known.Sign) {
		lines = append([]string{known.Sign}, lines...)
	}
	return lines
}
