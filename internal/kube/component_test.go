package kube

import (
	"context"
	"net/http"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// oneManifest is a tunnel to a host on which every file has this text.
type oneManifest struct {
	*loopback
	text string
}

func (m oneManifest) ReadFiles(context.Context, string, ...string) ([]string, error) {
	return []string{m.text}, nil
}

func TestAComponentIsAskedWhatItsProbeAsks(t *testing.T) {
	client, tunnel := controlPlanes(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/livez" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	const alive = "livenessProbe: {httpGet: {scheme: HTTPS, host: 192.0.2.1, port: 8443, path: /livez}}"
	for container, ready := range map[string]bool{
		alive: true,
		"ports: [{name: p, containerPort: 8443}], startupProbe: {httpGet: {scheme: HTTPS, host: 192.0.2.1, port: p, path: /livez}}": true,
		alive + ", readinessProbe: {httpGet: {scheme: HTTPS, host: 192.0.2.1, port: 8443, path: /readyz}}":                          false,
		"livenessProbe: {httpGet: {scheme: HTTPS, host: 192.0.2.1, port: 1, path: /livez}}":                                         false,
		"livenessProbe: {exec: {command: [check]}}":                                                                                 false,
		"name: unprobed": false,
	} {
		client.servers.tunnel = oneManifest{tunnel, "spec: {containers: [{" + container + "}]}"}
		if err := client.ComponentReady(t.Context(), "cp1", cluster.Scheduler); (err == nil) != ready {
			t.Errorf("%s: %v", container, err)
		}
	}
}
