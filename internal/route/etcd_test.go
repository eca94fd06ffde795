package route

import (
	"fmt"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestEtcdPath(t *testing.T) {
	for _, c := range []struct{ oldest, newest, kubernetes, choice, want string }{
		{"3.4.13", "3.4.13", "1.25.3", "", "[]"},
		{"3.4.13", "3.4.13", "1.21.2", "auto", "[]"},
		{"3.4.13", "3.4.13", "1.25.3", "auto", "[v3.5.32]"},
		{"3.4.13", "3.5.32", "1.25.3", "auto", "[v3.5.32]"},
		{"3.3.10", "3.3.10", "1.25.3", "auto", "[v3.4.37 v3.5.32]"},
		{"3.5.21", "3.5.21", "1.33.4", "auto", "[]"},
		{"3.5.21", "3.5.21", "1.34.3", "auto", "[v3.5.32 v3.6.11]"},
		{"3.5.21", "3.6.11", "1.34.3", "auto", "[v3.6.11]"},
		{"3.5.33", "3.6.15", "1.33.4", "auto", "[v3.6.15]"},
		{"3.4.13", "3.4.13", "1.24.3", "3.6.15", "[v3.5.32 v3.6.15]"},
		{"3.6.5", "3.6.5", "1.34.3", "3.5.32", "[]"},
		{"3.6.8", "3.6.8", "1.99.0", "auto", "[v3.6.11 v3.7.0]"},
	} {
		path := EtcdPath(cluster.VersionOf(c.oldest), cluster.VersionOf(c.newest), cluster.VersionOf(c.kubernetes), c.choice)
		if got := fmt.Sprint(path); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
