//go:build openssh

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/inventory"
)

func TestOpenSSHConfiguration(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	user := s.account("sh", freeSudo)
	_, public := s.keygen(user+" key", "", "-t", "ed25519")
	s.authorize(public)
	d := s.newSSHD("127.0.0.1")
	d.start()
	s.write("other hosts", "pinned-name "+d.key.line())
	included := s.write("included", fmt.Sprintf("Host cp? !cp9\n HostName 127.0.0.1\n Port %d\n HostKeyAlias pinned-name\n", d.port))
	common := fmt.Sprintf("Include %s\nHost *\n IdentityFile \"~/.ssh/%%r key\"\n UserKnownHostsFile %q\n", included, s.path("other hosts"))

	s.write("config", common+"Match final exec \"test %p = "+fmt.Sprint(d.port)+"\"\n User "+user+"\n")
	wantOutput(t, s.connect(Options{}, inventory.Host{Name: "cp1"}), "cp1", `echo "$SUDO_USER"`, user+"\n")

	file := s.write("another config", common+" User "+user+"\n")
	for _, program := range []string{"ssh", ""} {
		p := s.pool(Options{}, inventory.Host{Name: "cp1", SSHArgs: []string{"-F", file}})
		p.config.program = program
		wantOutput(t, p, "cp1", `echo "$SUDO_USER"`, user+"\n")
	}

	s.write("config", "Host *\n Prot 22\n")
	wantError(t, s.fail(Options{}, d.host("cp1", "")), s.path("config"), "line 2")
}

func TestOpenSSHChainOfJumpHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outer, inner, a, b := s.sshd("MaxSessions 0"), s.sshd(), s.sshd(), s.sshd()
	gate, cable := outer.behind("gate", "")
	hosts := []inventory.Host{a.host("cp1", ""), b.host("cp2", "")}
	for i := range hosts {
		hosts[i].Jumps = []inventory.Login{gate.Login, inner.host("", "").Login}
	}
	p := s.connect(Options{}, hosts...)
	wantFaithfulScripts(t, p, "cp2")
	wantEcho(t, must(p.Dial(t.Context(), "cp1", echoServer(t))))
	inner.wantLogged("Accepted publickey", 1)
	cable.cut()
	eventually(t, "the chain is made again", func() bool { return p.Run(t.Context(), "cp1", "true", nil) == nil })
	outer.wantLogged("Accepted publickey", 2)

	s.write("config", fmt.Sprintf("Host inner\n HostName 127.0.0.1\n Port %d\n ProxyJump root@%s\n", inner.port, outer.addr()))
	s.write("known_hosts", "")
	h := a.host("cp1", "")
	h.SSHArgs = []string{"-J", "inner"}
	operator := typing("", "", "")
	s.connect(Options{Ask: operator}, h)
	operator.wasAsked(t, 3) // each key can be seen only through the one before
	outer.wantLogged("Accepted publickey", 3)

	wantRefusal(t, s.fail(Options{Jump: s.sshd("AllowTcpForwarding no").addr()}, h), "jump host 127.0.0.1 forbids forwarding")
}

func TestOpenSSHProxyCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	jump, h := s.sshd(), s.sshd().host("cp1", "")
	through := fmt.Sprintf("ProxyCommand=ssh -F /dev/null -p %d -i %s -W %%h:%%p 127.0.0.1 -o UserKnownHostsFile=", jump.port, s.path("id_ed25519"))
	h.SSHArgs = []string{"-o", through + s.path("known_hosts")}
	p := s.connect(Options{}, h)
	wantFaithfulScripts(t, p, "cp1")
	jump.wantLogged("Accepted publickey", 1)
	p.Close()
	eventually(t, "the ProxyCommand ends", func() bool { return count(jump.log, "Transferred")+count(jump.log, "Disconnected") > 0 })

	h.SSHArgs = []string{"-o", through + os.DevNull}
	wantRefusal(t, s.fail(Options{}, h), "the ProxyCommand failed", "Host key verification failed")
}

