package remote

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	// A refusal is remembered this long, as sshd and fail2ban punish an address that keeps failing.
	refusalMemory = 30 * time.Second
	// A host that has just booted may refuse a good key until its home directories or directory service are up.
	refusalsAfterReboot = 4
)

// server holds the connections to one target, and paces the attempts to make them.
type server struct {
	*target
	pool *Pool
	via  *server

	mu        sync.Mutex
	links     []*link
	attempt   *attempt
	failure   error
	failures  int
	notBefore time.Time
	grace     int    // refusals of a key that still count as transient
	password  string // the one that logged in, for sudo to try
}

// attempt is one login, shared by all who wait for it.
type attempt struct {
	done    chan struct{}
	err     error
	waiters int
	cancel  context.CancelFunc
}

func (p *Pool) newServer(t *target, via *server) *server {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &server{target: t, pool: p, via: via}
	p.servers = append(p.servers, s)
	return s
}

func (s *server) closeLinks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		l.close(errClosed)
	}
}

// machine tells servers apart, also those with one address behind different jump hosts.
func (s *server) machine() string {
	if s.via != nil {
		return s.via.machine() + " " + s.address()
	}
	return s.settings.get("proxycommand") + " " + s.address()
}

func (s *server) forgetFailure() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure, s.failures, s.notBefore = nil, 0, time.Time{}
}

func (s *server) loginPassword() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.password
}

// connected returns the live connections, after making one if there is none.
func (s *server) connected(ctx context.Context) ([]*link, error) {
	s.mu.Lock()
	if links := s.liveLocked(); len(links) > 0 {
		s.mu.Unlock()
		return links, nil
	}
	a := s.attemptLocked()
	a.waiters++
	s.mu.Unlock()

	select {
	case <-a.done:
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		// A caller that only ran out of time will be back, and a slow login should be there for it.
		a.waiters--
		if a.waiters == 0 && s.attempt == a && errors.Is(ctx.Err(), context.Canceled) {
			a.cancel()
			s.attempt = nil
		}
		return nil, context.Cause(ctx)
	}
	if a.err != nil {
		return nil, a.err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if links := s.liveLocked(); len(links) > 0 {
		return links, nil
	}
	return nil, lost("the connection was closed right after the login", checkSSHD, s.address())
}

func (s *server) liveLocked() []*link {
	s.links = slices.DeleteFunc(s.links, func(l *link) bool { return l.life.Err() != nil })
	return slices.Clone(s.links)
}

func (s *server) attemptLocked() *attempt {
	if s.attempt != nil {
		return s.attempt
	}
	ctx, cancel := context.WithCancel(s.pool.life)
	a := &attempt{done: make(chan struct{}), cancel: cancel}
	pause := time.Until(s.notBefore)
	if pause > 0 && !errors.Is(s.failure, cluster.ErrLost) {
		a.err = s.failure
		cancel()
		close(a.done)
		return a
	}
	s.attempt = a
	go func() {
		defer close(a.done)
		defer cancel()
		var l *link
		err := sleep(ctx, pause)
		if err == nil {
			l, err = s.logIn(ctx)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.attempt == a {
			s.attempt = nil
		}
		a.err = err
		if err == nil {
			if s.pool.life.Err() != nil { // Close has not seen this one
				l.close(errClosed)
			}
			s.links = append(s.links, l)
			s.failure, s.failures, s.grace = nil, 0, refusalsAfterReboot
		} else if _, unknown := errors.AsType[*unknownKey](err); !unknown && ctx.Err() == nil {
			a.err = s.failedLocked(err)
		}
	}()
	return a
}

func (s *server) failedLocked(err error) error {
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && errors.Is(err, errKeysRefused) && s.grace > 0 {
		s.grace--
		s.failures = max(s.failures, 4)
		err = lost(problem.What, problem.Fix, problem.Log...)
	}
	pause := refusalMemory
	if errors.Is(err, cluster.ErrLost) {
		pause = backoff(s.pool.timing.backoff, s.failures)
	}
	s.failure, s.failures, s.notBefore = err, s.failures+1, time.Now().Add(pause)
	return err
}
