//go:build openssh

package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/inventory"
)

func TestOpenSSHRootNeedsNoSudo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.connect(Options{}, s.sshd().host("cp1", ""))
	wantFaithfulScripts(t, p, "cp1")
	wantOutput(t, p, "cp1", `echo "${SUDO_USER-none}"`, "none\n")
}

func TestOpenSSHUntidyLoginShellsAndEveryKindOfSudo(t *testing.T) {
	t.Parallel()
	noise := "echo Welcome; printf 'no line end \\033[31m'; sh -c 'echo grumble >&2'\n"
	startup := map[string][2]string{
		"bash": {".bashrc", noise + "export PATH=~/bin LC_ALL=de_DE.UTF-8 LANGUAGE=de; umask 077; trap 'echo bye' EXIT; set -x\n"},
		"fish": {".config/fish/config.fish", noise + "set -x PATH ~/bin; set -x LANG de_DE.UTF-8\n"},
		"tcsh": {".cshrc", noise + "setenv PATH ~/bin; setenv LANG de_DE.UTF-8; set echo\n"},
	}
	rules := map[string]string{
		"free":                 freeSudo + "\nDefaults:USER !secure_path",
		"password":             passwordSudo,
		"requiretty":           freeSudo + requireTTY + ", !use_pty",
		"requiretty, password": passwordSudo + requireTTY + ", use_pty, lecture=always",
	}
	for shell, rc := range startup {
		for name, sudoers := range rules {
			t.Run(shell+", "+name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				user := s.account(shell, sudoers)
				home := filepath.Join(s.dir, user)
				write(t, filepath.Join(home, rc[0]), rc[1], 0o644)
				write(t, filepath.Join(home, "bin/kubeadm"), "#!/bin/sh\necho stale\n", 0o755)
				check(t, os.MkdirAll(filepath.Join(home, ".local/share/fish/generated_completions"), 0o755))
				s.command("", "chown", "-R", user, home)
				h := s.sshd("AllowTcpForwarding no", "Banner "+write(t, filepath.Join(s.dir, "banner"), "Keep out\n", 0o644)).host("cp1", user)
				h.SudoPassword = inventory.NewSecret(awkwardPassword)

				p := s.connect(Options{}, h)
				wantFaithfulScripts(t, p, "cp1")
				wantOutput(t, p, "cp1", `echo "$SUDO_USER $HOME"; command -v kubeadm | grep -c `+shellescape.Quote(home)+` || :`, user+" /root\n0\n")
				wantEcho(t, must(p.Dial(t.Context(), "cp1", echoServer(t))))
			})
		}
	}
}

// Red Hat's /bin/sh is bash, and that is where requiretty and a noexec /tmp are most often met.
func TestOpenSSHNoexecTempDirectoryAndOtherSystemShells(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			d := s.newSSHD("127.0.0.1")
			d.mounts = fmt.Sprintf(`mount --bind %s "$(realpath /bin/sh)" && mount --bind %s %[2]s && mount -o remount,bind,noexec %[2]s`,
				must(exec.LookPath(shell)), shellescape.Quote(os.TempDir()))
			d.start("AllowTcpForwarding no")
			program := write(t, filepath.Join(s.dir, "program"), "#!/bin/sh\n", 0o755)
			for _, sudoers := range []string{passwordSudo, passwordSudo + requireTTY, passwordSudo + requireTTY + ", !use_pty"} {
				h := d.host("cp1", s.account("sh", sudoers))
				h.SudoPassword = inventory.NewSecret(awkwardPassword)
				p := s.connect(Options{AcceptNewHostKeys: true}, h)
				wantOutput(t, p, "cp1", program+" || echo noexec; cmp /bin/sh $(which "+shell+") && echo "+shell, "noexec\n"+shell+"\n")
				wantFaithfulScripts(t, p, "cp1")
				wantEcho(t, must(p.Dial(t.Context(), "cp1", echoServer(t))))
			}
		})
	}
}

func TestOpenSSHWrongSudoPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	for name, sudoers := range map[string]string{
		"plain": passwordSudo, "requiretty": passwordSudo + requireTTY, "one try": passwordSudo + "\nDefaults:USER passwd_tries=1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			h := s.sshd().host("cp1", s.account("sh", sudoers))
			h.SudoPassword = inventory.NewSecret("not-the-one")
			p := s.pool(Options{}, h)
			wantRefusal(t, p.Connect(t.Context(), nil), "cp1: the sudo password for "+h.User+" was refused", "--sudo-password-file")
			wantError(t, p.Run(t.Context(), "cp1", "true", nil), "was refused")
			wantRefusal(t, p.Connect(t.Context(), nil), "was refused")
			eventually(t, "sudo logs the failure", func() bool { return count(s.sudoLog(), "incorrect password") > 0 })
			if count(s.sudoLog(), "incorrect password") != 1 || count(s.sudoLog(), "1 incorrect password") != 1 {
				t.Fatalf("sudo logged:\n%s", must(os.ReadFile(s.sudoLog())))
			}
		})
	}
}

