//go:build openssh

package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

func TestOpenSSHUnknownKeysAreOneDecision(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("config", "HashKnownHosts yes\nStrictHostKeyChecking no\n")
	a, b := s.newSSHD("127.0.0.1"), s.newSSHD("127.0.0.1")
	a.start()
	b.start()
	hosts := []inventory.Host{a.host("cp1", ""), b.host("cp2", "")}
	fingerprint := strings.Fields(s.command(b.key.line(), "ssh-keygen", "-lf", "-"))[1]

	wantRefusal(t, s.fail(Options{}, hosts...), "cp1, cp2: the host key is not known", fingerprint, "--accept-new-host-keys")
	wantRefusal(t, s.fail(Options{Ask: typing()}, hosts...), "not accepted")
	if count(a.log, "publickey") != 0 {
		t.Fatal("a credential went to a host that was not trusted")
	}

	operator := typing("")
	s.connect(Options{Ask: operator}, hosts...)
	operator.wasAsked(t, 1)
	want := cluster.HostKey{Host: "cp2", Address: b.addr(), Type: "ssh-ed25519", Fingerprint: fingerprint}
	if keys := operator.asked[0].(cluster.HostKeyQuestion).Keys; len(keys) != 2 || keys[1] != want {
		t.Fatalf("asked about %+v", keys)
	}
	if found := s.command("", "ssh-keygen", "-f", s.path("known_hosts"), "-F", b.knownAs()); !strings.Contains(found, "\n|1|") {
		t.Fatalf("OpenSSH finds %q", found)
	}
	s.connect(Options{}, hosts...)
}

func TestOpenSSHChangedKeyIsRefusedWhateverTheSettings(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.newSSHD("127.0.0.1")
	d.start()
	s.trust("# a comment")
	s.trust(d.knownAs() + " " + newKey().line())
	s.command("", "ssh-keygen", "-H", "-f", s.path("known_hosts"))
	h := d.host("cp1", "")
	h.SSHArgs = []string{"-o", "StrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-o", "NoHostAuthenticationForLocalhost yes"}

	err := s.fail(Options{AcceptNewHostKeys: true, Ask: typing("")}, h)
	wantRefusal(t, err, "the host key has changed", s.path("known_hosts")+":2", ssh.FingerprintSHA256(d.key.PublicKey()))
	_, remedy, _ := strings.Cut(err.Error(), "remove the old one with: ")
	s.command(remedy, "sh")
	s.connect(Options{AcceptNewHostKeys: true}, h)
	s.connect(Options{}, h)
}

func TestOpenSSHAnyOneRecordedKeyTypeIsEnough(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rsa, rsaLine := s.keygen("rsa", "", "-t", "rsa", "-b", "2048")
	ecdsa, ecdsaLine := s.keygen("ecdsa", "", "-t", "ecdsa")
	d := s.sshd("HostKey "+rsa, "HostKey "+ecdsa)
	for _, line := range []string{d.key.line(), rsaLine, ecdsaLine} {
		s.write("known_hosts", "a damaged line\n"+d.knownAs()+" "+line)
		s.command("", "sh", "-c", `ssh-keygen -H -f "$0" || :`, s.path("known_hosts"))
		h := d.host("cp1", "")
		s.connect(Options{}, h)
		s.write("known_hosts", "")
		h.HostKey = line
		s.connect(Options{}, h)
	}
}

func TestOpenSSHHostCertificates(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	authority, authorityLine := s.keygen("ca", "", "-t", "ecdsa")
	certified := func(principal string) *sshd {
		d := s.newSSHD("127.0.0.1")
		public := write(t, filepath.Join(d.dir, "key.pub"), d.key.line(), 0o644)
		s.command("", "ssh-keygen", "-s", authority, "-h", "-I", "test", "-n", principal, public)
		d.start("HostCertificate " + filepath.Join(d.dir, "key-cert.pub"))
		return d
	}
	good, impostor := certified("127.0.0.1"), certified("another.example")
	for _, pattern := range []string{good.knownAs(), "127.0.0.*", "*"} {
		s.write("known_hosts", "@cert-authority "+pattern+" "+authorityLine)
		s.connect(Options{}, good.host("cp1", ""))
	}
	wantRefusal(t, s.fail(Options{}, impostor.host("cp2", "")), "not known")
	s.trust(impostor.knownAs() + " " + impostor.key.line())
	s.connect(Options{}, impostor.host("cp2", ""))

	krl := s.path("revoked")
	s.command(impostor.key.line(), "ssh-keygen", "-k", "-f", krl, "-")
	for _, list := range []string{krl, s.write("revoked list", impostor.key.line())} {
		s.write("config", `RevokedHostKeys "`+list+`"`)
		wantRefusal(t, s.fail(Options{}, impostor.host("cp2", "")), "revoked at "+list)
		s.connect(Options{}, good.host("cp1", ""))
	}
	s.write("config", "")

	s.trust("@revoked * " + good.key.line())
	wantRefusal(t, s.fail(Options{AcceptNewHostKeys: true}, good.host("cp1", "")), "revoked at "+s.path("known_hosts")+":3")

	check(t, os.Remove(s.path("known_hosts")))
	s.trust(good.knownAs() + " " + good.key.line())
	s.connect(Options{}, good.host("cp1", ""))
}
