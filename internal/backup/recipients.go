package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"filippo.io/age"
	"filippo.io/age/agessh"

	"github.com/kubehop/kubehop/internal/textfile"
)

// RecipientFix says what a recipient looks like.
const RecipientFix = "give a public key: age1..., ssh-ed25519 ... or ssh-rsa ...; `age-keygen` or `ssh-keygen -t ed25519` makes one"

const keyFileLimit = 1 << 20

// ReadRecipients takes a public key, or the path of a file with one on each line, and returns the keys.
// No error of this file repeats what was given, which may be a private key.
func ReadRecipients(given string) ([]string, error) {
	given = strings.TrimSpace(given)
	_, keyErr := parseRecipient(given)
	if keyErr == nil {
		return []string{given}, nil
	}
	if rest, inHome := strings.CutPrefix(given, "~/"); inHome { // no shell expands what is typed in the wizard
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		given = filepath.Join(home, rest)
	}
	if _, err := os.Stat(given); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("there is no such file, and %w", keyErr)
	}
	text, err := textfile.Read(given, keyFileLimit)
	if err != nil {
		return nil, err
	}
	var keys []string
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if _, err := parseRecipient(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", given, i+1, err)
		}
		keys = append(keys, line)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no public key", given)
	}
	return keys, nil
}

// CheckRecipients fails unless a file can be encrypted to all these public keys at once.
func CheckRecipients(keys []string) error {
	_, err := parseRecipients(keys)
	return err
}

func parseRecipients(keys []string) (recipients []age.Recipient, err error) {
	for _, key := range keys {
		recipient, err := parseRecipient(key)
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, recipient)
	}
	if len(recipients) > 0 {
		_, err = age.Encrypt(io.Discard, recipients...) // age does not mix post-quantum keys with others
	}
	return recipients, err
}

func parseRecipient(key string) (age.Recipient, error) {
	switch {
	case strings.Contains(key, "AGE-SECRET-KEY-"), strings.Contains(key, "PRIVATE KEY"):
		return nil, errors.New("this is a private key, where its public key belongs")
	case strings.ContainsFunc(key, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return nil, errors.New("a public key must be one line of text")
	case strings.HasPrefix(key, "age1"):
		if recipients, err := age.ParseRecipients(strings.NewReader(key)); err == nil {
			return recipients[0], nil
		}
		return nil, errors.New("this age public key is mistyped, or needs a plugin, which kubehop does not run")
	case strings.HasPrefix(key, "ssh-ed25519"), strings.HasPrefix(key, "ssh-rsa"):
		if recipient, err := agessh.ParseRecipient(key); err == nil {
			return recipient, nil
		}
		return nil, errors.New("this SSH public key is mistyped, or is an RSA key of under 2048 bits")
	}
	return nil, errors.New("this is no age, ssh-ed25519 or ssh-rsa public key")
}
