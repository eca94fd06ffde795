package remote

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	loginsAtOnce = 32
	// A login that takes longer than this gives up its place, so that silent hosts hold up no others.
	loginTurn = 2 * time.Second
)

// Connect reaches every host and proves that it gives root. It calls report, which may be nil, once for each host
// as its result arrives, never concurrently. The error joins one *cluster.Problem for each distinct cause.
func (p *Pool) Connect(ctx context.Context, report func(host string, err error)) error {
	ctx, release := p.whileOpen(ctx)
	defer release()
	p.forgetFailures()

	problems := map[*host]*cluster.Problem{}
	finish := func(h *host, err error) {
		if err != nil {
			problems[h] = place(err, h.Name, cluster.Refused)
			err = problems[h]
		}
		if report != nil {
			report(h.Name, err)
		}
	}
	// Keys behind a jump host can be seen only once that is trusted, so there may be a round for each level.
	for pending := p.order; len(pending) > 0; {
		unknown := map[*host]*unknownKey{}
		checkRootOnAll(ctx, pending, func(h *host, err error) {
			if key, ok := errors.AsType[*unknownKey](err); ok {
				unknown[h] = key
			} else if ctx.Err() == nil {
				finish(h, err)
			}
		})
		pending = nil
		var keys []*unknownKey
		for _, h := range p.order {
			if key := unknown[h]; key != nil {
				pending = append(pending, h)
				keys = append(keys, key)
			}
		}
		trusted := len(keys) == 0 || p.known.confirm(ctx, keys)
		if ctx.Err() != nil {
			return ended(ctx)
		}
		if !trusted {
			for _, h := range pending {
				finish(h, p.known.untrusted(unknown[h]))
			}
			break
		}
	}

	var inOrder []*cluster.Problem
	for _, h := range p.order {
		if problem := problems[h]; problem != nil {
			inOrder = append(inOrder, problem)
		}
	}
	return merge(inOrder)
}

// checkRootOnAll calls done for each host, always on the caller's goroutine.
func checkRootOnAll(ctx context.Context, hosts []*host, done func(*host, error)) {
	type result struct {
		host *host
		err  error
	}
	results := make(chan result, len(hosts))
	turns := make(chan struct{}, loginsAtOnce)
	for _, h := range hosts {
		go func() {
			turns <- struct{}{}
			leave := sync.OnceFunc(func() { <-turns })
			defer time.AfterFunc(loginTurn, leave).Stop()
			defer leave()
			results <- result{h, h.checkRoot(ctx)}
		}()
	}
	for range hosts {
		r := <-results
		done(r.host, r.err)
	}
}

func (h *host) checkRoot(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var out strings.Builder
	if err := h.run(ctx, "id -u", &out); err != nil {
		return err
	}
	if strings.TrimSpace(out.String()) != "0" {
		return refused("sudo did not give root", "let the login user run any command as root, or log in as root with --user root",
			"id -u printed "+h.pool.secrets.clean(out.String()))
	}
	return nil
}

// forgetFailures lets an operator who has fixed something try again at once. Refused passwords stay refused.
func (p *Pool) forgetFailures() {
	p.operator.declined.Clear()
	p.keys.failed.Clear()
	p.secrets.forgetMisses()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.servers {
		s.forgetFailure()
	}
}
