package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"filippo.io/age"
	"go.etcd.io/bbolt"
	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/etcd"
)

func take(t *testing.T, request Request) *cluster.Saved {
	t.Helper()
	taken, err := Take(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	saved, err := Open(taken.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

// isolate gives a test its own home and temporary directory, and returns the latter.
func isolate(t *testing.T) string {
	home, temporary := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("TMPDIR", temporary)
	t.Setenv(passphraseVariable, "")
	return temporary
}

func write(t *testing.T, path string, text []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func ageKey(t *testing.T) (public, privatePath string) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key.Recipient().String(), write(t, filepath.Join(t.TempDir(), "key.txt"), []byte("# a comment\n"+key.String()+"\n"))
}

// sshKey writes a key pair into ~/.ssh.
func sshKey(t *testing.T, name, passphrase string) (public string) {
	publicKey, private, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	wire, wireErr := ssh.NewPublicKey(publicKey)
	if err != nil || wireErr != nil {
		t.Fatal(err, wireErr)
	}
	path := write(t, filepath.Join(os.Getenv("HOME"), ".ssh", name), pem.EncodeToMemory(block))
	write(t, path+".pub", ssh.MarshalAuthorizedKey(wire))
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(wire))) + " ops@laptop"
}

func encrypted(t *testing.T, recipients ...string) Request {
	request := request(t)
	request.Options.BackupRecipients, request.Facts.Config.Text = recipients, "oidc-client-secret: hunter2"
	return request
}

// textsBelow returns the contents of every file below the directories, by path.
func textsBelow(dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if text, err := os.ReadFile(path); err == nil {
				files[path] = string(text)
			}
			return nil
		})
	}
	return files
}

// watchedEtcd calls look at the moment when the whole snapshot is there in clear.
type watchedEtcd struct {
	cluster.Etcd
	look func(snapshot string)
}

func (e watchedEtcd) Revision(path string) (int64, error) {
	revision, err := e.Etcd.Revision(path)
	var snapshot strings.Builder
	err = errors.Join(err, e.Snapshot(context.Background(), &snapshot))
	e.look(snapshot.String())
	return revision, err
}

func TestAnEncryptedBackupIsNeverOnDiskInClearUnderAnyName(t *testing.T) {
	temporary := isolate(t)
	public, _ := ageKey(t)
	request := encrypted(t, public)
	var snapshot string
	look := func(text string) {
		snapshot = text
		for path, text := range textsBelow(request.Dir, temporary) {
			if strings.Contains(text, snapshot) || strings.Contains(text, "hunter2") || strings.Contains(text, "kind: Pod") {
				t.Errorf("%s is in clear", path)
			}
		}
	}
	request.Etcd = watchedEtcd{request.Etcd, look}
	saved := take(t, request)
	look(snapshot)
	if err := Verify(saved); err != nil || saved.Version != 2 || len(textsBelow(temporary)) > 0 {
		t.Errorf("version %d: %v", saved.Version, err)
	}
}

func TestDecryptGivesTheFilesOfABackupInClear(t *testing.T) {
	temporary := isolate(t)
	public, private := ageKey(t)
	request := encrypted(t, sshKey(t, "other", ""), public)
	saved := take(t, request)
	request.Options = cluster.Options{}
	inClear := take(t, request)

	plain, remove, err := Decrypt(t.Context(), saved, []string{private}, nil)
	if err != nil {
		t.Fatal(err)
	}
	text, err := ConfigMap(plain, cluster.KubeadmConfigKey)
	info, statErr := os.Stat(plain.Dir)
	_, unread := ExpiredSince(plain, request.Time)
	if err := errors.Join(err, statErr, Verify(plain), Verify(saved), unread); err != nil {
		t.Fatal(err)
	}
	if plain.Snapshot != inClear.Snapshot || text != request.Facts.Config.Text ||
		filepath.Dir(plain.Dir) != temporary || info.Mode().Perm() != 0o700 {
		t.Errorf("%+v\n%q, %v", plain, text, info.Mode())
	}

	leftover := write(t, filepath.Join(temporary, privatePrefix()+"killed", "etcd.db"), []byte("secret"))
	if same, _, err := Decrypt(t.Context(), inClear, nil, nil); same != inClear || err != nil {
		t.Errorf("a backup in clear came back as %+v: %v", same, err)
	}
	if _, left := textsBelow(temporary)[leftover]; left || Verify(plain) != nil {
		t.Errorf("want only the copy that is in use, got %v", textsBelow(temporary))
	}
	remove()
	if len(textsBelow(temporary)) > 0 {
		t.Error("the copy is left")
	}
}

