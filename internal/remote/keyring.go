package remote

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
)

// keyring opens encrypted keys, each once for all hosts.
type keyring struct {
	secrets        *secrets
	opened, failed sync.Map // a signer or an error, by the key's text
	typed          []string // guarded by the operator's turn
}

func (k *keyring) unlock(ctx context.Context, name string, pem []byte) (ssh.Signer, error) {
	if signer, ok := k.opened.Load(string(pem)); ok {
		return signer.(ssh.Signer), nil
	}
	release, err := k.secrets.operator.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if signer, ok := k.opened.Load(string(pem)); ok {
		return signer.(ssh.Signer), nil
	}
	if err, ok := k.failed.Load(string(pem)); ok {
		return nil, err.(error)
	}
	signer, err := k.tryPassphrases(ctx, name, pem)
	if err == nil {
		k.opened.Store(string(pem), signer)
	} else if ctx.Err() == nil {
		k.failed.Store(string(pem), err)
	}
	return signer, err
}

func (k *keyring) tryPassphrases(ctx context.Context, name string, pem []byte) (ssh.Signer, error) {
	src := k.secrets.passphrase
	supplied, err := k.secrets.read(src)
	if err != nil {
		return nil, err
	}
	for _, text := range append([]string{supplied}, k.typed...) {
		if text == "" {
			continue
		}
		if signer, err := ssh.ParsePrivateKeyWithPassphrase(pem, []byte(text)); err == nil {
			return signer, nil
		}
	}
	what, prompt := "the key "+name+" needs its passphrase", "Passphrase for "+name
	if supplied != "" {
		what = "the passphrase from " + src.origin() + " does not open the key " + name
	}
	for range maxMisses {
		text, err := k.secrets.operator.ask(ctx, name, cluster.TextQuestion{Prompt: cluster.Printable(prompt)})
		if err != nil || text == "" {
			break
		}
		k.secrets.hide(text)
		signer, err := ssh.ParsePrivateKeyWithPassphrase(pem, []byte(text))
		if err == nil {
			k.typed = append(k.typed, text)
			return signer, nil
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return nil, refused("cannot open the key "+name+": "+err.Error(), "load it with ssh-add")
		}
		what, prompt = "the passphrase does not open the key "+name, "That passphrase is wrong. Passphrase for "+name
	}
	return nil, refused(what, "load the key with ssh-add, or "+src.advice())
}

// lockedKey is an encrypted key that is opened only when a host has said that it would take it.
type lockedKey struct {
	public ssh.PublicKey
	open   func() (ssh.Signer, error)
}

func (k lockedKey) PublicKey() ssh.PublicKey { return k.public }

func (k lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

func (k lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := k.open()
	if err != nil {
		return nil, err
	}
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok {
		return chooser.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
