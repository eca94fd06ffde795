package node

import (
	"reflect"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// Every method but apt and plain binaries is an RPM manager whose program has the method's name.
func TestEachRPMManagerIsFound(t *testing.T) {
	for _, file := range script.Files() {
		name, isMethod := strings.CutPrefix(file, "methods/")
		method := cluster.Method(name)
		if !isMethod || method == cluster.Apt || method == cluster.Binaries {
			continue
		}
		source := "/etc/yum.repos.d/k.repo"
		if method == cluster.Zypper {
			source = "/etc/zypp/repos.d/k.repo"
		}
		t.Run(name, func(t *testing.T) {
			m := newControlPlane(t)
			m.Tool(name, "true")
			m.Tool("rpm", `case $1 in -E) echo /rpmdb ;; -q) echo kubelet 1.32.3-150500.1.1 ;; esac`)
			m.Write("/rpmdb/rpmdb.sqlite", "")
			m.Write("/etc/dnf/plugins/versionlock.list", "kubelet-0:1.32.3-150500.1.1.*\n")
			m.Write(source, "[kubernetes]\nbaseurl=https://pkgs.k8s.io/core:/stable:/v1.32/rpm/\n")
			got := m.inspect().Install
			want := cluster.Install{
				Method: method, Arch: got.Arch, SourceFile: source,
				Packages: []string{"kubelet"}, Holds: []string{"kubelet"}, Versions: map[string]string{"kubelet": "1.32.3-150500.1.1"},
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}