// typist answers each question with its next line, and then declines.
type typist []string

func (lines *typist) Ask(context.Context, cluster.Question) (cluster.Answer, error) {
	if len(*lines) == 0 {
		return cluster.Answer{Choice: cluster.No}, nil
	}
	defer func() { *lines = (*lines)[1:] }()
	return cluster.Answer{Choice: cluster.Yes, Text: (*lines)[0]}, nil
}

func TestTheUsualSSHKeysOpenABackup(t *testing.T) {
	isolate(t)
	sshKey(t, "id_ed25519", "never asked for")
	locked := sshKey(t, "cluster", "open sesame")
	saved := take(t, encrypted(t, locked))
	opens := func(saved *cluster.Saved, ask cluster.Asker) error {
		_, remove, err := Decrypt(t.Context(), saved, nil, ask)
		remove()
		return err
	}
	lines := typist{"wrong", "open sesame", "not needed"}
	if err := opens(saved, &lines); err != nil || len(lines) != 1 {
		t.Errorf("%v, with %q left to type", err, lines)
	}
	if err := opens(saved, nil); !errors.Is(err, ErrNoKey) || !strings.Contains(err.Error(), "$"+passphraseVariable) {
		t.Error(err)
	}
	if err := opens(take(t, encrypted(t, locked, sshKey(t, "unlocked", ""))), &typist{}); err != nil {
		t.Errorf("a key that stays locked hides the next: %v", err)
	}
	t.Setenv(passphraseVariable, "open sesame")
	if err := opens(saved, nil); err != nil {
		t.Error(err)
	}
}

