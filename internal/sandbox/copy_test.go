package sandbox

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/remote"
	"github.com/kubehop/kubehop/internal/trial"
)

// fakeHost answers as a host with a sandbox would. Its API server fails for each object whose value begins with "bad".
type fakeHost struct {
	pb.UnimplementedKVServer
	etcd, api *httptest.Server

	mu    sync.Mutex
	state string
	// failure is what each script ends with.
	failure error
	stopped bool
	files   map[string]string
	objects map[string]string
}

func newFakeHost(t *testing.T, objects map[string]string) (*fakeHost, cluster.Sandbox) {
	h := &fakeHost{state: "1000 0 900000 free ", files: map[string]string{}, objects: objects}
	etcd := grpc.NewServer()
	pb.RegisterKVServer(etcd, h)
	h.etcd = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/version" {
			etcd.ServeHTTP(w, r)
			return
		}
		fmt.Fprint(w, `{"etcdserver": "3.6.5", "etcdcluster": "3.6.0"}`)
	}))
	h.etcd.Config.Protocols = &http.Protocols{}
	h.etcd.Config.Protocols.SetHTTP1(true)
	h.etcd.Config.Protocols.SetUnencryptedHTTP2(true)
	h.etcd.Start()
	h.api = httptest.NewUnstartedServer(h)
	h.api.TLS = &tls.Config{GetConfigForClient: h.tlsConfig}
	h.api.StartTLS()
	opened, err := Hosts{Pool: h}.Open(t.Context(), &cluster.Host{Name: "cp1"}, 1<<30, 200<<20)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		opened.Close()
		h.etcd.Close()
		h.api.Close()
	})
	return h, opened
}

func (h *fakeHost) with(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *fakeHost) tlsConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	var identity []byte
	h.with(func() { identity = []byte(h.files[trial.IdentityFile]) })
	pair, err := tls.X509KeyPair(identity, identity)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(identity)
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}, err
}

func (h *fakeHost) Run(context.Context, string, string, io.Writer) (err error) {
	h.with(func() { err = h.failure })
	return err
}

func (h *fakeHost) Send(_ context.Context, _, _ string, _ int64, input io.Reader) error {
	for archive := tar.NewReader(input); ; {
		header, err := archive.Next()
		if err != nil {
			return nil //nolint:nilerr // its end, or a piece of a snapshot
		}
		text, _ := io.ReadAll(archive)
		h.with(func() { h.files[header.Name] = string(text) })
	}
}

func (h *fakeHost) Stream(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		fmt.Fprintln(far, "throttled")
		for lines := bufio.NewScanner(far); lines.Scan() && lines.Text() == ""; {
			var state string
			h.with(func() { state = h.state })
			fmt.Fprintln(far, state)
		}
		h.with(func() { h.stopped = true })
	}()
	return near, nil
}

func (h *fakeHost) DialThrough(_ context.Context, _, _, address string) (net.Conn, error) {
	if address == trial.CopyEtcdAddress {
		return net.Dial("tcp", h.etcd.Listener.Addr().String())
	}
	return net.Dial("tcp", h.api.Listener.Addr().String())
}

func (h *fakeHost) Range(_ context.Context, request *pb.RangeRequest) (page *pb.RangeResponse, _ error) {
	page = &pb.RangeResponse{}
	h.with(func() {
		for _, name := range slices.Sorted(maps.Keys(h.objects)) {
			key := []byte("/registry/" + name)
			if page.More = len(page.Kvs) == int(request.Limit); page.More {
				return
			} else if bytes.Compare(key, request.Key) >= 0 {
				page.Kvs = append(page.Kvs, &mvccpb.KeyValue{Key: key, Value: []byte(h.objects[name])})
			}
		}
	})
	return page, nil
}

func (h *fakeHost) Txn(_ context.Context, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	for _, operation := range request.Success {
		h.with(func() {
			delete(h.objects, strings.TrimPrefix(string(operation.GetRequestDeleteRange().Key), "/registry/"))
		})
	}
	return &pb.TxnResponse{}, nil
}

