package node

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/install"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// supplyBench runs the supply script against a registry on loopback, with stand-ins for the node's programs.
type supplyBench struct {
	dir      string
	registry *httptest.Server
}

func newSupplyBench(t *testing.T) supplyBench {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	b := supplyBench{dir: t.TempDir()}
	b.registry = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/token":
			fmt.Fprintf(w, `{"token": "for-%s"}`, strings.Split(r.FormValue("scope"), ":")[1])
		case r.Method != http.MethodHead:
			t.Errorf("%s %s would download", r.Method, path)
		case strings.Contains(path, "/private/"), strings.Contains(path, "/guarded/") && r.Header.Get("Authorization") != "Bearer for-guarded":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !strings.HasSuffix(path, "/there") && !strings.HasPrefix(path, "/mirror/v2/mirrored/") && !strings.Contains(path, "/v1.33.4/"):
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(b.registry.Close)
	b.write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.registry.Certificate().Raw})))
	b.write(t, "containerd/config.toml", "version = 2\n")
	b.write(t, "bin/ctr", "#!/bin/sh\necho "+b.registry.Listener.Addr().String()+"/imported:1\n")
	b.write(t, "bin/crictl", "#!/bin/sh\nexit 1\n")
	b.write(t, "bin/systemctl", "#!/bin/sh\necho MainPID=0\n")
	return b
}