func TestOpenSSHIPv6(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	defer probe.Close()
	s := newSite(t)
	d := s.newSSHD("::1")
	d.start()
	p := s.connect(Options{AcceptNewHostKeys: true}, d.host("cp1", ""))
	must(p.Dial(t.Context(), "cp1", probe.Addr().String())).Close()
	s.command("", "ssh-keygen", "-f", s.path("known_hosts"), "-F", fmt.Sprintf("[::1]:%d", d.port))
	s.connect(Options{Jump: "root@" + d.addr()}, d.host("cp1", ""))
}

func TestOpenSSHMaxSessionsOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.sshd("MaxSessions 1", "AllowTcpForwarding no")
	p := s.connect(Options{}, d.host("cp1", s.account("sh", freeSudo)))
	for range 10 {
		wantOutput(t, p, "cp1", "echo again", "again\n")
	}
	d.wantLogged("Accepted publickey", 1)

	ctx, cancel := context.WithCancel(t.Context())
	long := background(ctx, t, p, "cp1", untilTheEnd(t))
	first, second := must(p.Dial(t.Context(), "cp1", echoServer(t))), must(p.Dial(t.Context(), "cp1", echoServer(t)))
	var group errgroup.Group
	for range 12 {
		group.Go(func() error { return p.Run(t.Context(), "cp1", "true", nil) })
	}
	check(t, group.Wait())
	wantEcho(t, first)
	wantEcho(t, second)
	if len(long) > 0 {
		t.Fatalf("the long command was disturbed: %v", <-long)
	}
	cancel()
	if !errors.Is(<-long, context.Canceled) {
		t.Fatal("cancelling must end the call")
	}
}

func TestOpenSSHAbandonedCommandsDoNotUseUpTheHost(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.connect(Options{}, s.sshd("MaxSessions 1").host("cp1", ""))
	p.timing.queue = 0
	for range maxLinks + 2 {
		ctx, cancel := context.WithCancel(t.Context())
		result := background(ctx, t, p, "cp1", untilTheEnd(t))
		cancel()
		<-result
	}
	wantOutput(t, p, "cp1", "echo free", "free\n")
}

func TestOpenSSHMaxStartups(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.sshd("MaxStartups 3")
	for range 3 {
		idler := must(net.Dial("tcp", d.addr()))
		must(idler.Read(make([]byte, 1)))
		go func() {
			for count(d.log, "MaxStartups") == 0 && sleep(t.Context(), queuePoll) == nil {
			}
			idler.Close()
		}()
	}
	var hosts []inventory.Host
	for i := range 8 {
		hosts = append(hosts, d.host(fmt.Sprint("w", i), ""))
	}
	s.connect(Options{}, hosts...)
	if count(d.log, "MaxStartups") == 0 {
		t.Fatal("sshd dropped nothing")
	}
}

func TestOpenSSHReachesAnHTTP2ServerWithOrWithoutForwarding(t *testing.T) {
	t.Parallel()
	for _, config := range []string{"AllowTcpForwarding yes", "AllowTcpForwarding no", "DisableForwarding yes", "PermitOpen none"} {
		t.Run(config, func(t *testing.T) {
			t.Parallel()
			api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
			api.EnableHTTP2 = true
			api.StartTLS()
			defer api.Close()
			s := newSite(t)
			h, cable := s.sshd(config).behind("cp1", "")
			p := s.connect(Options{}, h)
			client := api.Client()
			client.Transport.(*http.Transport).DialContext = func(ctx context.Context, _, addr string) (net.Conn, error) {
				return p.Dial(ctx, "cp1", addr)
			}
			answers := func() bool {
				response, err := client.Get(api.URL)
				if err != nil {
					return false
				}
				defer response.Body.Close()
				return string(must(io.ReadAll(response.Body))) == "HTTP/2.0"
			}
			if !answers() {
				t.Fatal("no answer over HTTP/2")
			}
			cable.cut()
			eventually(t, "the API answers again", answers)
			_, err := p.Dial(t.Context(), "cp1", closedPort(t).String())
			wantLost(t, err, "Connection refused")
		})
	}
}