func TestAMissingOrWrongKeyIsRefused(t *testing.T) {
	temporary := isolate(t)
	public, _ := ageKey(t)
	_, other := ageKey(t)
	saved := take(t, encrypted(t, public))
	for _, identities := range [][]string{nil, {other}} {
		_, _, err := Decrypt(t.Context(), saved, identities, nil)
		if cluster.OutcomeOf(err) != cluster.Refused || !strings.Contains(err.Error(), public) || len(textsBelow(temporary)) > 0 {
			t.Errorf("with %v: %v", identities, err)
		}
	}
	for _, path := range []string{other + ".absent", write(t, other+".pub", []byte(public)), "AGE-SECRET-KEY-1HUNTER2"} {
		if err := CheckIdentities([]string{path}); cluster.OutcomeOf(err) != cluster.BadInput || strings.Contains(err.Error(), "HUNTER2") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheKeyFindsDamageThatChecksumsCannot(t *testing.T) {
	temporary := isolate(t)
	public, private := ageKey(t)
	saved := take(t, encrypted(t, public))
	keys, err := LoadKeys(t.Context(), []string{private}, nil)
	if err != nil || VerifyContents(saved, keys) != nil {
		t.Fatal(err, VerifyContents(saved, keys))
	}
	text := []byte(textsBelow(saved.Dir)[filepath.Join(saved.Dir, saved.Nodes[1].Archive.Name)])
	text[len(text)-1]++
	saved.Nodes[1].Archive, err = createFile(saved.Dir, "spoiled.age", false, copyOf(bytes.NewReader(text)))
	if err != nil || Verify(saved) != nil {
		t.Fatal(err, Verify(saved))
	}
	if err := VerifyContents(saved, keys); !strings.Contains(fmt.Sprint(err), "damaged: spoiled.age") {
		t.Error(err)
	}
	if _, _, err := Decrypt(t.Context(), saved, []string{private}, nil); err == nil || len(textsBelow(temporary)) > 0 {
		t.Errorf("%v, and %d files are left", err, len(textsBelow(temporary)))
	}
}

// databaseEtcd serves a real database, and reads it with the real client, which opens it by a path and maps it into memory.
type databaseEtcd struct {
	*etcd.Client
	database string
}

func (e databaseEtcd) Snapshot(_ context.Context, to io.Writer) error {
	data, err := os.ReadFile(e.database)
	sum := sha256.Sum256(data)
	_, writeErr := to.Write(append(data, sum[:]...))
	return errors.Join(err, writeErr)
}

func TestARealDatabaseIsCheckedInItsUnnamedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		keys, _ := tx.CreateBucket([]byte("key"))
		return keys.Put(binary.BigEndian.AppendUint64(nil, 4711), make([]byte, 1<<20))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	public, _ := ageKey(t)
	request := encrypted(t, public)
	request.Etcd = databaseEtcd{database: path}
	if saved := take(t, request); saved.Revision != 4711 {
		t.Error(saved.Revision)
	}
}

func TestABadSnapshotIsNotEncrypted(t *testing.T) {
	public, _ := ageKey(t)
	request := encrypted(t, public)
	request.Etcd = shortSnapshot{request.Etcd}
	if _, err := Take(t.Context(), request); !strings.Contains(fmt.Sprint(err), "its own checksum") || len(textsBelow(request.Dir)) > 0 {
		t.Error(err)
	}
}

func TestRecipientsAreKeysOrFilesOfKeys(t *testing.T) {
	isolate(t)
	public, private := ageKey(t)
	sshPublic := sshKey(t, "id_ed25519", "")
	list := write(t, private+".list", []byte("# ops\n"+public+"\r\n\n"+sshPublic+"\n"))
	for given, want := range map[string]int{public: 1, sshPublic: 1, "~/.ssh/id_ed25519.pub": 1, list: 2} {
		if keys, err := ReadRecipients(given); err != nil || len(keys) != want {
			t.Errorf("%s: %q, %v", given, keys, err)
		}
	}
	for given, says := range map[string]string{
		private: "key.txt:2: this is a private key", "AGE-SECRET-KEY-1HUNTER2": "private key", public[:40]: "mistyped", "": "no such file",
		sshPublic + "\n" + sshPublic: "one line", "ecdsa-sha2-nistp256 AAAA": "no age, ssh-ed25519",
		write(t, list+".empty", nil): "no public key",
	} {
		if _, err := ReadRecipients(given); !strings.Contains(fmt.Sprint(err), says) || strings.Contains(err.Error(), "AGE-SECRET") {
			t.Errorf("want %q: %v", says, err)
		}
	}
	quantum, _ := age.GenerateHybridIdentity()
	if key := quantum.Recipient().String(); CheckRecipients([]string{key}) != nil || CheckRecipients([]string{key, public}) == nil {
		t.Error("a post-quantum key works alone, and not beside another kind")
	}
}

// encryptingHosts has an API server whose EncryptionConfiguration is the text, or is not in the archive if that is empty.
type encryptingHosts struct {
	cluster.Hosts
	config string
}

func (h encryptingHosts) Archive(ctx context.Context, host *cluster.Host, to io.Writer) error {
	if !host.ControlPlane() {
		return h.Hosts.Archive(ctx, host, to)
	}
	files := fstest.MapFS{cluster.APIServer.Path()[1:]: {Data: []byte(`spec:
  containers: [{command: [kube-apiserver, --encryption-provider-config=/enc/config.yaml], volumeMounts: [{name: enc, mountPath: /enc}]}]
  volumes: [{name: enc, hostPath: {path: /srv/keys}}]`)}}
	if h.config != "" {
		files["srv/keys/config.yaml"] = &fstest.MapFile{Data: []byte(h.config)}
	}
	packed := gzip.NewWriter(to)
	archive := tar.NewWriter(packed)
	return errors.Join(archive.AddFS(files), archive.Close(), packed.Close())
}

func TestABackupInClearOfEncryptedSecretsNeedsConsent(t *testing.T) {
	public, _ := ageKey(t)
	const local = "resources: [{providers: [{identity: {}}, {aescbc: {keys: [{name: a, secret: c2VjcmV0}]}}]}]"
	for config, says := range map[string]string{
		local: "the key beside them", "resources: [{providers: [{kms: {name: vault}}]}]": "KMS",
		"": "could not be read", "[": "could not be read",
	} {
		request := request(t)
		request.Hosts = encryptingHosts{request.Hosts, config}
		request.Options.Ignore = []string{cluster.FindingUnencryptedBackup + ":cp2"}
		_, err := Take(t.Context(), request)
		if !errors.Is(err, ErrNeedsEncryption) || !strings.Contains(err.Error(), says) || len(textsBelow(request.Dir)) > 0 {
			t.Errorf("%q: %v", config, err)
		}
		for _, request.Options = range []cluster.Options{
			{Ignore: []string{cluster.FindingUnencryptedBackup}}, {Ignore: []string{cluster.FindingUnencryptedBackup + ":cp1"}},
			{BackupRecipients: []string{public}},
		} {
			take(t, request)
		}
	}
	request := request(t)
	request.Hosts = encryptingHosts{request.Hosts, "resources: [{resources: [secrets], providers: [{identity: {}}]}]"}
	take(t, request)
}

func TestABackupBeforeARollbackNeedsOnlyEtcdAndTheHosts(t *testing.T) {
	request := request(t)
	before := take(t, request)
	hosts := []*cluster.Host{request.Facts.Nodes[0].Host, request.Facts.Nodes[1].Host}
	delete(hosts[0].Manifests, cluster.APIServer)
	request.BeforeRollback, request.Facts = true, &cluster.Facts{ID: "c1", APIDown: true, Hosts: hosts}
	for _, host := range hosts {
		request.Facts.Nodes = append(request.Facts.Nodes, &cluster.Node{Name: host.NodeName, Host: host})
	}
	saved := take(t, request)
	all, err := List(request.Dir)
	if err != nil || !saved.MidHop || !saved.BeforeRollback || !strings.Contains(saved.Dir, "before-rollback") ||
		ForRollback(all, "c1", request.Hop).Dir != before.Dir {
		t.Errorf("%+v: %v", saved, err)
	}
}

func TestListFailsForWhatItCannotRead(t *testing.T) {
	request := request(t)
	saved := take(t, request)
	write(t, filepath.Join(request.Dir, "notes", "mine"), nil)
	for dir, want := range map[string]int{request.Dir: 1, filepath.Join(request.Dir, "absent"): 0} {
		if all, err := List(dir); err != nil || len(all) != want {
			t.Errorf("%s: %d backups: %v", dir, len(all), err)
		}
	}
	manifest := write(t, filepath.Join(saved.Dir, manifestName), []byte("{"))
	for _, dir := range []string{request.Dir, manifest} {
		if _, err := List(dir); err == nil {
			t.Errorf("%s: no error", dir)
		}
	}
}

// The page's first block runs in bash, with functions in place of age and ssh.
func TestThePageOfAnEncryptedBackupDecryptsToTheMachines(t *testing.T) {
	public, _ := ageKey(t)
	saved := take(t, encrypted(t, public))
	const standIns = `key=mine; age() { test -f "$4" && echo "$3 opens $4"; }; ssh() { echo "$(tr -d '\0') to $1: $2"; }; export -f age ssh`
	shell := exec.Command("bash", "-c", standIns+"\n"+firstCommand(t, saved))
	shell.Dir = saved.Dir
	out, err := shell.CombinedOutput()
	for _, want := range []string{
		"mine opens etcd.db.age to cp1: sudo mkdir -p -m 700 /root/restore && sudo tee /root/restore/etcd.db >",
		"mine opens node-worker1.tar.gz.age to worker1: sudo mkdir -p -m 700 /root/restore && sudo tee /root/restore/node.tar.gz >",
		"7-start.sh",
	} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("want %q: %v\n%s", want, err, out)
		}
	}
	if page := textsBelow(saved.Dir)[filepath.Join(saved.Dir, byHandName)]; !strings.Contains(page, public) {
		t.Errorf("want the recipient named:\n%s", page)
	}
}
