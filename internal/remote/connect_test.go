package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

func TestAllProblemsAreListedTogether(t *testing.T) {
	d := newDesk(t)
	fine, w1, w2, down, template := d.fakeHost("fine"), d.fakeHost("w1"), d.fakeHost("w2"), d.fakeHost("down\x1b[2J"), d.fakeHost("template")
	w1.keysRefused.Store(true)
	w2.keysRefused.Store(true)
	down.Port = closedPort(t).Port
	template.Unknown = errors.New("hosts.ini:4: ansible_host is a template")
	p := d.barePool(Options{}, fine, w1, down, w2, template)

	outcomes := map[string]cluster.Outcome{}
	err := p.Connect(t.Context(), func(host string, err error) {
		outcomes[host] = 0
		if err != nil {
			outcomes[host] = cluster.OutcomeOf(err)
		}
	})
	wantError(t, err, "w1, w2: the login as ops was refused", "\ndown: connection refused", "template: hosts.ini:4")
	want := map[string]cluster.Outcome{"fine": 0, "w1": cluster.Refused, "w2": cluster.Refused, down.Name: cluster.Refused, "template": cluster.BadInput}
	if fmt.Sprint(outcomes) != fmt.Sprint(want) || strings.Count(err.Error(), "fix: ") != 3 || template.cable.plugs.Load() != 0 {
		t.Fatalf("reported %v and returned:\n%v", outcomes, err)
	}
	wantOutput(t, p, "fine", "echo usable", "usable\n")
}

func TestSilentHostIsGivenUp(t *testing.T) {
	d := newDesk(t)
	mute := d.fakeHost("mute")
	mute.cable.quiet.Store(true)
	p := d.barePool(Options{}, mute)
	p.timing.login = 50 * time.Millisecond
	wantLost(t, p.Connect(t.Context(), nil), "mute: no answer within")
}

type absent struct{ asked, released chan struct{} }

func (a absent) Ask(ctx context.Context, _ cluster.Question) (cluster.Answer, error) {
	close(a.asked)
	<-ctx.Done()
	close(a.released)
	return cluster.Answer{}, ctx.Err()
}

func TestCancellingTakesAnOpenPromptAway(t *testing.T) {
	d := newDesk(t)
	operator := absent{make(chan struct{}), make(chan struct{})}
	p := d.barePool(Options{Ask: operator}, d.fakeHost("cp1", withPassword("secret")))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-operator.asked; cancel() }()
	if err := p.Connect(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	<-operator.released
}

func (d *desk) fleet(size int, password, stored string) (hosts []*fakeHost, guesses func() int32) {
	for i := range size {
		f := d.fakeHost(fmt.Sprint("w", i), withPassword(password))
		f.Password = inventory.NewSecret(stored)
		hosts = append(hosts, f)
	}
	return hosts, func() (sum int32) {
		for _, f := range hosts {
			sum += f.guesses.Load()
		}
		return sum
	}
}

func TestStalePasswordDoesNotLockASharedAccount(t *testing.T) {
	d := newDesk(t)
	hosts, guesses := d.fleet(8, "current", "stale")
	err := d.barePool(Options{}, hosts...).Connect(t.Context(), nil)
	wantRefusal(t, err, "w0, w1, w2, w3, w4, w5, w6, w7: the SSH password for ops was refused", "not tried further")
	if guesses() != storedTries || strings.Contains(err.Error(), "stale") {
		t.Fatalf("%d guesses: %v", guesses(), err)
	}
}

func TestOneHostWithAnotherPasswordDoesNotStopTheRest(t *testing.T) {
	d := newDesk(t)
	hosts, _ := d.fleet(4, "common", "common")
	odd := d.fakeHost("odd", withPassword("its own"))
	odd.Password = inventory.NewSecret("common")
	hosts = append([]*fakeHost{odd}, hosts...)
	if err := d.barePool(Options{}, hosts...).Connect(t.Context(), nil); err == nil || !strings.HasPrefix(err.Error(), "odd: the SSH password") {
		t.Fatal(err)
	}
	operator := typing("its own")
	check(t, d.barePool(Options{Ask: operator}, hosts...).Connect(t.Context(), nil))
	operator.wasAsked(t, 1)
}

