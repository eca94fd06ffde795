package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/kubehop/kubehop/internal/cluster"
)

// knownHosts reads the known_hosts files and adds the keys that the operator accepts.
type knownHosts struct {
	acceptNew bool
	operator  *operator

	mu       sync.Mutex
	loaded   map[string]loadedFiles
	accepted map[string]ssh.PublicKey // holds for this run even where the file cannot be written
}

type loadedFiles struct {
	stamp string
	db    *knownhosts.HostKeyDB
}

func newKnownHosts(acceptNew bool, operator *operator) *knownHosts {
	return &knownHosts{acceptNew: acceptNew, operator: operator, loaded: map[string]loadedFiles{}, accepted: map[string]ssh.PublicKey{}}
}

func (k *knownHosts) load(files []string) (*knownhosts.HostKeyDB, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var present []string
	var stamp string
	for _, file := range files {
		info, err := os.Stat(file)
		if !errors.Is(err, fs.ErrNotExist) {
			present = append(present, file)
		}
		if err == nil {
			stamp += fmt.Sprintln(info.Size(), info.ModTime())
		}
	}
	id := strings.Join(present, "\n")
	if last, ok := k.loaded[id]; ok && last.stamp == stamp {
		return last.db, nil
	}
	db, err := knownhosts.NewDB(present...)
	if err != nil {
		return nil, badInput("cannot read the known host keys: "+err.Error(), "correct or remove what the message names")
	}
	k.loaded[id] = loadedFiles{stamp, db}
	return db, nil
}

// trustedNow returns the key that this run has accepted for a host that the files do not have.
func (k *knownHosts) trustedNow(u *unknownKey) ssh.PublicKey {
	if k.acceptNew {
		k.accept(u)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.accepted[u.target.keyName()]
}

// confirm puts all keys to the operator in one question.
func (k *knownHosts) confirm(ctx context.Context, keys []*unknownKey) bool {
	release, err := k.operator.take(ctx)
	if err != nil {
		return false
	}
	defer release()
	var question cluster.HostKeyQuestion
	seen := map[string]bool{}
	for _, u := range keys {
		if id := describeKey(u.target, u.key); !seen[id] && k.trustedNow(u) == nil {
			seen[id] = true
			question.Keys = append(question.Keys, cluster.HostKey{
				Host: cluster.Printable(u.target.name), Address: cluster.Printable(u.target.address()),
				Type: u.key.Type(), Fingerprint: ssh.FingerprintSHA256(u.key),
			})
		}
	}
	if len(question.Keys) > 0 {
		if _, err := k.operator.ask(ctx, "host keys", question); err != nil {
			return false
		}
	}
	for _, u := range keys {
		k.accept(u)
	}
	return true
}

func (k *knownHosts) untrusted(u *unknownKey) error {
	what := "the host key is not known"
	if k.operator.present() {
		what = "the host key was not accepted"
	}
	return refused(what, "compare the fingerprint with `ssh-keygen -lf` on the host, then accept it at the prompt or with --accept-new-host-keys",
		describeKey(u.target, u.key))
}

func (k *knownHosts) accept(u *unknownKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	name := u.target.keyName()
	if k.accepted[name] != nil {
		return
	}
	k.accepted[name] = u.key
	pattern := xknownhosts.Normalize(name)
	if u.target.settings.is("hashknownhosts", "yes") {
		pattern = xknownhosts.HashHostname(pattern)
	}
	// As with ssh, a read-only home directory only means being asked again next time.
	_ = appendLine(u.target.knownHostsFiles()[0], pattern+" "+string(ssh.MarshalAuthorizedKey(u.key)))
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := make([]byte, 1)
		if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			line = "\n" + line
		}
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
