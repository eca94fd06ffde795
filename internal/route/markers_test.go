package route

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestMarkers(t *testing.T) {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"release/stable.txt":      {Data: []byte("v1.39.1\n")},
		"release/stable-1.38.txt": {Data: []byte("v1.38.2")},
		"release/stable-1.37.txt": {Data: []byte("<html>Sign in</html>")},
		"release/stable-1.36.txt": {Data: []byte("v1.39.1")},
	}))
	defer server.Close()
	base := strings.Replace(server.URL, "//", "//ops:hunter2@", 1)

	found, err := Markers(t.Context(), server.Client(), base+"/release/", 35)
	if err != nil || len(found.Versions) != 5 || found.Source != "the release markers at "+server.URL+"/release" {
		t.Fatal(found, err)
	}
	expectText(t, found.Faults[35], "stable-1.35.txt", "404")
	expectText(t, found.Faults[36], "names v1.39.1")
	expectText(t, found.Faults[37], "not a Kubernetes release")
	hops, err := Between(Request{From: cluster.Release{Kubernetes: ver("1.36.1")}, Target: to("latest"), Offers: found})
	expectRoute(t, hops, err, "v1.37.4, v1.38.2, v1.39.1")

	_, err = Markers(t.Context(), server.Client(), base+"/elsewhere", 35)
	expectProblem(t, err, cluster.Refused, "stable.txt", "404")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = Markers(stopped, server.Client(), base+"/release?token=hunter2", 35)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error without the password", err)
	}
}
