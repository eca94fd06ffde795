//go:build openssh

package remote

import (
	"testing"

	"github.com/kubehop/kubehop/inventory"
)

func BenchmarkOpenSSH(b *testing.B) {
	const streamed = 64 << 20
	for _, way := range []struct{ name, sudoers string }{
		{"sudo", freeSudo}, {"sudo with a password", passwordSudo}, {"requiretty", freeSudo + requireTTY},
	} {
		s := newSite(b)
		h := s.sshd().host("cp1", s.account("sh", way.sudoers))
		h.SudoPassword = inventory.NewSecret(awkwardPassword)
		p := s.connect(Options{}, h)
		b.Run(way.name+"/command", func(b *testing.B) {
			for b.Loop() {
				check(b, p.Run(b.Context(), "cp1", "true", nil))
			}
		})
		b.Run(way.name+"/stream", func(b *testing.B) {
			b.SetBytes(streamed)
			for b.Loop() {
				check(b, p.Run(b.Context(), "cp1", "head -c 64M /dev/zero", nil))
			}
		})
	}
}
