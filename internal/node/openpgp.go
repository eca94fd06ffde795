package node

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/kubehop/kubehop/internal/cluster"
)

// keyring is a file of keys that apt trusts, or one key that rpm does.
type keyring struct {
	path   string
	shared bool // trusted for every source, so it may have nothing to do with Kubernetes
	keys   openpgp.EntityList
}

// readKeyrings leaves out one that cannot be read, so that it is never replaced.
func readKeyrings(output string) (keyrings []keyring) {
	for _, role := range []string{"keyring", "shared"} {
		for _, line := range linesOf(output, role) {
			text, path, _ := strings.Cut(line, " ")
			if keys := readKeys(text); len(keys) > 0 || text == "" {
				keyrings = append(keyrings, keyring{path, role == "shared", keys})
			}
		}
	}
	return keyrings
}

// readKeys reads binary keys or any number of armoured blocks, in base64. Their self-signatures are checked.
func readKeys(encoded string) (keys openpgp.EntityList) {
	const begin = "-----BEGIN PGP"
	data, _ := base64.StdEncoding.DecodeString(encoded)
	blocks := strings.Split(string(data), begin)[1:]
	if len(blocks) == 0 {
		keys, _ = openpgp.ReadKeyRing(bytes.NewReader(data))
	}
	for _, block := range blocks {
		more, _ := openpgp.ReadArmoredKeyRing(strings.NewReader(begin + block))
		keys = append(keys, more...)
	}
	return keys
}

// find returns the freshest copy of a key, or nil.
func (k keyring) find(fingerprint string) *openpgp.Entity {
	return longestLived(slices.DeleteFunc(slices.Clone(k.keys), func(key *openpgp.Entity) bool { return fingerprintOf(key) != fingerprint }))
}

func fingerprintOf(key *openpgp.Entity) string { return fmt.Sprintf("%X", key.PrimaryKey.Fingerprint) }

// expiryOf is zero for a key that never expires.
func expiryOf(key *openpgp.Entity) time.Time {
	signature, _ := key.PrimarySelfSignature()
	if signature == nil || signature.KeyLifetimeSecs == nil || *signature.KeyLifetimeSecs == 0 {
		return time.Time{}
	}
	return key.PrimaryKey.CreationTime.Add(time.Duration(*signature.KeyLifetimeSecs) * time.Second)
}

func outlives(key *openpgp.Entity, moment time.Time) bool {
	return expiryOf(key).IsZero() || expiryOf(key).After(moment)
}

func longestLived(keys openpgp.EntityList) (longest *openpgp.Entity) {
	for _, key := range keys {
		if longest == nil || !expiryOf(longest).IsZero() && outlives(key, expiryOf(longest)) {
			longest = key
		}
	}
	return longest
}

// trust is the key that a source must be signed with. The zero value leaves that to the package manager.
type trust struct {
	fingerprint, path string
	have              *openpgp.Entity    // the node's copy, if it has one
	others            openpgp.EntityList // in the same file
}

func (t trust) describe() cluster.RepositoryKey {
	if t.have == nil {
		return cluster.RepositoryKey{}
	}
	return cluster.RepositoryKey{Path: t.path, Expires: expiryOf(t.have)}
}

func (t trust) usable(now time.Time) bool {
	return t.fingerprint == "" || t.have != nil && outlives(t.have, now)
}

func (t trust) stale(now time.Time) bool { return !t.usable(now.Add(cluster.KeyNotice)) }

// renewed returns the keyring's new text, or nothing if no served copy of the key is valid and better than the node's.
// Whatever else was served is dropped.
func (t trust) renewed(served []string, now time.Time) string {
	var copies keyring
	for _, text := range served {
		copies.keys = append(copies.keys, readKeys(text)...)
	}
	fresh := copies.find(t.fingerprint)
	revoked := slices.ContainsFunc(copies.keys, func(key *openpgp.Entity) bool { return fingerprintOf(key) == t.fingerprint && key.Revoked(now) })
	if fresh == nil || revoked || !outlives(fresh, now) || t.have != nil && !outlives(fresh, expiryOf(t.have)) {
		return ""
	}
	var text strings.Builder
	block, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return ""
	}
	for _, key := range append(openpgp.EntityList{fresh}, t.others...) {
		if key.Serialize(block) != nil {
			return ""
		}
	}
	if block.Close() != nil {
		return ""
	}
	return text.String()
}
