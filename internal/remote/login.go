package remote

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	byKey       = "publickey"
	byPassword  = "password"
	byQuestions = "keyboard-interactive"

	// sshd allows six failures by default. A password at hand must get its turn before an agent's keys use them up.
	keysBeforePassword = 4
	maxCodes           = 3
)

var errKeysRefused = errors.New("no key was accepted")

type login struct {
	server  *server
	ctx     context.Context
	timeout *pausableTimeout
	wire    *wire

	identities *identities
	offered    []string
	steps      int // methods that sshd has accepted so far
	notices    string
	failure    error // from inside a method, whose errors the library swallows

	pending          *offer
	passwordHadTurn  bool
	outOfPasswords   bool
	questioned       bool // in the latest keyboard-interactive exchange
	coded            bool
	codes, exchanges int
}

func (l *login) close() {
	l.settle(undecided)
	if l.identities != nil {
		l.identities.close()
	}
}

func (l *login) settle(v verdict) {
	if l.pending == nil {
		return
	}
	if v == accepted {
		l.server.mu.Lock()
		l.server.password = l.pending.text
		l.server.mu.Unlock()
	}
	l.pending.settle(v)
	l.pending = nil
}

func (l *login) notice(text string) error {
	if strings.TrimSpace(text) != "" {
		l.notices = text
	}
	return nil
}

func (l *login) lastNotice() string { return lastLines(l.server.pool.secrets.clean(l.notices), 3) }

// next is called whenever sshd wants more, and picks what to try.
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	s := l.server
	switch {
	case l.failure != nil:
		return nil, l.failure
	case l.wire.broken.Load():
		return nil, errors.New("connection closed")
	case containsAny(l.notices, "system is booting up", "system is going down"):
		return nil, lost("the host takes no logins while it starts or stops", "wait for it", l.lastNotice())
	case len(state.PartialSuccessMethods) > l.steps:
		l.steps = len(state.PartialSuccessMethods)
		l.settle(accepted)
	case l.coded:
		l.settle(doubted)
	case l.pending != nil:
		l.settle(rejected)
		l.outOfPasswords = !s.pool.operator.present() && !l.hasPassword()
	}
	l.coded = false

	may := func(method string) bool { return slices.Contains(state.AllowedMethods, method) && s.allows(method) }
	questions := may(byQuestions) && (l.exchanges == 0 || l.questioned) && l.codes < maxCodes
	passwordFirst := (questions || may(byPassword)) && len(l.offered) >= keysBeforePassword && !l.passwordHadTurn && l.hasPassword()
	if may(byKey) && !passwordFirst {
		if l.identities == nil {
			l.identities = s.pool.keys.identities(l.ctx, s.target, l.timeout)
		}
		if name, signer := l.identities.next(); signer != nil {
			l.offered = append(l.offered, name)
			return ssh.PublicKeys(signer), nil
		}
	}
	if l.identities != nil && l.identities.locked != nil && !s.pool.operator.present() && !l.hasPassword() {
		return nil, l.identities.locked
	}
	l.passwordHadTurn = true
	switch {
	case questions && !l.outOfPasswords: // an exchange that is begun and left would count as another failure
		l.exchanges, l.questioned = l.exchanges+1, false
		return ssh.KeyboardInteractive(l.answer), nil
	case may(byPassword), l.outOfPasswords:
		text, err := l.password()
		return ssh.Password(text), err
	}
	return nil, l.refusal(state.AllowedMethods)
}

func (l *login) need() need {
	s := l.server
	return need{account: account{s.pool.secrets.login, s.User}, name: s.name, machine: s.machine(), stored: s.Password}
}

func (l *login) hasPassword() bool {
	secrets := l.server.pool.secrets
	candidates, err := secrets.candidates(l.need())
	return err != nil || secrets.firstViable(candidates, l.need()) != nil
}

func (l *login) password() (string, error) {
	defer l.timeout.pause()()
	l.settle(rejected) // asked twice in one exchange
	var err error
	if l.pending, err = l.server.pool.secrets.offer(l.ctx, l.need()); err == nil {
		return l.pending.text, nil
	}
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && problem.Outcome == 0 && l.steps == 0 && l.server.Password.Reveal() == "" {
		if candidates, _ := l.server.pool.secrets.candidates(l.need()); len(candidates) == 0 {
			keys := l.refusal(nil)
			keys.What += ": no key was accepted, and no password was given"
			keys.Fix += "; for a password, " + problem.Fix
			keys.Log = append(keys.Log, problem.Log...)
			return "", keys
		}
	}
	return "", err
}

func (l *login) answer(name, instruction string, questions []string, echo []bool) ([]string, error) {
	_ = l.notice(instruction)
	answers := make([]string, len(questions))
	for i, question := range questions {
		l.questioned = true
		says := func(pattern string) bool { return regexp.MustCompile(`(?i)` + pattern).MatchString(question) }
		switch {
		case says(`\b(new|current|old)\b.*password`):
			l.failure = passwordExpired()
		case !echo[i] && says(`password`) && !says(`one.time|\b([th]?otp|oath|token|code|passcode|yubikey)\b`):
			answers[i], l.failure = l.password()
		default:
			answers[i], l.failure = l.oneTimeAnswer(strings.TrimSpace(name+"\n"+instruction), question, echo[i])
		}
		if l.failure != nil {
			return nil, l.failure
		}
	}
	return answers, nil
}

// oneTimeAnswer passes a question on to the operator. The answer is never kept.
func (l *login) oneTimeAnswer(preface, question string, echo bool) (string, error) {
	defer l.timeout.pause()()
	s := l.server
	if !l.coded {
		l.coded, l.codes = true, l.codes+1
	}
	release, err := s.pool.operator.take(l.ctx)
	if err != nil {
		return "", err
	}
	defer release()
	question = s.pool.secrets.clean(preface + "\n" + question)
	prompt := cluster.Printable(fmt.Sprintf("%s@%s asks: %s", s.User, s.name, question))
	text, err := s.pool.operator.ask(l.ctx, "code", cluster.TextQuestion{Prompt: prompt, Echo: echo})
	if errors.Is(err, errNoAnswer) {
		return "", refused("the login asks a question that only a person can answer",
			"run in a terminal without --yes and answer it, or use a key that needs no second factor", question)
	}
	return text, err
}

func (l *login) refusal(methods []string) *cluster.Problem {
	if l.identities != nil && l.identities.locked != nil {
		locked := *l.identities.locked
		return &locked
	}
	var details []string
	if len(methods) > 0 {
		details = append(details, "sshd accepts: "+strings.Join(methods, ", "))
	}
	if len(l.offered) > 0 {
		details = append(details, "keys offered: "+strings.Join(l.offered, ", "))
	}
	if l.identities != nil {
		details = append(details, l.identities.notes...)
	}
	what := "the login as " + l.server.User + " was refused"
	if l.codes > 0 {
		return refused(what, "check the password and the one-time code", details...)
	}
	problem := refused(what, "check the user (--user) and the key (--identity, or ssh-add), and that the host's authorized_keys has it", details...)
	problem.Err = errKeysRefused
	return problem
}

func passwordExpired() error {
	return refused("the login user's password has expired", "log in once with ssh and change it")
}
