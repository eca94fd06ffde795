package kube

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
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
	"k8s.io/client-go/util/keyutil"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// selfSigned avoids RSA, whose keys would take most of the tests' time.
func selfSigned(t *testing.T) (certificate, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := cert.NewSelfSignedCACert(cert.Config{CommonName: serverName}, private)
	if err != nil {
		t.Fatal(err)
	}
	certificate, certErr := cert.EncodeCertificates(signed)
	key, keyErr := keyutil.MarshalPrivateKeyToPEM(private)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return certificate, key
}

func controlPlanes(t *testing.T, handlers ...http.HandlerFunc) (*Client, *loopback) {
	certificate, key := selfSigned(t)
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
	if text, err := client.configText(t.Context(), "any", "key"); text != "text" || client.servers.inOrder()[0].host != "cp3" {
		t.Errorf("%q, %v, from %v", text, err, client.servers.inOrder()[0].host)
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
		`{"metadata":{"name":"w1","annotations":{"kubehop.io/cordoned":"true"}},` +
			`"spec":{"unschedulable":true}}`: `{"kubehop.io/cordoned":null}},"spec":{"unschedulable":null}}`,
		`{"metadata":{"name":"w1","annotations":{"kubehop.io/cordoned":"true"},` +
			`"managedFields":[{"manager":"kubectl","fieldsV1":{"f:spec":{"f:unschedulable":{}}}}]},"spec":{"unschedulable":true}}`: "",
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

func TestAMarkThatIsLeftOnASchedulableNodeIsNoCordon(t *testing.T) {
	if readNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{cordonAnnotation: "true"}}}, nil).OurCordon {
		t.Error("the node would count as half upgraded for ever")
	}
}

func TestTheTaintKeepsOtherTaintsAndEndsWithAnyUncordon(t *testing.T) {
	const theirs, ours = `{"key":"gpu","effect":"NoSchedule"}`, `{"key":"kubehop.io/upgrade-pending","effect":"PreferNoSchedule"}`
	for taints, want := range map[string]string{theirs: theirs + "," + ours, ours + "," + theirs: theirs, ours: ""} {
		patches := make(chan string, 2)
		client, _ := controlPlanes(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPatch {
				patches <- string(body)
			}
			fmt.Fprintf(w, `{"metadata":{"resourceVersion":"7"},"spec":{"unschedulable":true,"taints":[%s]}}`, taints)
		})
		err := errors.Join(client.Taint(t.Context(), "w1", true), client.Uncordon(t.Context(), "w1"))
		close(patches)
		if got := <-patches + <-patches; err != nil || got != `{"metadata":{"resourceVersion":"7"},"spec":{"taints":[`+want+`]}}` {
			t.Errorf("%s: patched with %s: %v", taints, got, err)
		}
	}
}

func TestTheEndpointIsTheAddressInAdminConf(t *testing.T) {
	var code atomic.Int32
	client, tunnel := controlPlanes(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(code.Load())) })
	if err := client.EndpointReady(t.Context(), "cp1"); !errors.Is(err, cluster.ErrLost) || !strings.Contains(err.Error(), "only.nodes.resolve.this:6443") {
		t.Error(err)
	}
	tunnel.kubeconfig = strings.Replace(tunnel.kubeconfig, `only.nodes.resolve.this:6443"`, `192.0.2.1:8443", tls-server-name: kubernetes`, 1)
	for answer, want := range map[int32]error{http.StatusOK: nil, http.StatusInternalServerError: cluster.ErrLost} {
		code.Store(answer)
		if err := client.EndpointReady(t.Context(), "cp1"); !errors.Is(err, want) {
			t.Error(answer, err)
		}
	}
}