func (b supplyBench) write(t *testing.T, name, text string) {
	path := filepath.Join(b.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func (b supplyBench) probe(t *testing.T, script string) records {
	shell := exec.Command("sh", "-c", recordFunctions+"was=$PATH\n"+install.Common()+"etc="+shellescape.Quote(b.dir)+"\nPATH=$was HOME=$etc\n"+script+"\nexit 0")
	shell.Env = []string{"PATH=" + b.dir + "/bin:" + os.Getenv("PATH"), "HOME=" + b.dir, "CURL_CA_BUNDLE=" + b.dir + "/ca.pem"}
	output, err := shell.Output()
	if err != nil {
		t.Fatal(err)
	}
	found, err := parseRecords(string(output))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func (b supplyBench) expect(t *testing.T, verdicts map[string]string) {
	t.Helper()
	var images []cluster.Image
	for name := range verdicts {
		images = append(images, cluster.Image{Name: b.registry.Listener.Addr().String() + "/" + name})
	}
	for _, image := range readImages(b.probe(t, imagesScript("containerd", images)), images) {
		_, name, _ := strings.Cut(image.Name, "/")
		got := "available"
		if image.Missing {
			got = "missing"
		} else if image.Doubt != "" {
			got = image.Doubt
		}
		if !strings.Contains(got, verdicts[name]) {
			t.Errorf("%s: got %q, want %q", name, got, verdicts[name])
		}
	}
}

func TestAnImageIsMissingOnlyWhenThatIsCertain(t *testing.T) {
	b := newSupplyBench(t)
	b.expect(t, map[string]string{
		"a/b:there": "available", "a:gone": "missing", "imported:1": "available", "mirrored:1": "missing",
		"guarded:there": "available", "guarded:gone": "missing", "private:there": "wants credentials", "a:$(id)": "could not be asked",
	})

	b.write(t, "containerd/config.toml", fmt.Sprintf("[plugins.cri.registry.mirrors.%q]\n  endpoint = [\n %q,\n]\n", b.registry.Listener.Addr(), b.registry.URL+"/mirror"))
	b.expect(t, map[string]string{"mirrored:1": "available", "a:there": "available", "a:gone": "missing"})

	closed := httptest.NewServer(nil)
	closed.Close()
	b.write(t, "containerd/config.toml", "")
	b.write(t, "containerd/certs.d/_default/hosts.toml", fmt.Sprintf("[host.%q]\n", closed.URL))
	b.expect(t, map[string]string{"a:there": "available", "a:gone": "cannot be reached"})

	b.write(t, "containerd/certs.d/_default/hosts.toml", "")
	b.write(t, "bin/ctr", "#!/bin/sh\nexit 1\n")
	b.expect(t, map[string]string{"a:gone": "neither ctr nor crictl"})
}

func TestBinariesAreAskedForByName(t *testing.T) {
	b := newSupplyBench(t)
	hops := []cluster.Hop{{Release: cluster.Release{Kubernetes: cluster.VersionOf("1.33.4")}}, {Release: cluster.Release{Kubernetes: cluster.VersionOf("1.34.3")}}}
	ask := func(second string) (cluster.Offers, error) {
		return readBinaries(b.probe(t, supplyScript+"ask_binaries "+b.registry.URL+"/v1.33.4/kubeadm "+b.registry.URL+second), hops)
	}
	if offers, err := ask("/v1.34.3/kubeadm"); err != nil || !slices.Equal(offers.Versions, []cluster.Version{hops[0].Kubernetes}) {
		t.Errorf("got %v, %v", offers, err)
	}
	if _, err := ask("/private/kubeadm"); err == nil {
		t.Error("a refusal was taken for an answer")
	}
}

func TestAWorkerNeedsFewerImages(t *testing.T) {
	facts := &cluster.Facts{}
	facts.Config.ImageRepository, facts.KubeProxy = "k8s.gcr.io", &cluster.Addon{}
	hops := []cluster.Hop{{Release: cluster.Release{Kubernetes: cluster.VersionOf("1.24.3")}}, {Release: cluster.Release{Kubernetes: cluster.VersionOf("1.25.3")}}}
	var names []string
	for _, image := range neededImages(&cluster.Host{}, facts, kubeadmconfig.Config{}, hops, cluster.Mirrors{}) {
		names = append(names, image.Name)
	}
	want := "k8s.gcr.io/pause:3.7 k8s.gcr.io/kube-proxy:v1.24.3 registry.k8s.io/pause:3.8 registry.k8s.io/kube-proxy:v1.25.3"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %s", got)
	}
	plane := &cluster.Host{Manifests: map[cluster.Component]string{cluster.APIServer: ""}}
	images := neededImages(plane, facts, kubeadmconfig.Config{}, hops[1:], cluster.Mirrors{Images: "r.example/k8s/"})
	if last := images[len(images)-1]; len(images) != 6 || last.Name != "r.example/k8s/etcd:3.5.4-0" || !last.Guessed {
		t.Errorf("got %+v", images)
	}
}

func TestOnlyTheClustersCertificatesAreKept(t *testing.T) {
	issue := func(year int, signer ed25519.PrivateKey) (string, ed25519.PrivateKey) {
		public, key, _ := ed25519.GenerateKey(rand.Reader)
		if signer == nil {
			signer = key
		}
		template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), IsCA: true, BasicConstraintsValid: true}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, signer)
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), key
	}
	ca, caKey := issue(2030, nil)
	newerCA, _ := issue(2040, nil)
	leaf, _ := issue(2027, caKey)
	var got []string
	certificates, unread := readCertificates(records{
		"/pki/ca.crt": ca + newerCA, "/pki/etcd/peer.crt": leaf + ca, "/pki/dex.crt": leaf, "/pki/apiserver.crt": "torn",
		"/root/.kube/config": newerCA + leaf, "/home/a/.kube/config": newerCA,
	}, "/pki")
	if !slices.Equal(unread, []string{"/pki/apiserver.crt"}) {
		t.Errorf("unread: %q", unread)
	}
	for _, c := range certificates {
		got = append(got, fmt.Sprint(c.Path, " ", c.Role, " ", c.NotAfter.Year()))
	}
	if want := []string{"/pki/ca.crt authority 2040", "/pki/etcd/peer.crt etcd 2027", "/root/.kube/config copy 2027"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestASlowRoundTripIsNoClockOffset(t *testing.T) {
	sent, answered := time.Unix(1000, 0), time.Unix(1020, 0)
	for read, want := range map[string]time.Duration{"1000": 0, "1019": 0, "1080": time.Minute, "939": -time.Minute, "": 0} {
		if got := clockOffset(read, sent, answered); got != want {
			t.Errorf("%q: got %v, want %v", read, got, want)
		}
	}
}
