package kube

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/kubehop/kubehop/internal/cluster"
)

// loopback stands in for SSH: each host's API server is a test server.
type loopback struct {
	kubeconfig string
	servers    map[string]*httptest.Server
	reads      atomic.Int32
}

func (l *loopback) ReadFiles(context.Context, string, ...string) ([]string, error) {
	l.reads.Add(1)
	return []string{l.kubeconfig, "spec: {containers: [{command: [kube-apiserver, --advertise-address=192.0.2.1, --secure-port=8443]}]}"}, nil
}

func (l *loopback) Dial(ctx context.Context, host, address string) (net.Conn, error) {
	if address != "192.0.2.1:8443" {
		return nil, errors.New("not the manifest's address: " + address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", l.servers[host].Listener.Addr().String())
}

func controlPlanes(t *testing.T, handlers ...http.HandlerFunc) (*Client, *loopback) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(serverName, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	encode := base64.StdEncoding.EncodeToString
	tunnel := &loopback{servers: map[string]*httptest.Server{}, kubeconfig: fmt.Sprintf(`
current-context: admin
contexts: [{name: admin, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://only.nodes.resolve.this:6443", certificate-authority-data: %s}}]
users: [{name: u, user: {client-certificate-data: %[1]s, client-key-data: %s}}]`, encode(certificate), encode(key))}
	var hosts []*cluster.Host
	for i, handler := range handlers {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			handler(w, r)
		}))
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		server.StartTLS()
		t.Cleanup(server.Close)
		hosts = append(hosts, &cluster.Host{Name: fmt.Sprint("cp", i+1)})
		tunnel.servers[hosts[i].Name] = server
	}
	client, err := New(tunnel)
	if err != nil {
		t.Fatal(err)
	}
	client.Use(hosts)
	return client, tunnel
}

func TestReadsMoveToAControlPlaneThatAnswers(t *testing.T) {
	starting := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }
	serving := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":{"key":"text"}}`) }
	client, tunnel := controlPlanes(t, serving, starting, serving)
	tunnel.servers["cp1"].Close()
	if text, err := client.configText(t.Context(), "any", "key"); text != "text" || client.hosts()[0] != "cp3" {
		t.Errorf("%q, %v, from %v", text, err, client.hosts())
	}

	tunnel.servers["cp3"].Close()
	reads := tunnel.reads.Load()
	if _, err := client.configText(t.Context(), "any", "key"); !errors.Is(err, cluster.ErrLost) {
		t.Errorf("with no server up: %v", err)
	}
	if tunnel.reads.Load() == reads {
		t.Error("admin.conf was not read again after a failure")
	}
}

func TestOnlyOurOwnCordonIsMarkedAndLifted(t *testing.T) {
	for node, want := range map[string]string{
		`{"metadata":{"name":"w1"}}`:                               `{"kubehop.io/cordoned":"true"}},"spec":{"unschedulable":true}}`,
		`{"metadata":{"name":"w1"},"spec":{"unschedulable":true}}`: "",
		`{"metadata":{"name":"w1","annotations":{"kubehop.io/cordoned":"true"}},"spec":{"unschedulable":true}}`:                                                                                      `{"kubehop.io/cordoned":null}},"spec":{"unschedulable":null}}`,
		`{"metadata":{"name":"w1","annotations":{"kubehop.io/cordoned":"true"},"managedFields":[{"manager":"kubectl","fieldsV1":{"f:spec":{"f:unschedulable":{}}}}]},"spec":{"unschedulable":true}}`: "",
	} {
		patches := make(chan string, 2)
		client, _ := controlPlanes(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPatch {
				_, change, _ := strings.Cut(string(body), `"annotations":`)
				patches <- change
			}
			fmt.Fprint(w, node)
		})
		err := errors.Join(client.Cordon(t.Context(), "w1"), client.Uncordon(t.Context(), "w1"))
		close(patches)
		if got := <-patches + <-patches; err != nil || got != want {
			t.Errorf("%s: patched with %s: %v", node, got, err)
		}
	}
}
