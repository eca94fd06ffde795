package remote

import (
	"bytes"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/crypto/ssh"
)

// checkRevocationList honours RevokedHostKeys. As in OpenSSH, a list that cannot be read lets no host in.
func (t *target) checkRevocationList(key ssh.PublicKey) error {
	if t.settings.get("revokedhostkeys") == "" {
		return nil
	}
	file := t.path(t.settings.get("revokedhostkeys"))
	unreadable := func(err error) error {
		return badInput("cannot check RevokedHostKeys "+file+": "+err.Error(), "correct the file; a binary list also needs ssh-keygen")
	}
	list, err := os.ReadFile(file)
	if err != nil {
		return unreadable(err)
	}
	if bytes.HasPrefix(list, []byte("SSHKRL\n")) {
		query := exec.Command("ssh-keygen", "-Q", "-f", file, "/dev/stdin")
		query.Env, query.Stdin = childEnvironment(), bytes.NewReader(ssh.MarshalAuthorizedKey(key))
		if out, err := query.Output(); bytes.Contains(out, []byte("REVOKED")) {
			return revokedKey(t, key, file)
		} else if err != nil {
			return unreadable(err)
		}
		return nil
	}
	for line := range bytes.Lines(list) {
		listed, _, _, _, err := ssh.ParseAuthorizedKey(line)
		if err == nil && slices.ContainsFunc(plainKeys(key), func(part ssh.PublicKey) bool { return sameKey(part, plainKeys(listed)[0]) }) {
			return revokedKey(t, key, file)
		}
	}
	return nil
}

// plainKeys returns the key itself, or a certificate's key and its authority.
func plainKeys(key ssh.PublicKey) []ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return []ssh.PublicKey{certificate.Key, certificate.SignatureKey}
	}
	return []ssh.PublicKey{key}
}

func revokedKey(t *target, key ssh.PublicKey, where string) error {
	return refused("the host key is revoked", "give the host a new key or certificate", describeKey(t, key), "revoked at "+where)
}
