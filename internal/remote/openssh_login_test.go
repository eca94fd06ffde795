//go:build openssh

package remote

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

func (s *site) keygen(name, passphrase string, args ...string) (file, public string) {
	file = s.path(name)
	s.command("", "ssh-keygen", append([]string{"-q", "-a", "1", "-N", passphrase, "-f", file}, args...)...)
	return file, string(must(os.ReadFile(file + ".pub")))
}

// agent starts an ssh-agent that holds the keys, and returns its socket.
func (s *site) agent(files ...string) string {
	socket := filepath.Join(s.dir, "agent")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	check(s.t, agent.Start())
	s.t.Cleanup(func() { _ = agent.Process.Kill(); _ = agent.Wait() })
	eventually(s.t, "the agent takes the keys", func() bool {
		return exec.Command("env", append([]string{"SSH_AUTH_SOCK=" + socket, "ssh-add"}, files...)...).Run() == nil
	})
	return socket
}

func (s *site) strangers(count int) (files []string) {
	for i := range count {
		files = append(files, s.write(fmt.Sprint("stranger", i), newKey().text()))
	}
	return files
}

func TestOpenSSHKeysWithAPassphrase(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"ed25519": {"-t", "ed25519"}, "rsa": {"-t", "rsa", "-b", "2048"}, "old format": {"-t", "ecdsa", "-m", "PEM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			file, public := s.keygen("my 'key' $(id) %h", awkwardPassword, args...)
			check(t, os.Remove(file+".pub"))
			s.authorize(public)
			hosts := []inventory.Host{s.sshd().host("cp1", ""), s.sshd().host("w1; $(reboot) 'x'", "")}

			wantRefusal(t, s.fail(Options{Identity: file}, hosts...), "needs its passphrase", "--passphrase-file", passphraseVariable)
			wantRefusal(t, s.fail(Options{Identity: file, PassphraseFile: s.write("wrong", "nope")}, hosts...), "does not open")
			s.connect(Options{Identity: file, PassphraseFile: s.write("right", awkwardPassword+"\n")}, hosts...)
			operator := typing("a typo", awkwardPassword)
			wantOutput(t, s.connect(Options{Identity: file, Ask: operator}, hosts...), hosts[1].Name, "echo hi", "hi\n")
			operator.wasAsked(t, 2)
		})
	}
}

func TestOpenSSHAgent(t *testing.T) {
	s := newSite(t)
	file, public := s.keygen("held", "", "-t", "rsa", "-b", "2048")
	s.authorize(public)
	t.Setenv("SSH_AUTH_SOCK", s.agent(append(s.strangers(2), file)...))
	s.command("", "ssh-keygen", "-p", "-a", "1", "-N", "forgotten", "-f", file)
	h := s.sshd().host("cp1", "")
	s.connect(Options{}, h)

	s.write("config", "IdentitiesOnly yes\n")
	wantRefusal(t, s.fail(Options{}, h), "the login as root was refused", "id_ed25519")
	s.connect(Options{Identity: file}, h) // the agent spares the passphrase
}

func TestOpenSSHCrowdedAgentLeavesRoomForTheRightCredential(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	file, public := s.keygen("right", "", "-t", "ed25519")
	s.authorize(public)
	h := s.sshd("PasswordAuthentication yes").host("cp1", s.account("sh", freeSudo))
	h.AgentSocket = s.agent(append(s.strangers(8), file)...)
	wantRefusal(t, s.fail(Options{}, h), "fewer tries", "--identity")
	s.connect(Options{Identity: file + ".pub"}, h)
	h.Password = inventory.NewSecret(awkwardPassword)
	s.connect(Options{}, h)
}

func TestOpenSSHUserCertificates(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	authority, _ := s.keygen("ca", "", "-t", "ed25519")
	file, _ := s.keygen("certified", "secret words", "-t", "rsa", "-b", "2048")
	h := s.sshd("TrustedUserCAKeys "+authority+".pub").host("cp1", "")
	s.authorize("")
	h.KeyFile = file
	options := Options{PassphraseFile: s.write("passphrase", "secret words")}
	sign := func(validity string) {
		s.command("", "ssh-keygen", "-s", authority, "-I", "test", "-n", "root", "-V", validity, file+".pub")
	}

	sign("-2d:-1d")
	p := s.pool(options, h)
	wantRefusal(t, p.Connect(t.Context(), nil), "has expired")
	sign("-5m:+1h")
	check(t, p.Connect(t.Context(), nil))

	h.CertFile = s.path("elsewhere")
	check(t, os.Rename(file+"-cert.pub", h.CertFile))
	s.connect(options, h)
}

