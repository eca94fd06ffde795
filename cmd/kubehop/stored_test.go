package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/inventory"
)

// The files of format 1 are what users have stored. They never change: a new format gets a directory of its own.
const format1 = "testdata/stored/1/"

// Format 2 of a backup is the encrypted one.
const format2 = "testdata/stored/2/"

// wantWhole wants a value to hold all that it was read from. It may hold more.
func wantWhole[T any](t *testing.T, stored []byte, read T) {
	t.Helper()
	written, err := json.Marshal(read)
	merged, mergeErr := jsonpatch.MergePatch(written, stored)
	if err != nil || mergeErr != nil || !jsonpatch.Equal(merged, written) {
		t.Errorf("%s\nwas read as\n%s\n%v %v", stored, written, err, mergeErr)
	}
}

func TestAStoredJournalOpensWhole(t *testing.T) {
	runs := historiesOpenWhole(t, journal.Store{Dir: format1 + "state"})
	if len(runs) != 2 || runs[0].Closed || runs[1].Rollback == nil || !runs[1].Closed {
		t.Errorf("want a failed upgrade and its rollback, got %d runs", len(runs))
	}
}

func onlyCluster(t *testing.T, store journal.Store) string {
	t.Helper()
	ids, err := store.ClusterIDs()
	if err != nil || len(ids) != 1 {
		t.Fatal(ids, err)
	}
	return ids[0]
}

func TestAStoredBackupOpensWhole(t *testing.T) {
	for _, dir := range []string{format1 + "backup", format1 + "whole-backup", format2 + "backup"} {
		saved, err := backup.Open(dir)
		text, readErr := os.ReadFile(dir + "/manifest.json")
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		wantWhole(t, text, saved)
	}
}

func TestAStoredBackupGivesARollbackItsFiles(t *testing.T) {
	var snapshots []cluster.SavedFile
	for _, dir := range []string{format1 + "whole-backup", format2 + "backup"} {
		saved, err := backup.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		plain, remove, err := backup.Decrypt(t.Context(), saved, []string{format2 + "key.txt"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(remove)
		config, err := backup.ConfigMap(plain, cluster.KubeadmConfigKey)
		_, unread := backup.ExpiredSince(plain, plain.Taken)
		err = errors.Join(err, backup.Verify(plain), unread)
		if err != nil || !strings.Contains(config, "kubernetesVersion: v1.32.3") {
			t.Errorf("%s: %q: %v", dir, config, err)
		}
		snapshots = append(snapshots, plain.Snapshot)
	}
	if snapshots[0] != snapshots[1] {
		t.Errorf("both are of the same etcd, and have %+v", snapshots)
	}
}

func TestVerifyGoesAsDeepAsItsKeysAllow(t *testing.T) {
	t.Parallel()
	other, err := age.GenerateX25519Identity()
	otherFile := filepath.Join(t.TempDir(), "other.txt")
	if err := errors.Join(err, os.WriteFile(otherFile, []byte(other.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		key, says string
		exit      int
	}{
		{"", `"encrypted": true,\s+"result": "whole"`, 0},
		{format2 + "key.txt", `"decrypted": true,\s+"result": "whole"`, 0},
		{otherFile, `"result": "no-key"`, 3},
		{format2 + "backup/manifest.json", "is no private key", 2},
	} {
		command := exec.Command("kubehop", "backups", "verify", "-o", "json", format2+"backup")
		if command.Env = []string{"HOME=" + t.TempDir()}; c.key != "" {
			command.Args = append(command.Args, "--backup-identity", c.key)
		}
		out, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != c.exit || !regexp.MustCompile(c.says).Match(out) {
			t.Errorf("with %q: %v\n%s", c.key, command.ProcessState, out)
		}
	}
}

func TestAStoredInventoryOpensWhole(t *testing.T) {
	loaded, err := inventory.Load(format1 + "inventory.yaml")
	if err != nil || loaded.Kubernetes != "v1.34.3" || len(loaded.Hosts) != 3 || len(loaded.Warnings) > 0 {
		t.Fatalf("%+v %v", loaded, err)
	}
	plane, worker, short := loaded.Hosts[0], loaded.Hosts[1], loaded.Hosts[2]
	if len(plane.Roles) != 2 || plane.User != "ops" || plane.KeyFile != "/keys/cluster" || worker.Address != "192.0.2.21" || worker.Port != 2222 ||
		short.User != "root" || short.Jumps[0].Address != "gate.example.com" {
		t.Errorf("%+v", loaded.Hosts)
	}
}

func TestAStoredCatalogOpensWhole(t *testing.T) {
	out, _ := askPath(t, "--catalog", format1+"catalog.yaml", "--from-distribution", "2.4.0", "--to-distribution", "2.5.1", "--offline", "--details")
	wantWords(t, out, "Acme", "v1.27.8+acme.1", "v1.27.9+acme.1", "v1.9.3_acme.4", "v1.10.1_acme.1")
}

func TestAStoredConfigurationOpensWhole(t *testing.T) {
	settings, err := config.Load(format1 + "config.yaml")
	if err != nil || len(settings.Addons) != 1 || len(settings.Hooks) != 1 || len(settings.Groups) != 1 {
		t.Fatalf("%+v %v", settings, err)
	}
	const mirror = "https://mirror.example.com/"
	mirrors := cluster.Mirrors{
		Packages: mirror + "kubernetes", PackagesKey: "0123456789ABCDEF0123456789ABCDEF01234567", Binaries: mirror + "release",
		Images: "registry.example.com/kubernetes", Etcd: mirror + "etcd",
	}
	addon, hook, group := settings.Addons[0], settings.Hooks[0], settings.Groups[0]
	if settings.Mirrors != mirrors || settings.Patches != "/etc/kubernetes/patches" ||
		addon.At != cluster.BeforeControlPlane || addon.Kubernetes != "1.32" || addon.Timeout != 15*time.Minute ||
		hook.At != cluster.Drained || !hook.OnNode || hook.Distribution != "2.5.0" || hook.Run != "unattended-upgrade" || hook.Timeout != 30*time.Minute ||
		!slices.Equal(group.Nodes, []string{"db-1", "disk in (ssd, nvme)"}) || group.MaxUnavailable.Of(10) != 1 {
		t.Errorf("%+v", settings)
	}
}
