// Package remote runs scripts as root on an inventory's hosts, and opens TCP connections from them, over SSH.
// Start with Pool in pool.go. A host (host.go) is reached through a server (server.go), which holds its SSH connections
// (link.go). sudo.go gets a root shell, and script.go fills in what is sent to it, from internal/script/remote.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

type Options struct {
	// User, Identity and Jump override the inventory.
	User, Identity, Jump string
	AcceptNewHostKeys    bool
	// Each file holds one secret, and wins over the matching environment variable.
	PasswordFile, SudoPasswordFile, PassphraseFile string
	// Ask is nil when nobody is there to answer.
	Ask cluster.Asker
}

// timing holds every wait. The defaults report a silent host within 30 seconds.
type timing struct {
	login     time.Duration // from the first packet to a finished login, prompts aside
	start     time.Duration // from an open session to a shell that takes a script
	keepalive time.Duration
	backoff   time.Duration // the first pause before dialling again
	queue     time.Duration // how long a command waits for a session before another connection is made
}

// Pool keeps a connection to each host, and makes it again when it drops. It is safe for concurrent use.
type Pool struct {
	options Options
	timing  timing
	order   []*host
	hosts   map[string]*host
	life    context.Context
	end     context.CancelCauseFunc

	operator *operator
	secrets  *secrets
	keys     *keyring
	known    *knownHosts
	config   sshConfig

	mu      sync.Mutex
	jumps   map[string]*server // shared by all hosts behind them
	servers []*server
}

var errClosed = errors.New("the SSH connections were closed")

// NewPool connects to nothing yet.
func NewPool(hosts []inventory.Host, options Options) *Pool {
	p := &Pool{
		options: options,
		timing: timing{
			login: 20 * time.Second, start: 25 * time.Second, keepalive: 4 * time.Second,
			backoff: 250 * time.Millisecond, queue: time.Second,
		},
		hosts:    map[string]*host{},
		operator: newOperator(options.Ask),
		config:   findSSHConfig(),
		jumps:    map[string]*server{},
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	p.secrets = newSecrets(options, p.operator)
	p.keys = &keyring{secrets: p.secrets}
	p.known = newKnownHosts(options.AcceptNewHostKeys, p.operator)
	for _, entry := range hosts {
		p.secrets.hide(entry.Password.Reveal(), entry.SudoPassword.Reveal())
		for _, jump := range entry.Jumps {
			p.secrets.hide(jump.Password.Reveal())
		}
		h := &host{Host: entry, pool: p}
		p.hosts[entry.Name] = h
		p.order = append(p.order, h)
	}
	return p
}

// Run runs a POSIX sh script as root and streams exactly its standard output to stdout, which may be nil.
// A script that ends badly gives an *ExitError. After cluster.ErrLost the script may or may not have run: Run
// never repeats it. Cancelling ctx abandons the script, which may run on; stdout is not written after Run returns.
func (p *Pool) Run(ctx context.Context, host, script string, stdout io.Writer) error {
	if stdout == nil {
		stdout = io.Discard
	}
	return p.use(ctx, host, func(ctx context.Context) error { return p.hosts[host].run(ctx, script, stdout) })
}

// Send is Run for a script that reads size bytes of input, and whose output is not wanted. If the connection or the
// input fails, the script may see an early end, so it must check what it got. input is not read after Send returns.
func (p *Pool) Send(ctx context.Context, host, script string, size int64, input io.Reader) error {
	return p.use(ctx, host, func(ctx context.Context) error { return p.hosts[host].runWithInput(ctx, script, size, input) })
}

// Dial opens a TCP connection to addr as seen from host. The connection outlives ctx.
func (p *Pool) Dial(ctx context.Context, host, addr string) (conn net.Conn, err error) {
	err = p.use(ctx, host, func(ctx context.Context) (err error) {
		conn, err = p.hosts[host].dial(ctx, addr)
		return err
	})
	return conn, err
}

// Close drops every connection, and ends the calls that use them.
func (p *Pool) Close() error {
	p.end(errClosed)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.servers {
		s.closeLinks()
	}
	return nil
}

// use runs action for one host. A host that was down during Connect may show its key for the first time here.
func (p *Pool) use(ctx context.Context, name string, action func(context.Context) error) error {
	if p.hosts[name] == nil {
		return fmt.Errorf("host %q is not in the inventory", name)
	}
	ctx, release := p.whileOpen(ctx)
	defer release()
	err := context.Cause(ctx)
	for ctx.Err() == nil {
		err = action(ctx)
		unknown, ok := errors.AsType[*unknownKey](err)
		if !ok {
			break
		}
		if !p.known.confirm(ctx, []*unknownKey{unknown}) {
			err = p.known.untrusted(unknown)
			break
		}
	}
	if err != nil && ctx.Err() != nil {
		return ended(ctx)
	}
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && problem.Where == "" {
		return place(problem, name, cluster.Failed)
	}
	return err
}

// whileOpen returns a context that also ends when the pool is closed.
func (p *Pool) whileOpen(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if p.life.Err() != nil {
		cancel(errClosed)
	}
	stop := context.AfterFunc(p.life, func() { cancel(errClosed) })
	return ctx, func() { stop(); cancel(nil) }
}

// ended says why a context from whileOpen is over.
func ended(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errClosed) {
		return errClosed
	}
	return ctx.Err()
}