func TestOpenSSHPasswords(t *testing.T) {
	t.Parallel()
	for method, config := range map[string][]string{
		"password":                 {"PasswordAuthentication yes"},
		"keyboard-interactive/pam": {"PasswordAuthentication yes", "KbdInteractiveAuthentication yes"},
	} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.authorize("")
			user := s.account("sh", passwordSudo)
			d := s.sshd(config...)
			cp1, cable := d.behind("cp1", user)
			cp2, _ := d.behind("cp2", user)
			wantRefusal(t, s.fail(Options{}, cp1, cp2), "cp1, cp2: the login as", "--password-file", loginVariable)
			s.connect(Options{PasswordFile: s.write("password", awkwardPassword+"\n")}, cp1, cp2)
			s.connect(Options{PasswordFile: s.write("from-notepad", "\ufeff"+awkwardPassword+"\r\n")}, cp1, cp2)

			operator := typing(awkwardPassword)
			p := s.connect(Options{Ask: operator}, cp1, cp2)
			cable.cut()
			wantOutput(t, p, "cp1", "id -u", "0\n")
			operator.wasAsked(t, 1)             // for two hosts, their sudo, and a reconnection
			d.wantLogged("Accepted "+method, 7) // two hosts three times, and the reconnection

			strict := s.sshd(config...)
			h := strict.host("w1", user)
			h.Password = inventory.NewSecret("not-the-one")
			p = s.pool(Options{}, h)
			wantRefusal(t, p.Connect(t.Context(), nil), "the SSH password for "+user+" was refused", "from the inventory is wrong")
			wantRefusal(t, p.Connect(t.Context(), nil), "was refused")
			strict.wantLogged("Failed "+method, 1)
			if got := count(strict.log, "Failed password") + count(strict.log, "Failed keyboard"); got != 1 {
				t.Fatalf("the wrong password was tried %d times", got)
			}
		})
	}
}

func TestOpenSSHSecretsFromTheEnvironment(t *testing.T) {
	s := newSite(t)
	file, public := s.keygen("locked", "secret words", "-t", "ed25519")
	s.authorize(public)
	user := s.account("sh", passwordSudo)
	both := s.sshd("PasswordAuthentication yes", "AuthenticationMethods publickey,password").host("cp1", user)
	keyOnly := s.sshd().host("cp2", user)
	t.Setenv(passphraseVariable, "secret words")
	t.Setenv(sudoVariable, awkwardPassword)
	s.connect(Options{Identity: file}, keyOnly)
	t.Setenv(loginVariable, awkwardPassword)
	s.connect(Options{Identity: file}, both)
}

func TestOpenSSHOneTimeCodesAreNeverReplayed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	user := s.account("sh", freeSudo)
	// The secret and codes are the test values of RFC 4226.
	tokens := write(t, filepath.Join(s.dir, "oath"), "HOTP "+user+" - 3132333435363738393031323334353637383930\n", 0o600)
	d := s.newSSHD("127.0.0.1")
	d.usePAM("auth requisite pam_unix.so nodelay\nauth required pam_oath.so usersfile=" + tokens)
	d.start("PubkeyAuthentication no", "KbdInteractiveAuthentication yes")
	h, cable := d.behind("cp1", user)

	operator := typing(awkwardPassword, "755224", "000000", "287082")
	p := s.connect(Options{Ask: operator}, h)
	cable.cut()
	wantOutput(t, p, "cp1", "id -u", "0\n")
	operator.wasAsked(t, 4)
	if prompt := operator.asked[3].(cluster.TextQuestion).Prompt; !strings.Contains(prompt, user+"@cp1 asks: One-time password") {
		t.Fatal(prompt)
	}
	h.Password = inventory.NewSecret(awkwardPassword)
	wantRefusal(t, s.fail(Options{}, h), "only a person can answer")
}

func TestOpenSSHFlagsOverrideTheInventory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	file, public := s.keygen("deploy", "", "-t", "ecdsa")
	s.authorize(public)
	user, jump := s.account("sh", freeSudo), s.sshd()
	h := s.sshd().host("cp1", "nobody")
	h.KeyFile = s.path("missing")
	wantRefusal(t, s.fail(Options{}, h), "the login as nobody was refused", "missing: no such file")

	h.Jumps = []inventory.Login{{Address: "127.0.0.1", Port: closedPort(t).Port}}
	p := s.connect(Options{User: user, Identity: file, Jump: "root@" + jump.addr()}, h)
	wantOutput(t, p, "cp1", `echo "$SUDO_USER"`, user+"\n")
	jump.wantLogged("Accepted publickey for root", 1)
	s.connect(Options{User: user, Identity: file, Jump: "none"}, h)
}
