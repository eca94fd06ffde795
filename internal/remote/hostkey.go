package remote

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"

	"al.essio.dev/pkg/shellescape"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// keyCheck decides whether one server is who it should be. No setting turns it off.
type keyCheck struct {
	known      *knownHosts
	target     *target
	pinned     ssh.PublicKey
	db         *knownhosts.HostKeyDB
	algorithms []string
	reached    atomic.Bool // the server got as far as showing a key
}

// unknownKey is a key that only the operator can vouch for.
type unknownKey struct {
	target *target
	key    ssh.PublicKey
}

func (u *unknownKey) Error() string { return "unknown host key " + describeKey(u.target, u.key) }

func describeKey(t *target, key ssh.PublicKey) string {
	return t.address() + " " + key.Type() + " " + ssh.FingerprintSHA256(key)
}

// checkFor also orders the algorithms, so that a server with several keys shows the one that is on record.
func (k *knownHosts) checkFor(t *target) (*keyCheck, error) {
	c := &keyCheck{known: k, target: t}
	var onRecord []ssh.PublicKey
	var err error
	if t.HostKey != "" {
		if c.pinned, _, _, _, err = ssh.ParseAuthorizedKey([]byte(t.HostKey)); err != nil {
			return nil, badInput("the host key in the inventory cannot be read", "copy the whole line of the host's /etc/ssh/ssh_host_ed25519_key.pub")
		}
		onRecord = append(onRecord, c.pinned)
	} else {
		if c.db, err = k.load(t.knownHostsFiles()); err != nil {
			return nil, err
		}
		records := c.db.HostKeys(t.keyName())
		if len(records) == 0 {
			records = c.db.HostKeys(withoutPort(t.keyName()))
		}
		for _, key := range records {
			if !key.Cert {
				onRecord = append(onRecord, key)
			} else if c.algorithms == nil {
				c.algorithms = []string{
					ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
					ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
				}
			}
		}
	}
	var others []string
	for _, algorithm := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	} {
		keyType := algorithm
		if algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256 {
			keyType = ssh.KeyAlgoRSA
		}
		if slices.ContainsFunc(onRecord, func(key ssh.PublicKey) bool { return key.Type() == keyType }) {
			c.algorithms = append(c.algorithms, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	c.algorithms = append(c.algorithms, others...)
	return c, nil
}

func (c *keyCheck) callback(_ string, _ net.Addr, key ssh.PublicKey) error {
	c.reached.Store(true)
	if err := c.target.checkRevocationList(key); err != nil {
		return err
	}
	if c.pinned != nil {
		if sameKey(c.pinned, key) {
			return nil
		}
		return c.changed(key, "the inventory has "+ssh.FingerprintSHA256(c.pinned), "correct the key in the inventory")
	}
	name := c.target.keyName()
	records, verify := c.db.HostKeys(name), c.db.HostKeyCallback()
	lookUp := func(key ssh.PublicKey) error {
		err := verify(name, &net.TCPAddr{}, key)
		if err != nil && len(records) == 0 && verify(withoutPort(name), &net.TCPAddr{}, key) == nil {
			return nil // as in OpenSSH, an entry without a port can vouch for any port, but objects to none
		}
		return err
	}

	for _, part := range plainKeys(key) {
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](lookUp(part)); ok {
			return revokedKey(c.target, part, fmt.Sprintf("%s:%d", revoked.Revoked.Filename, revoked.Revoked.Line))
		}
	}
	err := lookUp(key)
	if certificate, certified := key.(*ssh.Certificate); err != nil && certified { // like OpenSSH, fall back on the key inside a certificate that does not hold
		key = certificate.Key
		err = lookUp(key)
	}
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*xknownhosts.KeyError](err); ok {
		for _, want := range mismatch.Want {
			if slices.ContainsFunc(records, func(r knownhosts.PublicKey) bool { return !r.Cert && sameKey(r, want.Key) }) {
				return c.changed(key, fmt.Sprintf("%s:%d has %s %s", want.Filename, want.Line, want.Key.Type(), ssh.FingerprintSHA256(want.Key)),
					fmt.Sprintf("remove the old one with: ssh-keygen -f %s -R %s",
						shellescape.Quote(want.Filename), shellescape.Quote(xknownhosts.Normalize(name))))
			}
		}
	}
	unknown := &unknownKey{c.target, key}
	trusted := c.known.trustedNow(unknown)
	if trusted == nil {
		return unknown
	}
	if !sameKey(trusted, key) {
		return c.changed(key, "earlier in this run it showed "+ssh.FingerprintSHA256(trusted), "start kubehop again")
	}
	return nil
}

func withoutPort(name string) string {
	host, _, _ := net.SplitHostPort(name)
	return net.JoinHostPort(host, "22")
}

func (c *keyCheck) changed(key ssh.PublicKey, record, remedy string) error {
	return refused("the host key has changed: the host was reinstalled, or somebody is intercepting the connection",
		"compare the fingerprint on the host's console; if it is right, "+remedy, describeKey(c.target, key), record)
}
