package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

const (
	// Accounts are often shared by all hosts and locked after three failures. So a password that no host has
	// accepted goes to one host at a time, and is dropped when two refuse it: one alone may just be the odd one out.
	storedTries = 2
	maxMisses   = 3
	// A host that takes longer than this to answer no longer holds up the others.
	verdictWait = 8 * time.Second
)

type account struct {
	source source
	user   string
}

type passwordID struct {
	account
	text string
}

// password is a secret and which hosts have accepted or refused it.
type password struct {
	passwordID
	origin    string
	turn      chan struct{}
	accepted  bool
	tries     int
	refusedBy []string
}

// need is one host's demand for a password.
type need struct {
	account
	name, machine string // for people, and as an identity
	stored        inventory.Secret
	fallback      string // tried when nothing was stored or supplied
}

type verdict int

const (
	undecided verdict = iota
	accepted
	rejected
	doubted // rejected together with a one-time code, so either may be wrong
)

// offer is a password that is being tried on a host. The caller must report the result with settle.
type offer struct {
	text   string
	settle func(verdict)
}

// offer returns the next password worth trying for n, and asks for one when none is left.
func (s *secrets) offer(ctx context.Context, n need) (*offer, error) {
	for {
		candidates, err := s.candidates(n)
		if err != nil {
			return nil, err
		}
		if p := s.firstViable(candidates, n); p == nil {
			if err := s.prompt(ctx, n); errors.Is(err, errNoAnswer) {
				return nil, s.exhausted(candidates, n)
			} else if err != nil {
				return nil, err
			}
		} else if o, err := s.claim(ctx, p, n); o != nil || err != nil {
			return o, err
		}
	}
}

func (s *secrets) candidates(n need) ([]*password, error) {
	supplied, err := s.read(n.source)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []*password
	add := func(text, origin string) {
		if text != "" {
			list = append(list, s.record(n.account, text, origin, storedTries))
		}
	}
	add(n.stored.Reveal(), "the inventory")
	add(supplied, n.source.origin())
	if len(list) == 0 {
		add(n.fallback, "the SSH login")
	}
	return append(list, s.typed[n.account]...), nil
}

func (s *secrets) record(who account, text, origin string, tries int) *password {
	id := passwordID{who, text}
	if s.passwords[id] == nil {
		s.passwords[id] = &password{passwordID: id, origin: origin, tries: tries, turn: make(chan struct{}, 1)}
		s.hideLocked(text)
	}
	return s.passwords[id]
}

func (s *secrets) firstViable(candidates []*password, n need) *password {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range candidates {
		if (p.accepted || p.tries > 0) && !slices.Contains(p.refusedBy, n.machine) {
			return p
		}
	}
	return nil
}

// claim waits until p may be sent. It returns nothing if p was refused in the meantime.
func (s *secrets) claim(ctx context.Context, p *password, n need) (*offer, error) {
	proven := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return p.accepted
	}
	leave := func() {}
	if !proven() {
		select {
		case p.turn <- struct{}{}:
			if proven() {
				<-p.turn
			} else {
				overdue := time.AfterFunc(verdictWait, func() { <-p.turn })
				leave = func() {
					if overdue.Stop() {
						<-p.turn
					}
				}
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if s.firstViable([]*password{p}, n) == nil {
		leave()
		return nil, nil
	}
	return &offer{p.text, func(v verdict) {
		defer leave()
		s.mu.Lock()
		defer s.mu.Unlock()
		switch v {
		case accepted:
			if !p.accepted {
				p.accepted, s.misses[n.account] = true, 0
			}
		case rejected:
			p.tries = max(p.tries-1, 0)
			p.refusedBy = append(p.refusedBy, n.machine)
		case doubted:
			p.tries = max(p.tries-1, 0)
		}
	}}, nil
}

func (s *secrets) prompt(ctx context.Context, n need) error {
	release, err := s.operator.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	candidates, err := s.candidates(n)
	if err != nil || s.firstViable(candidates, n) != nil {
		return err
	}
	s.mu.Lock()
	misses := s.misses[n.account]
	s.mu.Unlock()
	if misses >= maxMisses {
		return errNoAnswer
	}
	prompt := fmt.Sprintf("%s for %s on %s", n.source.name, n.user, n.name)
	if origin, sealed := n.stored.Sealed(); sealed {
		prompt += " (" + origin + " cannot be read)"
	}
	if len(candidates) > 0 {
		prompt = "That password was refused. " + prompt
	}
	text, err := s.operator.ask(ctx, n.source.name+" "+n.user, cluster.TextQuestion{Prompt: cluster.Printable(prompt)})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.misses[n.account]++
	if text != "" {
		p := s.record(n.account, text, "the prompt", 0)
		p.tries = 1
		if p.accepted { // it has worked, so the refusal may have been a directory service that was down
			p.refusedBy = slices.DeleteFunc(p.refusedBy, func(machine string) bool { return machine == n.machine })
		}
		s.typed[n.account] = append(s.typed[n.account], p)
	}
	return nil
}

func (s *secrets) forgetMisses() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.misses)
}

func (s *secrets) exhausted(candidates []*password, n need) error {
	if len(candidates) == 0 {
		var details []string
		if origin, sealed := n.stored.Sealed(); sealed {
			details = append(details, origin+": the value there cannot be read")
		}
		return refused(fmt.Sprintf("the %s for %s is needed", n.source.name, n.user), n.source.advice(), details...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var details []string
	for _, p := range candidates {
		detail := "the password from " + p.origin + " is wrong for " + n.name
		if !slices.Contains(p.refusedBy, n.machine) {
			detail = "the password from " + p.origin + " is not tried further, so that the account is not locked"
		}
		if !slices.Contains(details, detail) {
			details = append(details, detail)
		}
	}
	fix := "check the user name and the password; to give another, " + n.source.advice()
	if n.user == "root" {
		fix += "; sshd refuses any password for root unless PermitRootLogin is yes"
	}
	return refused(fmt.Sprintf("the %s for %s was refused", n.source.name, n.user), fix, details...)
}
