package bundle

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/bundle/bundletest"
	"github.com/kubehop/kubehop/internal/cluster"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func first() cluster.Version { return cluster.VersionOf(bundletest.First) }

func newSource(t *testing.T) *bundletest.Source {
	if runtime.GOOS != "linux" {
		t.Skip("kubeadm is asked only on Linux")
	}
	return bundletest.New(t)
}

func oneHop(source *bundletest.Source) Request {
	return Request{
		Versions: []cluster.Version{first()}, Etcd: []cluster.Version{cluster.VersionOf(bundletest.Etcd)},
		Archs: []string{"amd64"}, Mirrors: source.Mirrors, Progress: func(string) {},
	}
}

func collected(t *testing.T, request Request) *Bundle {
	path := filepath.Join(t.TempDir(), "night.zip")
	must(Write(t.Context(), path, request))
	b := must(Open(path))
	t.Cleanup(func() { b.Close() })
	return b
}

func content(b *Bundle, blob Blob) string { return string(must(io.ReadAll(must(b.Read(blob))))) }

func wantProblem(t *testing.T, err error, outcome cluster.Outcome, phrase string) {
	t.Helper()
	if err == nil || cluster.OutcomeOf(err) != outcome || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want exit code %d and %q", err, outcome, phrase)
	}
}

func TestTwoHopsForTwoArchitecturesShareTheirImages(t *testing.T) {
	request := oneHop(newSource(t))
	request.Versions, request.Archs = append(request.Versions, cluster.VersionOf(bundletest.Second)), []string{"amd64", "arm64"}
	b := collected(t, request)
	if offers := b.Offers(); offers.Source != "the bundle night.zip" || !slices.Equal(offers.Versions, request.Versions) {
		t.Errorf("%+v", offers)
	}
	release, _ := b.Release(first(), "arm64")
	etcd, _ := b.EtcdArchive(request.Etcd[0], "arm64")
	if content(b, release.Programs[1].Blob) != "kubelet v1.32.3 arm64" || content(b, etcd.Blob) != "etcd arm64" ||
		!strings.Contains(content(b, release.Images[0].Config), `"arm64"`) || !release.Holds("registry.k8s.io/coredns/coredns:v1.12.0") {
		t.Errorf("%+v, %+v", release, etcd)
	}
	const programs, images, archives = 6, 4, 1
	if got, want := len(b.archive.File), 1+2*(programs+2*images+archives); got != want {
		t.Errorf("%d entries, want %d", got, want)
	}
	if err := b.Verify(); err != nil {
		t.Error(err)
	}
}

func TestAnUncompressedLayerStaysAsItIs(t *testing.T) {
	source := newSource(t)
	source.PushPlain(t, "pause:3.10", "amd64", "a plain tar")
	b := collected(t, oneHop(source))
	if got := content(b, b.Releases[0].Images[2].Layers[0]); got != "a plain tar" {
		t.Errorf("%q", got)
	}
}

func TestTheTablesServeWhereKubeadmCannotRun(t *testing.T) {
	source := bundletest.New(t)
	source.Publish("/release/v1.32.3/bin/linux/"+runtime.GOARCH+"/kubeadm", "not a program")
	want := []string{"kube-apiserver:v1.32.3", "kube-controller-manager:v1.32.3", "kube-scheduler:v1.32.3", "kube-proxy:v1.32.3",
		"pause:3.10", "etcd:3.5.16-0", "coredns:v1.11.3"}
	source.PushIndex(t, want...)
	request, said := oneHop(source), ""
	request.Progress = func(line string) { said += line }
	release := collected(t, request).Releases[0]
	if len(release.Images) != len(want) || slices.ContainsFunc(want, func(image string) bool { return !release.Holds(image) }) ||
		!strings.Contains(said, "the embedded tables") {
		t.Errorf("%+v after %q", release.Images, said)
	}
}

func TestAFailedCollectionLeavesTheOldBundleAlone(t *testing.T) {
	const kubelet = "/release/v1.32.3/bin/linux/amd64/kubelet"
	for phrase, spoil := range map[string]func(*bundletest.Source){
		"kubelet v1.32.3 for amd64: it does not match": func(s *bundletest.Source) { s.Files[kubelet] = "half" },
		"kubelet.sha256 answers HTTP 404":              func(s *bundletest.Source) { delete(s.Files, kubelet+".sha256") },
		"has no checksum for kubelet":                  func(s *bundletest.Source) { s.Files[kubelet+".sha256"] = "<html>Please log in" },
		"etcd v3.5.21 for amd64: it does not match":    func(s *bundletest.Source) { s.Files["/etcd/v3.5.21/etcd-v3.5.21-linux-amd64.tar.gz"] = "" },
		"the registry has it only for arm64":           func(s *bundletest.Source) { s.PushPlain(t, "pause:3.10", "arm64", "layer") },
	} {
		source, path := newSource(t), filepath.Join(t.TempDir(), "night.zip")
		spoil(source)
		must(0, os.WriteFile(path, []byte("old"), 0o600))
		_, err := Write(t.Context(), path, oneHop(source))
		wantProblem(t, err, cluster.Failed, phrase)
		if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 || string(must(os.ReadFile(path))) != "old" {
			t.Errorf("%s: left %v", phrase, left)
		}
	}
}

func zipOf(name, text string) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	must(io.WriteString(must(archive.Create(name)), text))
	must(0, archive.Close())
	return buffer.Bytes()
}

func TestBadFilesAreBadInput(t *testing.T) {
	whole := must(os.ReadFile(collected(t, oneHop(newSource(t))).path))
	path := filepath.Join(t.TempDir(), "copy.zip")
	_, err := Open(path)
	wantProblem(t, err, cluster.BadInput, "copy.zip: cannot read the bundle")
	const programs = `"programs": [{"name": "kubeadm"}, {"name": "kubelet"}, {"name": "kubectl"}]`
	for phrase, data := range map[string][]byte{
		"cut short":               whole[:len(whole)/2],
		"it has no manifest.json": zipOf("photo.jpg", ""),
		"has no version":          zipOf(manifestName, `{}`),
		"has format 2":            zipOf(manifestName, `{"version": 2, "releases": "elsewhere"}`),
		"does not have kubeadm":   zipOf(manifestName, `{"version": 1, "releases": [{"programs": [{"name": "../kubeadm"}]}]}`),
		"is no image with a tag":  zipOf(manifestName, `{"version": 1, "releases": [{`+programs+`, "images": [{"name": ".."}]}]}`),
		"is missing":              zipOf(manifestName, `{"version": 1, "releases": [{`+programs+`}]}`),
	} {
		must(0, os.WriteFile(path, data, 0o600))
		_, err := Open(path)
		wantProblem(t, err, cluster.BadInput, phrase)
	}

	must(0, os.WriteFile(path, bytes.Replace(whole, []byte("kubelet v1.32.3"), []byte("kubelet v1.32.4"), 1), 0o600))
	b := must(Open(path))
	defer b.Close()
	wantProblem(t, b.Verify(), cluster.BadInput, "does not match its checksum")
	kubelet := b.Releases[0].Programs[1]
	_, err = io.CopyN(io.Discard, must(b.Read(kubelet.Blob)), kubelet.Size)
	wantProblem(t, err, cluster.BadInput, "the bundle is damaged")
}
