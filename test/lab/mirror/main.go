// Mirror stands in for pkgs.k8s.io, dl.k8s.io, etcd's releases and the image registries, with their real URL shapes.
//
// Usage: mirror CACHE ADDRESS
package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The public package repositories begin with this minor.
const firstPackagedMinor = 24

type mirror struct {
	cache  string
	images *images
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: mirror CACHE ADDRESS")
	}
	m := mirror{os.Args[1], &images{cache: os.Args[1]}}
	server := http.Server{Addr: os.Args[2] + ":443", Handler: m.routes(), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServeTLS(m.path("keys/tls.crt"), m.path("keys/tls.key")))
}

func (m mirror) path(names ...string) string {
	return filepath.Join(m.cache, filepath.Join(names...))
}

func (m mirror) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v2/", m.images.serve)
	routes.HandleFunc("GET /core:/stable:/{minor}/{format}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		if cluster.VersionOf(r.PathValue("minor")+".0").Minor() < firstPackagedMinor {
			http.NotFound(w, r)
			return
		}
		http.ServeFile(w, r, m.path(r.PathValue("format"), r.PathValue("minor"), r.PathValue("file")))
	})
	routes.HandleFunc("GET /release/{marker}", m.serveMarker)
	routes.HandleFunc("GET /release/{version}/bin/linux/amd64/{file}", m.serveBinary)
	const etcdReleases = "/etcd-io/etcd/releases/download/"
	routes.Handle("GET "+etcdReleases, http.StripPrefix(etcdReleases, http.FileServer(http.Dir(m.path("etcd-releases")))))
	return routes
}

var markerName = regexp.MustCompile(`^stable(?:-(1\.\d+))?\.txt$`)

func (m mirror) serveMarker(w http.ResponseWriter, r *http.Request) {
	var versions []cluster.Version
	if marker := markerName.FindStringSubmatch(r.PathValue("marker")); marker != nil {
		releases, _ := os.ReadDir(m.path("k8s")) // no directory, no releases
		for _, release := range releases {
			if version := cluster.VersionOf(release.Name()); marker[1] == "" || version.Series() == marker[1] {
				versions = append(versions, version)
			}
		}
	}
	if len(versions) == 0 {
		http.NotFound(w, r)
		return
	}
	fmt.Fprint(w, slices.MaxFunc(versions, cluster.Version.Compare))
}

// serveBinary answers for a program, or for its checksum, which is worked out once.
func (m mirror) serveBinary(w http.ResponseWriter, r *http.Request) {
	file := m.path("k8s", r.PathValue("version"), "bin", r.PathValue("file"))
	if _, err := os.Stat(file); err != nil && filepath.Ext(file) == ".sha256" {
		if sum, _, err := checksum(file[:len(file)-len(".sha256")]); err == nil {
			fmt.Fprint(w, sum)
			_ = os.WriteFile(file, []byte(sum), 0o644) // only saves time
			return
		}
	}
	http.ServeFile(w, r, file)
}

func checksum(path string) (sum string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), size, err
}
