package present

import (
	"cmp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// EventLine is an event's line under --verbose, or nothing. The run's ending is left to the summary and the error.
func EventLine(event cluster.Event) string {
	who := cmp.Or(event.Node, "cluster")
	switch event.Type {
	case cluster.RunStarted:
		if event.Run != nil && event.Run.Rollback != nil {
			return "rollback: " + event.Message
		}
		if event.Run != nil && event.Run.IsPass() {
			return "maintenance: " + event.Message
		}
		if event.Run != nil && event.Run.IsRenewal() {
			return "renewal of certificates: " + event.Message
		}
		return "path: " + event.Message
	case cluster.HopStarted:
		if strings.HasPrefix(event.Message, passTitle) || strings.HasPrefix(event.Message, "renewing ") {
			return "== " + event.Message
		}
		return "== hop " + event.Message
	case cluster.HopDone:
		return "== " + event.Message
	case cluster.StepStarted, cluster.NodeSkipped:
		return who + ": " + event.Message
	case cluster.StepSkipped:
		return who + ": " + event.Message + " (already done)"
	case cluster.StepOutput:
		return who + " | " + event.Message
	case cluster.StepWaiting:
		if event.Message != "" {
			return who + ":   waiting for " + event.Message
		}
	case cluster.PodEvicted:
		if event.Lost != "" {
			return who + ":   evicted " + event.Message + "; " + event.Lost
		}
		return who + ":   evicted " + event.Message
	case cluster.StepFailed:
		return who + ": FAILED: " + event.Message
	case cluster.Found, cluster.Warned:
		if event.Node != "" {
			return "warning: " + event.Node + ": " + event.Message
		}
		return "warning: " + event.Message
	case cluster.Noted, cluster.HealthSeen, cluster.ProbeSeen, cluster.RunDone:
		return event.Message
	}
	return ""
}
