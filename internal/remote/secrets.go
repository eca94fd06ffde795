package remote

import (
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubehop/kubehop/internal/cluster"
)

// source is where an unattended run finds one kind of secret.
type source struct{ name, flag, variable, file string }

// secrets knows every password and passphrase of a run.
type secrets struct {
	login, sudo, passphrase source
	operator                *operator

	mu        sync.Mutex
	supplied  map[string]string // by file
	hidden    []string          // longest first, so that a secret inside another leaves nothing behind
	passwords map[passwordID]*password
	typed     map[account][]*password
	misses    map[account]int // answers typed since the last good one
}

const (
	loginVariable      = "KUBEHOP_SSH_PASSWORD"
	sudoVariable       = "KUBEHOP_SUDO_PASSWORD"
	passphraseVariable = "KUBEHOP_KEY_PASSPHRASE"
)

func newSecrets(options Options, operator *operator) *secrets {
	s := &secrets{
		login:      source{"SSH password", "--password-file", loginVariable, options.PasswordFile},
		sudo:       source{"sudo password", "--sudo-password-file", sudoVariable, options.SudoPasswordFile},
		passphrase: source{"key passphrase", "--passphrase-file", passphraseVariable, options.PassphraseFile},
		operator:   operator,
		supplied:   map[string]string{},
		passwords:  map[passwordID]*password{},
		typed:      map[account][]*password{},
		misses:     map[account]int{},
	}
	s.hide(os.Getenv(loginVariable), os.Getenv(sudoVariable), os.Getenv(passphraseVariable))
	return s
}

func (src source) origin() string {
	if src.file != "" {
		return src.file
	}
	return src.variable
}

func (src source) advice() string {
	return "pass " + src.flag + " FILE, set " + src.variable + ", or run in a terminal without --yes and type it"
}

// read returns the secret from the file or the variable, or nothing. A file is read once, as it may be a pipe.
func (s *secrets) read(src source) (string, error) {
	if src.file == "" {
		return os.Getenv(src.variable), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if text, known := s.supplied[src.file]; known {
		return text, nil
	}
	content, err := os.ReadFile(src.file)
	if err != nil {
		return "", badInput("cannot read "+src.flag+": "+err.Error(), "name a file whose first line is the "+src.name)
	}
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // neither decoder fails
	text, _, _ := strings.Cut(string(content), "\n")
	if text = strings.TrimSuffix(text, "\r"); text == "" {
		return "", badInput(src.flag+": the first line of "+src.file+" is empty", "put the "+src.name+" on that line")
	}
	s.supplied[src.file] = text
	s.hideLocked(text)
	return text, nil
}

func (s *secrets) hide(texts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range texts {
		s.hideLocked(text)
	}
}

func (s *secrets) hideLocked(text string) {
	if text != "" && !slices.Contains(s.hidden, text) {
		at, _ := slices.BinarySearchFunc(s.hidden, text, func(a, b string) int { return len(b) - len(a) })
		s.hidden = slices.Insert(s.hidden, at, text)
	}
}

// clean makes text from a host fit to show.
func (s *secrets) clean(text string) string {
	s.mu.Lock()
	var pairs []string
	for _, secret := range s.hidden {
		pairs = append(pairs, secret, "\x00")
	}
	s.mu.Unlock()
	// Removing an escape can join the halves of a secret, so look both before and after.
	mask := strings.NewReplacer(pairs...)
	parts := strings.Split(mask.Replace(strings.ReplaceAll(text, "\x00", "")), "\x00")
	for i, part := range parts {
		parts[i] = mask.Replace(cluster.Printable(part))
	}
	return strings.TrimSpace(strings.ReplaceAll(strings.Join(parts, "\x00"), "\x00", "[secret]"))
}

// childEnvironment keeps the secrets from the programs that kubehop starts.
func childEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == loginVariable || name == sudoVariable || name == passphraseVariable
	})
}
