package backup

import (
	"archive/tar"
	"errors"
	"io"
	"path"

	"github.com/kubehop/kubehop/internal/cluster"
)

// ErrNeedsEncryption marks a backup that was not taken because it would have undone the cluster's encryption at rest.
var ErrNeedsEncryption = errors.New("the backup needs encryption")

// refuseEncryptionAtRest reads the archive itself, as encryption may have been turned on since the checks ran.
func refuseEncryptionAtRest(node string, archive io.ReaderAt) error {
	manifest, err := textIn(archive, cluster.APIServer.Path())
	configPath, configured := cluster.EncryptionConfigPath(manifest)
	if err != nil || !configured {
		return err
	}
	config, err := textIn(archive, configPath)
	encryption := cluster.EncryptionOf(config)
	if err != nil || encryption == cluster.NotEncrypted {
		return err
	}
	return &cluster.Problem{
		Where: node, What: encryption.Exposure(), Err: ErrNeedsEncryption,
		Fix: cluster.UnencryptedBackupFix + " To store them in clear all the same, add --ignore " + cluster.FindingUnencryptedBackup + ".",
	}
}

// textIn returns a file of the host from its archive, or nothing if the archive lacks it.
func textIn(archive io.ReaderAt, onHost string) (string, error) {
	var text []byte
	var link string
	err := walkArchive(fromStart(archive), func(entry *tar.Header, contents io.Reader) {
		if path.Clean("/"+entry.Name) == onHost {
			text, _ = io.ReadAll(contents) // the walk reports a damaged archive
			link = entry.Linkname
		}
	})
	if err == nil && link != "" { // tar stores a file once, and its other names as links to that entry
		err = walkArchive(fromStart(archive), func(entry *tar.Header, contents io.Reader) {
			if entry.Name == link {
				text, _ = io.ReadAll(contents)
			}
		})
	}
	return string(text), err
}