var discovery = map[string]string{
	"/readyz": "ok",
	"/apis": `{"groups": [{"name": "metrics.k8s.io", "versions": [{"groupVersion": "metrics.k8s.io/v1", "version": "v1"}]},
		{"name": "gone", "versions": [{"groupVersion": "gone/v1", "version": "v1"}]}]}`,
	"/api/v1": `{"resources": [{"name": "secrets", "namespaced": true, "verbs": ["list"]}, {"name": "nodes", "verbs": ["list"]},
		{"name": "configmaps", "namespaced": true, "verbs": ["list"]}]}`,
	"/apis/apiextensions.k8s.io/v1/customresourcedefinitions": `{"items": [{"metadata": {"name": "things.example"}, "spec": {"group": "example",
		"names": {"plural": "things"}, "conversion": {"strategy": "Webhook"},
		"versions": [{"name": "v1", "served": true}, {"name": "v2", "served": true, "storage": true}, {"name": "v3", "served": true}]}}]}`,
	"/apis/apiregistration.k8s.io/v1/apiservices": `{"items": [{"metadata": {"name": "v1.metrics.k8s.io"}, "spec": {"service": {}}},
		{"metadata": {"name": "v1."}, "spec": {}}]}`,
	"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations": `{"items": [{"metadata": {"name": "policy"}}]}`,
}

func (h *fakeHost) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if answer, found := discovery[r.URL.Path]; found {
		fmt.Fprint(w, answer)
		return
	}
	path := strings.NewReplacer("/api/v1/", "", "/apis/example/v2/", "example/", "nodes", "minions").Replace(r.URL.Path)
	if parts := strings.Split(path, "/"); parts[0] == "namespaces" {
		path = parts[2] + "/" + parts[1] + "/" + parts[3]
	}
	var values []string
	h.with(func() {
		for _, name := range slices.Sorted(maps.Keys(h.objects)) {
			if name == path || strings.HasPrefix(name, path+"/") {
				values = append(values, h.objects[name])
			}
		}
	})
	first, _ := strconv.Atoi(r.FormValue("continue"))
	page, next := values[first:], ""
	if len(page) > pageSize {
		page, next = page[:pageSize], strconv.Itoa(first+pageSize)
	}
	switch bad := slices.IndexFunc(page, func(value string) bool { return strings.HasPrefix(value, "bad") }); {
	case strings.Contains(path, "metrics"):
		http.Error(w, "an aggregated API was called", http.StatusBadGateway)
	case len(page) == 0:
		http.NotFound(w, r)
	case bad >= 0:
		http.Error(w, fmt.Sprintf(`{"message": %q}`, page[bad]), http.StatusInternalServerError)
	default:
		fmt.Fprintf(w, `{"metadata": {"continue": %q}, "rows": [%s{}]}`, next, strings.Repeat("{},", len(page)-1))
	}
}

var spec = cluster.CopySpec{
	Etcd:      cluster.CopyEtcd{Manifest: "spec: {containers: [{image: etcd, command: [etcd]}]}"},
	APIServer: "spec: {containers: [{image: server, command: [kube-apiserver, '--runtime-config=gone/v1=true', --encryption-provider-config=/e]}]}",
}

func read(t *testing.T, opened cluster.Sandbox, spec cluster.CopySpec, known ...cluster.StoredResource) cluster.Reading {
	t.Helper()
	running, err := opened.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	reading, err := running.Read(t.Context(), known)
	if err := errors.Join(err, running.Stop(t.Context())); err != nil {
		t.Fatal(err)
	}
	return reading
}