func TestTypoIsTriedOnceAndTheRightPasswordServesAll(t *testing.T) {
	d := newDesk(t)
	hosts, guesses := d.fleet(6, "right", "")
	operator := typing("typo", "right")
	p := d.barePool(Options{Ask: operator}, hosts...)
	check(t, p.Connect(t.Context(), nil))
	hosts[3].cable.cut()
	wantOutput(t, p, "w3", "echo back", "back\n")
	operator.wasAsked(t, 2)
	if guesses() != 1 {
		t.Fatalf("%d guesses", guesses())
	}
}

func TestDecliningEndsTheQuestionsUntilTheNextConnect(t *testing.T) {
	d := newDesk(t)
	hosts, _ := d.fleet(4, "right", "")
	operator := typing()
	p := d.barePool(Options{Ask: operator}, hosts...)
	wantRefusal(t, p.Connect(t.Context(), nil), "no password was given")
	operator.wasAsked(t, 1)
	operator.answers = []string{"", "right"}
	check(t, p.Connect(t.Context(), nil))
}

func TestBadFlagsAndAddressesAreBadInput(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1", withPassword("secret"))
	wantBadInput := func(options Options, phrase string) {
		t.Helper()
		err := d.barePool(options, cp1).Connect(t.Context(), nil)
		wantError(t, err, phrase, "fix: ")
		if cluster.OutcomeOf(err) != cluster.BadInput {
			t.Fatalf("not bad input: %v", err)
		}
	}
	wantBadInput(Options{PasswordFile: d.path("missing")}, "cannot read --password-file")
	wantBadInput(Options{PasswordFile: d.write("empty", "\n")}, "is empty")
	wantBadInput(Options{Identity: d.path("missing")}, "cannot read --identity")
	wantBadInput(Options{Jump: "127.0.0.1:port"}, "cannot read the jump host")

	trace := d.path("ran")
	cp1.User, cp1.SSHArgs = "$(touch "+trace+")", []string{"-o", "ProxyCommand=true %r"}
	wantBadInput(Options{}, "to a shell")
	for _, cp1.Address = range []string{"-V", "a b", "`touch " + trace + "`"} {
		wantBadInput(Options{}, "not a host name")
	}
	if _, err := os.Stat(trace); err == nil {
		t.Fatal("a name was run")
	}
}

func TestHostKeysOfLateAndChangedHosts(t *testing.T) {
	d := newDesk(t)
	cp1, late := d.fakeHost("cp1"), d.fakeHost("late")
	d.write("known_hosts", "# no line end")
	late.cable.down.Store(true)
	operator := typing("", "")
	p := d.barePool(Options{Ask: operator}, cp1, late)
	wantLost(t, p.Connect(t.Context(), nil), "late: ")
	late.cable.down.Store(false)
	wantOutput(t, p, "late", "echo hi", "hi\n")
	operator.wasAsked(t, 2)
	check(t, d.barePool(Options{}, cp1, late).Connect(t.Context(), nil))

	d.write("known_hosts", "127.0.0.1 "+cp1.key.line())
	check(t, d.barePool(Options{}, cp1).Connect(t.Context(), nil))
	wantRefusal(t, d.barePool(Options{}, late).Connect(t.Context(), nil), "not known")

	d.trust(cp1.knownAs() + " " + newKey().line())
	late.HostKey = newKey().line()
	wantRefusal(t, d.barePool(Options{AcceptNewHostKeys: true}, cp1, late).Connect(t.Context(), nil),
		"cp1: the host key has changed", d.path("known_hosts")+":2", "late: the host key has changed", "the inventory has")
}

func TestJumpHostIsSharedAndNamedWhenItFails(t *testing.T) {
	d := newDesk(t)
	gate, cp1, cp2 := d.fakeHost("gate"), d.fakeHost("cp1"), d.fakeHost("cp2")
	d.write("config", fmt.Sprintf("Host gate\n HostName 127.0.0.1\n Port %d\nHost 127.0.0.1\n ProxyJump ops@gate\n", gate.Port))
	check(t, d.barePool(Options{}, cp1, cp2).Connect(t.Context(), nil))
	if got := gate.cable.plugs.Load(); got != 1 {
		t.Fatalf("%d logins to the jump host", got)
	}
	gate.keysRefused.Store(true)
	wantRefusal(t, d.barePool(Options{}, cp1, cp2).Connect(t.Context(), nil), "cp1, cp2: jump host gate: the login as ops was refused")

	d.write("config", "Host *\n HostName 127.0.0.1\n ProxyJump gate\n")
	wantError(t, d.barePool(Options{}, cp1).Connect(t.Context(), nil), "in a circle")
}
