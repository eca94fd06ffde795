package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

const passphraseVariable = "KUBEHOP_KEY_PASSPHRASE"

// ErrNoKey marks an encrypted backup that none of the private keys at hand opens.
var ErrNoKey = errors.New("no private key opens the backup")

// Keys are private keys. The passphrase of one is asked for only once a backup proves to be encrypted to it.
type Keys struct {
	paths      []string
	identities []age.Identity
	// skipped says why keys were passed over, such as for want of a passphrase.
	skipped []string
}

// LoadKeys reads age and SSH private keys: those named, or else the usable ones in ~/.ssh. ask may be nil.
func LoadKeys(ctx context.Context, paths []string, ask cluster.Asker) (*Keys, error) {
	keys, named := &Keys{}, len(paths) > 0
	if !named {
		paths = usualKeys()
	}
	for _, path := range paths {
		identities, err := keys.read(ctx, path, ask)
		if err == nil {
			keys.paths = append(keys.paths, path)
			keys.identities = append(keys.identities, identities...)
		} else if named {
			return nil, cluster.InputError(cluster.Printable(err.Error()),
				"name a file that age-keygen wrote, or an SSH private key of type ed25519 or RSA").At("--backup-identity")
		}
	}
	return keys, nil
}

// CheckIdentities fails if one of the files is no usable private key.
func CheckIdentities(paths []string) (err error) {
	if len(paths) > 0 {
		_, err = LoadKeys(context.Background(), paths, nil)
	}
	return err
}

func usualKeys() []string {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	dir := filepath.Join(home, ".ssh")
	paths := []string{filepath.Join(dir, "id_ed25519"), filepath.Join(dir, "id_rsa")}
	entries, _ := os.ReadDir(dir) // a refusal names the keys that were tried
	for _, entry := range entries {
		if name, public := strings.CutSuffix(entry.Name(), ".pub"); public && !slices.Contains(paths, filepath.Join(dir, name)) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func (k *Keys) read(ctx context.Context, path string, ask cluster.Asker) ([]age.Identity, error) {
	if strings.Contains(path, "AGE-SECRET-KEY-") || strings.Contains(path, "PRIVATE KEY") {
		return nil, errors.New("this is a private key itself, where the path of its file belongs")
	}
	text, err := textfile.Read(path, keyFileLimit)
	if err != nil {
		return nil, err
	}
	if identities, err := age.ParseIdentities(strings.NewReader(text)); err == nil {
		return identities, nil
	}
	identity, err := agessh.ParseIdentity([]byte(text))
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		identity, err = k.lockedKey(ctx, path, []byte(text), locked.PublicKey, ask)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is no private key that can decrypt a backup: %w", path, err)
	}
	return []age.Identity{identity}, nil
}

func (k *Keys) lockedKey(ctx context.Context, path string, pem []byte, public ssh.PublicKey, ask cluster.Asker) (age.Identity, error) {
	if public == nil { // the old PEM format hides it
		text, err := os.ReadFile(path + ".pub")
		if err != nil {
			return nil, err
		}
		if public, _, _, _, err = ssh.ParseAuthorizedKey(text); err != nil {
			return nil, err
		}
	}
	identity, err := agessh.NewEncryptedSSHIdentity(public, pem, func() ([]byte, error) { return passphrase(ctx, path, pem, ask) })
	return skippable{identity, k}, err
}

// skippable lets the other keys be tried when one stays locked. age would stop at it.
type skippable struct {
	age.Identity
	keys *Keys
}

func (s skippable) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	fileKey, err := s.Identity.Unwrap(stanzas)
	if err != nil && !errors.Is(err, age.ErrIncorrectIdentity) {
		s.keys.skipped = append(s.keys.skipped, cluster.Printable(err.Error()))
		return nil, age.ErrIncorrectIdentity
	}
	return fileKey, err
}

func passphrase(ctx context.Context, path string, pem []byte, ask cluster.Asker) ([]byte, error) {
	const mostTries = 3
	text, prompt := os.Getenv(passphraseVariable), "Passphrase for "+path+", to decrypt the backup"
	for tries := 0; ; tries++ {
		if _, err := ssh.ParseRawPrivateKeyWithPassphrase(pem, []byte(text)); err == nil {
			return []byte(text), nil
		}
		if ask == nil {
			return nil, fmt.Errorf("%s needs its passphrase in $%s", path, passphraseVariable)
		} else if tries == mostTries {
			return nil, fmt.Errorf("the passphrase for %s was wrong", path)
		}
		answer, err := ask.Ask(ctx, cluster.TextQuestion{Prompt: prompt})
		if err != nil || answer.Choice != cluster.Yes {
			return nil, errors.Join(fmt.Errorf("no passphrase was given for %s", path), err)
		}
		text, prompt = answer.Text, "That was wrong. Passphrase for "+path
	}
}

// unlock finds the key of a backup, and moves it to the front so that no other passphrase is asked for again.
func (k *Keys) unlock(saved *cluster.Saved) error {
	k.skipped = nil
	for i, identity := range k.identities {
		err := readFile(filepath.Join(saved.Dir, saved.Snapshot.Name), k.identities[i:i+1], func(*io.SectionReader) error { return nil })
		if err == nil {
			k.identities[0], k.identities[i] = identity, k.identities[0]
			return nil
		} else if _, other := errors.AsType[*age.NoIdentityMatchError](err); !other {
			return damaged(saved, fmt.Errorf("%s: %w", saved.Snapshot.Name, err))
		}
	}
	problem := cluster.Refusal("the backup is encrypted, and no private key at hand opens it",
		"name the private key of one of its recipients with --backup-identity FILE").At(saved.Dir).Wrapping(ErrNoKey)
	for _, recipient := range saved.Recipients {
		problem.Log = append(problem.Log, "recipient: "+cluster.Printable(recipient))
	}
	for _, path := range k.paths {
		problem.Log = append(problem.Log, "tried: "+cluster.Printable(path))
	}
	problem.Log = append(problem.Log, k.skipped...)
	return problem
}
