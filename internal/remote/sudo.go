package remote

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
)

var errTryAgain = errors.New("try again")

// rootShell returns a shell that runs as root. It learns what sudo wants on first use, and nothing of the caller's
// has been sent yet, so starting over is safe.
func (h *host) rootShell(ctx context.Context) (*shell, error) {
	if err := h.unreadable(); err != nil {
		return nil, err
	}
	var s *server
	if !h.Local {
		route, err := h.findRoute(ctx)
		if err != nil {
			return nil, err
		}
		s = route.commands
	}
	for redialled := false; ; {
		e := elevation{password: h.sudoAsks.Load(), terminal: h.sudoWantsTerminal.Load()}
		began := time.Now()
		sh, err := h.elevate(ctx, s, e)
		if err == nil && e.terminal {
			// On a terminal bash's read takes more than its line, so the script must wait until that is over.
			sh.send(sh.marker.opening() + "\n")
			_, err = sh.await(ctx, sh.marker.signal(listening))
		}
		if err == nil {
			return sh, nil
		}
		switch {
		case !errors.Is(err, io.EOF):
		case sh.exitedByItself():
			err = h.diagnose(sh, e)
		case !redialled && s != nil && sh.link.worthRedialling(began):
			redialled, err = true, errTryAgain
		default:
			err = sh.interrupted(sh.lastOutput(5))
		}
		if sh != nil {
			sh.Close()
		}
		if !errors.Is(err, errTryAgain) {
			return nil, err
		}
	}
}

// elevate may return a shell together with an error, for what it printed.
func (h *host) elevate(ctx context.Context, s *server, e elevation) (*shell, error) {
	// The password is found before sudo starts, as leaving its prompt unanswered counts as a failure on some hosts.
	var password *offer
	outcome := undecided
	if e.password {
		var err error
		if password, err = h.sudoPassword(ctx, s); err != nil {
			return nil, err
		}
		defer func() { password.settle(outcome) }()
	}
	sh, err := h.pool.startShell(ctx, s, &e)
	if err != nil {
		return nil, err
	}
	prompt, isReady := sh.marker.sudoPrompt(), sh.marker.signal(ready)
	signal, err := sh.await(ctx, isReady, prompt)
	if signal != prompt || password == nil {
		return sh, err
	}
	sh.send(password.text + "\n")
	signal, err = sh.await(ctx, isReady, prompt)
	switch {
	case signal == isReady:
		outcome = accepted
	case sh.said("password is expired", "password has expired", "required to change your password"):
		err = passwordExpired()
	case signal == prompt, sh.said("incorrect password", "incorrect authentication"):
		outcome, err = rejected, errTryAgain
	}
	return sh, err
}

func (h *host) sudoPassword(ctx context.Context, s *server) (*offer, error) {
	n := need{account: account{h.pool.secrets.sudo, h.pool.config.user}, name: h.Name, stored: h.SudoPassword}
	if s != nil {
		n.user, n.machine, n.fallback = s.User, s.machine(), s.loginPassword()
	}
	password, err := h.pool.secrets.offer(ctx, n)
	if err == nil && strings.ContainsAny(password.text, "\r\n") {
		password.settle(undecided)
		return nil, badInput("the sudo password has a line break, which sudo cannot read", "remove it, also from the end of the value")
	}
	return password, err
}

// diagnose explains a shell that ended before it was ready.
func (h *host) diagnose(sh *shell, e elevation) error {
	details := sh.lastOutput(5)
	switch {
	case !e.terminal && sh.said("must have a tty"):
		h.sudoWantsTerminal.Store(true)
		return errTryAgain
	case !e.password && sh.said("a password is required", "authentication is required"):
		h.sudoAsks.Store(true)
		return errTryAgain
	case sh.said("password has expired", "password change required"):
		return passwordExpired()
	case sh.said("login as the user"):
		return refused("the host turns this user away", "pass the user that it names with --user, or write it in the inventory", details)
	case sh.said("sudo: not found", "sudo: command not found"):
		return refused("the login user is not root, and sudo is not installed", "install sudo, or log in as root with --user root")
	case sh.said("sudoers file", "not allowed to", "may not run sudo", "can't do that"):
		return refused("sudo does not let the login user run a shell as root",
			"allow it in sudoers, as in `USER ALL=(root) ALL`, or pass another --user", details)
	}
	return refused("the login gave no root shell",
		"check that `ssh HOST sudo /bin/sh -c id` works: the user needs a real login shell and no forced command; "+
			"or pass another --user", details)
}

func containsAny(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
