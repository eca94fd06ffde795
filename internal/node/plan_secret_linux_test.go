package node

import (
	"bytes"
	"crypto/sha256"
	"testing"
)

func TestThePlanSecretComesFromAKeyThatStaysOnTheHost(t *testing.T) {
	m := newMachine(t)
	if got, err := m.hosts.PlanSecret(t.Context(), "cp1"); err == nil {
		t.Errorf("with no key: %x", got)
	}
	for _, name := range []string{"ca.key", "sa.key"} {
		m.Write("/etc/kubernetes/pki/"+name, name+"\n")
		want := sha256.Sum256([]byte("kubehop saved plan\n" + name + "\n")) // saved plans depend on this text
		if got, err := m.hosts.PlanSecret(t.Context(), "cp1"); err != nil || !bytes.Equal(got, want[:]) {
			t.Errorf("with %s: %x, %v", name, got, err)
		}
	}
}
