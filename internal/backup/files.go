package backup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/kubehop/kubehop/internal/cluster"
)

func createFile(dir, name string, sync bool, write func(io.Writer) error) (cluster.SavedFile, error) {
	out, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return cluster.SavedFile{}, err
	}
	hash := sha256.New()
	if err = write(io.MultiWriter(out, hash)); err == nil && sync {
		err = out.Sync()
	}
	size, seekErr := out.Seek(0, io.SeekCurrent)
	return cluster.SavedFile{Name: name, Bytes: size, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, errors.Join(err, seekErr, out.Close())
}

// readFile hands a file's contents to read, decrypted if identities are given.
func readFile(path string, identities []age.Identity, read func(*io.SectionReader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	contents, size := io.ReaderAt(file), info.Size()
	if len(identities) > 0 {
		if contents, size, err = age.DecryptReaderAt(file, size, identities...); err != nil {
			return err
		}
	}
	return read(io.NewSectionReader(contents, 0, size))
}

func fromStart(file io.ReaderAt) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }

func copyOf(from io.Reader) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := io.Copy(to, from)
		return err
	}
}