func TestOpenSSHSudoPasswordIsAskedOnceOrNamedWhenMissing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	user := s.account("sh", passwordSudo)
	hosts := []inventory.Host{s.sshd().host("cp1", user), s.sshd().host("cp2", user), s.sshd().host("w1", user)}
	wantRefusal(t, s.fail(Options{}, hosts...), "cp1, cp2, w1: the sudo password", "--sudo-password-file", sudoVariable)

	operator := typing("a typo", awkwardPassword)
	wantOutput(t, s.connect(Options{Ask: operator}, hosts...), "w1", "id -u", "0\n")
	operator.wasAsked(t, 2)
	if got := count(s.sudoLog(), "incorrect password"); got != 1 {
		t.Fatalf("the typo was tried %d times", got)
	}
	s.connect(Options{SudoPasswordFile: s.write("sudo $(password)", awkwardPassword+"\r\n")}, hosts...)
}

func TestOpenSSHPasswordThatIsAWordOfSudosMessages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.sshd()
	h, other := d.host("cp1", s.account("sh", passwordSudo+requireTTY)), d.host("w1", "")
	h.SudoPassword = inventory.NewSecret(awkwardPassword)
	other.Password, other.SudoPassword = inventory.NewSecret("password"), inventory.NewSecret("tty")
	s.connect(Options{}, h, other)
}

func TestOpenSSHAccountsThatCannotBecomeRoot(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.sshd()
	outsider := d.host("outsider", s.account("sh", ""))
	outsider.SudoPassword = inventory.NewSecret(awkwardPassword)
	expired := s.account("sh", freeSudo)
	accountFiles.Lock()
	s.command("", "chage", "-d", "0", expired)
	accountFiles.Unlock()

	wantRefusal(t, s.fail(Options{}, outsider, d.host("expired", expired), d.host("nologin", s.account("nologin", freeSudo)),
		s.sshd("PermitTTY no").host("notty", s.account("sh", freeSudo+requireTTY)), s.sshd("MaxSessions 0").host("jump", "")),
		"outsider: sudo does not let", "expired: the login user's password has expired", "nologin: the login gave no root shell",
		"notty: sudo requires a terminal", "jump: sshd allows no session")
}

func TestOpenSSHPasswordAndScriptStayOutOfSight(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.sshd("PasswordAuthentication yes", "PubkeyAuthentication no")
	h := d.host("cp1", s.account("bash", passwordSudo))
	h.Password = inventory.NewSecret(awkwardPassword) // sudo gets it too
	p := s.connect(Options{}, h)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	background(ctx, t, p, "cp1", ": join-token-abcdef; "+untilTheEnd(t))
	seen := string(must(os.ReadFile(d.log))) + string(must(os.ReadFile(s.sudoLog())))
	var processes string
	for _, file := range append(must(filepath.Glob("/proc/[0-9]*/cmdline")), must(filepath.Glob("/proc/[0-9]*/environ"))...) {
		// Only this test's own account is of interest.
		if environ, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "environ")); strings.Contains(string(environ), h.User) {
			content, _ := os.ReadFile(file)
			processes += string(content)
		}
	}
	if !strings.Contains(processes, "sudo\x00-H\x00-S") {
		t.Fatal("the process list does not show the running sudo")
	}
	for _, secret := range []string{awkwardPassword, "join-token-abcdef"} {
		if strings.Contains(seen+processes, secret) {
			t.Fatalf("%q is in a log or the process list", secret)
		}
	}
	wantError(t, p.Run(t.Context(), "cp1", "printf 'bad %s' "+shellescape.Quote(awkwardPassword)+" >&2; exit 1", nil), "exit status 1: bad [secret]")
}

func TestOpenSSHLocalConnection(t *testing.T) {
	t.Parallel()
	here := inventory.Host{Name: "here", Local: true}
	if os.Getuid() != 0 { // started from below
		here.SudoPassword = inventory.NewSecret(string(must(io.ReadAll(os.Stdin))))
		p := newDesk(t).pool(Options{}, here)
		check(t, p.Connect(t.Context(), nil))
		wantFaithfulScripts(t, p, "here")
		return
	}
	s := newSite(t)
	p := s.connect(Options{}, here)
	wantFaithfulScripts(t, p, "here")
	wantEcho(t, must(p.Dial(t.Context(), "here", echoServer(t))))

	program := filepath.Join(s.dir, "test")
	s.command("", "install", "-m", "755", must(os.Executable()), program)
	for _, sudoers := range []string{passwordSudo, passwordSudo + requireTTY} {
		user := s.account("sh", sudoers)
		s.command(awkwardPassword, "setpriv", "--reuid", user, "--regid", user, "--clear-groups", "--reset-env", program, "-test.run", t.Name())
	}
}
