package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

const longestChain = 10

// host is an inventory entry and what has been learnt about it.
type host struct {
	inventory.Host
	pool *Pool

	sudoAsks, sudoWantsTerminal, forwardingForbidden atomic.Bool

	mu    sync.Mutex
	route *route
}

// route holds a host's connections. Relays have their own, so that they never use up a command's session.
type route struct{ commands, relays *server }

func (h *host) unreadable() error {
	unknown := h.UnknownWith(h.pool.options.User, h.pool.options.Identity, h.pool.options.Jump)
	if unknown == nil {
		return nil
	}
	problem := badInput(unknown.Error(), "write the value itself in the inventory")
	if own, ok := errors.AsType[*cluster.Problem](unknown); ok {
		problem = badInput(own.What, cmp.Or(own.Fix, problem.Fix), append([]string{own.Where}, own.Log...)...)
	}
	problem.Err = unknown
	return problem
}

func (h *host) findRoute(ctx context.Context) (*route, error) {
	h.mu.Lock()
	known := h.route
	h.mu.Unlock()
	if known != nil {
		return known, nil
	}
	t, via, err := h.resolve(ctx)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.route == nil {
		h.route = &route{h.pool.newServer(t, via), h.pool.newServer(t, via)}
	}
	return h.route, nil
}

func (h *host) resolve(ctx context.Context) (*target, *server, error) {
	p, login := h.pool, h.Login
	login.User = cmp.Or(p.options.User, login.User)
	if p.options.Identity != "" {
		login.KeyFile, login.KeyText, login.CertFile = p.options.Identity, inventory.Secret{}, ""
		if _, err := os.Stat(p.config.expandHome(login.KeyFile)); err != nil {
			return nil, nil, badInput("cannot read --identity: "+err.Error(), "name a private key file")
		}
	}
	args, err := parseSSHArgs(h.SSHArgs)
	if err != nil {
		return nil, nil, err
	}
	t, err := p.config.resolve(ctx, h.Name, login, args)
	if err != nil {
		return nil, nil, err
	}
	jumps := h.Jumps
	if p.options.Jump != "" || len(jumps) == 0 {
		if jumps, err = parseJumps(cmp.Or(p.options.Jump, t.settings.get("proxyjump"))); err != nil {
			return nil, nil, err
		}
	}
	if p.options.Jump != "" {
		delete(t.settings, "proxycommand")
	}
	via, err := p.chain(ctx, jumps, args.file, 0)
	return t, via, err
}

// chain returns the last server of a list of jump hosts. As in OpenSSH, the first may have jump hosts of its own.
func (p *Pool) chain(ctx context.Context, jumps []inventory.Login, configFile string, depth int) (via *server, err error) {
	if depth > longestChain {
		return nil, badInput("the jump hosts lead to each other in a circle", "set `ProxyJump none` for the first of them in ~/.ssh/config")
	}
	for i, jump := range jumps {
		t, err := p.config.resolve(ctx, jump.Address, jump, sshArgs{file: configFile})
		if err != nil {
			return nil, err
		}
		if i == 0 {
			earlier, err := parseJumps(t.settings.get("proxyjump"))
			if err != nil {
				return nil, err
			}
			if via, err = p.chain(ctx, earlier, configFile, depth+1); err != nil {
				return nil, err
			}
		}
		// ssh offers a jump host none of the destination's keys, but whoever names one key means it for the whole way.
		t.KeyFile = cmp.Or(t.KeyFile, p.options.Identity)
		via = p.shareJump(p.newServer(t, via))
	}
	return via, nil
}

func (p *Pool) shareJump(s *server) *server {
	id := fmt.Sprintf("%q", []string{s.machine(), s.User, s.KeyFile})
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.jumps[id] == nil {
		p.jumps[id] = s
	}
	return p.jumps[id]
}
