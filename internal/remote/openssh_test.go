//go:build openssh

package remote

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/kubehop/kubehop/inventory"
)

// awkwardPassword would be mangled by any shell that saw it unquoted. Its random part keeps an account shut if a
// killed test leaves it behind.
var awkwardPassword = `p'a"s $(id) ` + "`id`" + ` \n!;&|<w>*%s é ` + rand.Text()

// site is an operator's desk and the real servers and accounts of one test.
type site struct {
	*desk
	dir string // readable by all
}

func newSite(t testing.TB) *site {
	if os.Getuid() != 0 {
		t.Fatal("these tests create accounts and start sshd: run them as root on a machine that can be thrown away")
	}
	s := &site{newDesk(t), must(os.MkdirTemp("", "kubehop-sshd-"))} //nolint:usetesting // other accounts must get in
	t.Cleanup(func() { os.RemoveAll(s.dir) })
	check(t, os.Chmod(s.dir, 0o755))
	s.authorize(s.key.line())
	return s
}

func (s *site) authorize(lines string) {
	write(s.t, filepath.Join(s.dir, "authorized_keys"), lines, 0o644)
}

func (s *site) command(input, program string, args ...string) string {
	s.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// The account tools give up when another holds the password file.
var accountFiles sync.Mutex

const (
	freeSudo     = "USER ALL=(ALL) NOPASSWD: ALL"
	passwordSudo = "USER ALL=(ALL) ALL"
	requireTTY   = "\nDefaults:USER requiretty"
)

// account makes a user with awkwardPassword, and removes it after the test.
func (s *site) account(shell, sudoers string) string {
	accountFiles.Lock()
	defer accountFiles.Unlock()
	name := "kubehop-test-" + strings.ToLower(rand.Text()[:8])
	rules := "/etc/sudoers.d/" + name
	s.command("", "useradd", "--no-log-init", "-m", "-d", filepath.Join(s.dir, name), "-s", must(exec.LookPath(shell)), name)
	s.t.Cleanup(func() {
		accountFiles.Lock()
		defer accountFiles.Unlock()
		os.Remove(rules)
		os.Remove("/var/lib/sudo/lectured/" + name)
		os.Remove("/run/sudo/ts/" + name)
		s.command("", "userdel", "-f", name)
	})
	s.command(name+":"+awkwardPassword+"\n", "chpasswd", "-c", "SHA512")
	// sudo skips a file with a dot in its name, so the other tests never see half of this one.
	write(s.t, rules+".new", strings.ReplaceAll(sudoers+"\nDefaults:USER logfile="+s.sudoLog()+", loglinelen=0, !mail_no_user\n", "USER", name), 0o440)
	check(s.t, os.Rename(rules+".new", rules))
	return name
}

func (s *site) sudoLog() string { return filepath.Join(s.dir, "sudo.log") }

func count(file, phrase string) int {
	content, _ := os.ReadFile(file)
	return strings.Count(string(content), phrase)
}

type sshd struct {
	site          *site
	address       string
	port          int
	key           testKey
	dir, log, pam string
	mounts        string // a script that prepares a mount namespace of the server's own
	process       *exec.Cmd
}

// sshd starts a server that the operator already trusts.
func (s *site) sshd(config ...string) *sshd {
	d := s.newSSHD("127.0.0.1")
	d.start(config...)
	s.trust(d.knownAs() + " " + d.key.line())
	return d
}

func (s *site) newSSHD(address string) *sshd {
	d := &sshd{site: s, address: address, key: newKey(), dir: must(os.MkdirTemp(s.dir, "sshd"))}
	d.log = filepath.Join(d.dir, "log")
	write(s.t, filepath.Join(d.dir, "key"), d.key.text(), 0o600)
	s.t.Cleanup(d.stop)
	return d
}

func (d *sshd) start(config ...string) {
	t := d.site.t
	if d.port == 0 {
		probe := must(net.Listen("tcp", net.JoinHostPort(d.address, "0")))
		d.port = probe.Addr().(*net.TCPAddr).Port
		probe.Close()
	}
	check(t, os.MkdirAll("/run/sshd", 0o755))
	config = append(config, "ListenAddress "+d.addr(), "HostKey "+filepath.Join(d.dir, "key"), "PidFile none", "LogLevel VERBOSE",
		"AuthorizedKeysFile "+filepath.Join(d.site.dir, "authorized_keys"), "StrictModes no", "UsePAM yes",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "PrintMotd no", "PrintLastLog no")
	defaults := d.site.command("", "/usr/sbin/sshd", "-T", "-f", os.DevNull, "-h", filepath.Join(d.dir, "key"))
	if strings.Contains(defaults, "persourcepenalties") {
		config = append(config, "PerSourcePenalties no")
	}
	program := "/usr/sbin/sshd"
	if d.pam != "" && strings.Contains(defaults, "pamservicename") {
		config = append(config, "PAMServiceName "+d.pam)
	} else if d.pam != "" { // older versions go by the program's name
		program = filepath.Join(d.dir, d.pam)
		check(t, os.Symlink("/usr/sbin/sshd", program))
	}
	file := write(t, filepath.Join(d.dir, "config"), strings.Join(config, "\n")+"\n", 0o600)
	starts := count(d.log, "Server listening")
	d.process = exec.Command(program, "-D", "-f", file, "-E", d.log)
	if d.mounts != "" {
		if out, err := exec.Command("unshare", "--mount", "sh", "-c", d.mounts).CombinedOutput(); err != nil {
			t.Skipf("this machine allows no private mounts: %s", out)
		}
		d.process = exec.Command("unshare", append([]string{"--mount", "sh", "-c", d.mounts + ` && exec "$@"`, "sh"}, d.process.Args...)...)
	}
	d.process.Env, d.process.SysProcAttr = []string{}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	check(t, d.process.Start())
	eventually(t, "sshd listens", func() bool { return count(d.log, "Server listening") > starts })
}

func (d *sshd) stop() {
	if d.process == nil {
		return
	}
	_ = d.process.Process.Signal(syscall.SIGTERM)
	_ = d.process.Wait()
	d.process = nil
	if t := d.site.t; t.Failed() {
		t.Log(lastLines(string(must(os.ReadFile(d.log))), 15))
	}
}

// usePAM gives the server an authentication stack of its own.
func (d *sshd) usePAM(auth string) {
	d.pam = "kubehop-test-" + strings.ToLower(rand.Text()[:8])
	file := write(d.site.t, "/etc/pam.d/"+d.pam, auth+"\naccount required pam_unix.so\nsession required pam_permit.so\n", 0o644)
	d.site.t.Cleanup(func() { os.Remove(file) })
}

func (d *sshd) addr() string { return net.JoinHostPort(d.address, strconv.Itoa(d.port)) }

func (d *sshd) knownAs() string { return xknownhosts.Normalize(d.addr()) }

func (d *sshd) host(name, user string) inventory.Host {
	return inventory.Host{Name: name, Login: inventory.Login{Address: d.address, Port: d.port, User: cmp.Or(user, "root")}}
}

// behind returns the server as a host at the end of a cable.
func (d *sshd) behind(name, user string) (inventory.Host, *cable) {
	c, h := newCable(d.site.t, d.addr()), d.host(name, user)
	h.Port = c.port
	d.site.trust(fmt.Sprintf("[127.0.0.1]:%d %s", c.port, d.key.line()))
	return h, c
}

func (d *sshd) wantLogged(phrase string, times int) {
	d.site.t.Helper()
	eventually(d.site.t, "sshd logs "+phrase, func() bool { return count(d.log, phrase) >= times })
	if got := count(d.log, phrase); got != times {
		d.site.t.Fatalf("sshd logged %q %d times, want %d", phrase, got, times)
	}
}

func (s *site) connect(options Options, hosts ...inventory.Host) *Pool {
	s.t.Helper()
	p := s.pool(options, hosts...)
	check(s.t, p.Connect(s.t.Context(), nil))
	return p
}

func (s *site) fail(options Options, hosts ...inventory.Host) error {
	return s.pool(options, hosts...).Connect(s.t.Context(), nil)
}
