package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kubehop/kubehop/internal/cluster"
)

// identities are the keys for one login. They are read afresh each time, as certificates get renewed.
type identities struct {
	queue  []identity
	notes  []string         // why a key could not be used
	locked *cluster.Problem // a key that would not open
	close  func()

	agent        []ssh.Signer
	certificates []*ssh.Certificate
	unlock       func(name string, pem []byte) (ssh.Signer, error)
}

type identity struct {
	name   string
	signer ssh.Signer
	pem    []byte // instead of a signer: an encrypted key whose public half is unknown
}

// identities lists the keys in the order to offer them: the one that was named, those of the SSH configuration,
// the agent's others, and last the configuration's that would need a passphrase.
func (k *keyring) identities(ctx context.Context, t *target, timeout *pausableTimeout) *identities {
	ids := &identities{close: func() {}}
	ids.unlock = func(name string, pem []byte) (ssh.Signer, error) {
		defer timeout.pause()()
		signer, err := k.unlock(ctx, name, pem)
		if problem, ok := errors.AsType[*cluster.Problem](err); ok && ids.locked == nil {
			ids.locked = problem
		}
		return signer, err
	}
	ids.askAgent(ctx, t)
	if t.CertFile != "" {
		ids.readCertificate(t.config.expandHome(t.CertFile), true)
	}
	for _, file := range t.settings["certificatefile"] {
		ids.readCertificate(t.path(file), false)
	}

	if text := t.KeyText.Reveal(); text != "" {
		ids.add(ids.parse("in the inventory", []byte(text), nil))
	}
	if t.KeyFile != "" {
		ids.add(ids.readKey(t.config.expandHome(t.KeyFile), true))
	}
	var last []identity
	for _, file := range t.settings["identityfile"] {
		id := ids.readKey(t.path(file), false)
		if _, locked := id.signer.(lockedKey); locked || id.pem != nil {
			last = append(last, id)
		} else {
			ids.add(id)
		}
	}
	if !t.settings.is("identitiesonly", "yes") {
		for _, signer := range ids.agent {
			ids.add(identity{name: "agent key " + ssh.FingerprintSHA256(signer.PublicKey()), signer: signer})
		}
	}
	for _, id := range last {
		ids.add(id)
	}
	return ids
}

func (ids *identities) next() (string, ssh.Signer) {
	for len(ids.queue) > 0 {
		id := ids.queue[0]
		ids.queue = ids.queue[1:]
		if id.signer != nil {
			return id.name, id.signer
		}
		if signer, err := ids.unlock(id.name, id.pem); err == nil {
			ids.add(identity{name: id.name, signer: signer})
		}
	}
	return "", nil
}

// add queues a key behind its certificates.
func (ids *identities) add(id identity) {
	if id.signer == nil {
		if id.pem != nil {
			ids.queue = append(ids.queue, id)
		}
		return
	}
	enqueue := func(name string, signer ssh.Signer) {
		if !slices.ContainsFunc(ids.queue, func(other identity) bool {
			return other.signer != nil && sameKey(other.signer.PublicKey(), signer.PublicKey())
		}) {
			ids.queue = append(ids.queue, identity{name: name, signer: signer})
		}
	}
	for _, certificate := range ids.certificates {
		if signer, err := ssh.NewCertSigner(certificate, id.signer); err == nil {
			enqueue(id.name+" with its certificate", signer)
		}
	}
	for _, signer := range ids.agent {
		held, _ := ssh.ParsePublicKey(signer.PublicKey().Marshal())
		if certificate, ok := held.(*ssh.Certificate); ok && sameKey(certificate.Key, id.signer.PublicKey()) {
			enqueue(id.name+" with the agent's certificate", signer)
		}
	}
	enqueue(id.name, id.signer)
}

func (ids *identities) askAgent(ctx context.Context, t *target) {
	socket := t.AgentSocket
	if socket == "" && len(t.settings["identityagent"]) > 0 {
		socket = t.settings.get("identityagent")
		if socket == "" {
			return
		}
	}
	socket = cmp.Or(socket, "SSH_AUTH_SOCK")
	if socket == "SSH_AUTH_SOCK" || strings.HasPrefix(socket, "$") && !strings.HasPrefix(socket, "${") {
		socket = os.Getenv(strings.TrimPrefix(socket, "$"))
	} else {
		socket = t.path(socket)
	}
	if socket == "" {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { conn.Close() })
		ids.close = func() { stop(); conn.Close() }
		// An agent forwarded from a laptop that went to sleep accepts connections and never answers.
		stale := time.AfterFunc(5*time.Second, func() { conn.Close() })
		ids.agent, err = agent.NewClient(conn).Signers()
		stale.Stop()
	}
	if err != nil {
		ids.notes = append(ids.notes, "the agent cannot be used: "+err.Error())
	}
}

func (ids *identities) read(file string, named bool) []byte {
	content, err := os.ReadFile(file)
	if err != nil && (named || !errors.Is(err, fs.ErrNotExist)) {
		ids.notes = append(ids.notes, err.Error())
	}
	return content
}

func (ids *identities) readCertificate(file string, named bool) {
	content := ids.read(file, named)
	if content == nil {
		return
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	certificate, ok := key.(*ssh.Certificate)
	if !ok {
		ids.notes = append(ids.notes, file+" is not a certificate")
		return
	}
	if certificate.ValidBefore < uint64(time.Now().Unix()) {
		ids.notes = append(ids.notes, "the certificate "+file+" has expired")
	}
	ids.certificates = append(ids.certificates, certificate)
}

func (ids *identities) readKey(file string, named bool) identity {
	ids.readCertificate(file+"-cert.pub", false)
	pem := ids.read(file, named)
	// The public half finds a key that only the agent can use, such as one on a hardware token.
	public, _, _, _, err := ssh.ParseAuthorizedKey(pem)
	if err != nil {
		public, _, _, _, _ = ssh.ParseAuthorizedKey(ids.read(file+".pub", false))
	}
	return ids.parse(file, pem, public)
}

func (ids *identities) parse(name string, pem []byte, public ssh.PublicKey) identity {
	signer, err := ssh.ParsePrivateKey(pem)
	if err == nil {
		return identity{name: name, signer: signer}
	}
	missing, encrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	if encrypted && missing.PublicKey != nil {
		public = missing.PublicKey
	}
	for _, held := range ids.agent {
		if public != nil && sameKey(held.PublicKey(), public) {
			return identity{name: name, signer: held}
		}
	}
	switch {
	case encrypted && public != nil:
		return identity{name: name, signer: lockedKey{public, func() (ssh.Signer, error) { return ids.unlock(name, pem) }}}
	case encrypted:
		return identity{name: name, pem: pem}
	case pem != nil:
		ids.notes = append(ids.notes, "the key "+name+" cannot be used unless the agent holds it: "+err.Error())
	}
	return identity{}
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