func TestReadingNamesWhatCannotBeReadAndWhatIsDropped(t *testing.T) {
	objects := map[string]string{
		"minions/cp1": "", "ranges/serviceips": "", "podsecuritypolicy/old": "", "podsecuritypolicy-like/other": "", "leftover/always": "",
		"secrets/a/fine": "", "secrets/a/quoted": "bad near s3cret", "secrets/a/rotated": "bad: no matching prefix found",
		"example/things/new": "", "example/things/old": "bad: conversion webhook for example/v1 failed",
	}
	for i := range 900 {
		objects[fmt.Sprintf("configmaps/b/%03d", i)] = ""
	}
	objects["configmaps/b/600"], objects["configmaps/b/899"] = "bad kind", "bad\n\x1b[2Jtype"
	_, opened := newFakeHost(t, objects)
	got := read(t, opened, spec, cluster.StoredResource{Name: "podsecuritypolicies.policy", Prefix: "podsecuritypolicy"})
	got.Served = nil
	want := cluster.Reading{
		Read: 898 + 3, Dropped: []string{"podsecuritypolicies.policy/old"}, Unserved: []string{"gone/v1"},
		Unreadable: []cluster.UnreadableObject{
			{Name: "secrets/a/quoted", Words: wordsAbout(resource{StoredResource: cluster.StoredResource{Name: "secrets"}}, "")},
			{Name: "secrets/a/rotated", Words: "no matching prefix found"},
			{Name: "configmaps/b/600", Words: "bad kind"}, {Name: "configmaps/b/899", Words: got.Unreadable[len(got.Unreadable)-1].Words},
		},
		Converted: []string{"things.example"}, Aggregated: []string{"v1.metrics.k8s.io"}, Webhooks: []string{"validatingwebhookconfigurations/policy"},
	}
	for i, object := range want.Unreadable {
		want.Unreadable[i].Key = "/registry/" + object.Name
	}
	if !reflect.DeepEqual(got, want) || strings.ContainsAny(got.Unreadable[3].Words, "\n\x1b") {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestTheCopyDoesWithoutAKMSAndKeepsTheOtherKeys(t *testing.T) {
	h, opened := newFakeHost(t, map[string]string{"secrets/a/sealed": "k8s:enc:kms:v2:x", "secrets/a/local": "k8s:enc:aescbc:v1:x"})
	withKMS := spec
	withKMS.EncryptionConfig = "resources: [{resources: [secrets], providers: [{kms: {endpoint: 'unix:///kms.sock'}}, {aescbc: {keys: [{secret: b2xk}]}}]}]"
	var configs []string
	for range 2 {
		if got := read(t, opened, withKMS); got.Read != 1 || got.Sealed["secrets"] != 1 {
			t.Errorf("%+v", got)
		}
		h.with(func() { configs = append(configs, h.files[trial.EncryptionFile]) })
	}
	if strings.Contains(configs[0], "kms") || !strings.Contains(configs[0], "b2xk") || configs[0] != configs[1] {
		t.Errorf("%q", configs)
	}
}

func TestAProgramThatEndsIsQuotedWithoutItsSecrets(t *testing.T) {
	h, opened := newFakeHost(t, nil)
	h.with(func() { h.state += "etcd says: bad --auth-token=s3cret" })
	_, err := opened.Start(t.Context(), spec)
	if rejection, ok := errors.AsType[*cluster.Rejection](err); !ok || rejection.Words != "etcd says: bad --auth-token=<hidden>" {
		t.Error(err)
	}
}

func TestASandboxEndsItselfAndBlamesNoProgram(t *testing.T) {
	for state, want := range map[string]string{
		"1000 1 900000 free ": "reached its cap of 1.0 GiB", "1000 0 100000 free ": "less than 200 MiB", "1000 0 900000 locked ": "lock", "": "from outside",
	} {
		h, opened := newFakeHost(t, nil)
		h.with(func() {
			h.state, h.failure = state, &remote.ExitError{Status: 1, Stderr: rejects + "kube-proxy says: Killed"}
		})
		err := opened.TryProxy(t.Context(), "image", "config")
		if _, blamed := errors.AsType[*cluster.Rejection](err); blamed || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", state, err)
		}
		opened.(*sandbox).holder.Wait()
		h.with(func() {
			if !h.stopped {
				t.Errorf("%q: the sandbox was not told to stop", state)
			}
		})
	}
}

func TestASnapshotIsSentWholeInPieces(t *testing.T) {
	var sent [][]byte
	p := &pieces{send: func(piece []byte) error {
		sent = append(sent, slices.Clone(piece))
		return nil
	}}
	data := bytes.Repeat([]byte("0123456"), pieceSize/6)
	for chunk := range slices.Chunk(data, 1<<20) {
		_, _ = p.Write(chunk)
	}
	if err := p.flush(); err != nil || len(sent) != 2 || !bytes.Equal(slices.Concat(sent...), data) {
		t.Error(err, len(sent))
	}
}