func TestOpenSSHEachRelayTool(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.connect(Options{}, s.sshd("AllowTcpForwarding no").host("cp1", s.account("sh", freeSudo)))
	relays := p.hosts["cp1"].route.relays
	for _, program := range relayPrograms {
		t.Run(program, func(t *testing.T) {
			tools := relayWithOnly(program)
			wantEcho(t, must(relays.relay(t.Context(), echoServer(t), tools)))
			eventually(t, "the relay ends with its connection", func() bool {
				relays.mu.Lock()
				defer relays.mu.Unlock()
				return relays.links[0].sessions == 0
			})
			_, err := relays.relay(t.Context(), closedPort(t).String(), tools)
			wantLost(t, err, "no connection can be made from cp1")

			brief := must(relays.relay(t.Context(), serve(t, func(c net.Conn) { fmt.Fprint(c, "last words") }).String(), tools))
			defer brief.Close()
			check(t, brief.SetReadDeadline(time.Now().Add(time.Minute)))
			if got := string(must(io.ReadAll(brief))); got != "last words" {
				t.Fatalf("read %q", got)
			}
		})
	}
	_, err := relays.relay(t.Context(), echoServer(t), relayWithOnly(""))
	wantError(t, err, "no program to relay with")
}

// This one waits for the real deadlines.
func TestOpenSSHSilentHostsDelayNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.sshd()
	frozen, frozenCable := d.behind("frozen", "")
	mute, muteCable := d.behind("mute", "")
	muteCable.quiet.Store(true)
	busy := s.connect(Options{}, frozen, d.host("steady", ""))
	cutOff := background(t.Context(), t, busy, "frozen", untilTheEnd(t))
	patient := background(t.Context(), t, busy, "steady", untilTheEnd(t))
	frozenCable.quiet.Store(true)

	var order []string
	err := s.pool(Options{}, mute, d.host("fine", "")).Connect(t.Context(), func(host string, _ error) { order = append(order, host) })
	wantLost(t, err, "mute: no answer within 20s")
	if fmt.Sprint(order) != "[fine mute]" {
		t.Fatalf("reported in the order %v", order)
	}
	wantLost(t, <-cutOff, "frozen: the host stopped answering")
	if len(patient) > 0 {
		t.Fatalf("a quiet command on a healthy host was cut off: %v", <-patient)
	}
	frozenCable.quiet.Store(false)
	wantOutput(t, busy, "frozen", "echo back", "back\n")
}

func TestOpenSSHHostComesBackFromAReboot(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.newSSHD("127.0.0.1")
	nologin := filepath.Join(s.dir, "nologin")
	d.usePAM("auth requisite pam_nologin.so file=" + nologin + "\nauth required pam_unix.so")
	d.start("PubkeyAuthentication no", "KbdInteractiveAuthentication yes")
	h, cable := d.behind("cp1", s.account("sh", freeSudo))
	h.Password = inventory.NewSecret(awkwardPassword)
	p := s.connect(Options{}, h)

	runs := filepath.Join(s.dir, "runs")
	result := background(t.Context(), t, p, "cp1", "echo ran >>"+runs+"; "+untilTheEnd(t))
	eventually(t, "the script runs", func() bool { return count(runs, "ran") > 0 })
	write(t, nologin, "System is booting up. Unprivileged users are not permitted to log in yet.\n", 0o644)
	cable.cut()
	wantLost(t, <-result, "cp1: the connection was lost")
	wantLost(t, p.Run(t.Context(), "cp1", "true", nil), "System is booting up")
	check(t, os.Remove(nologin))
	wantOutput(t, p, "cp1", "cat "+runs, "ran\n")
}
