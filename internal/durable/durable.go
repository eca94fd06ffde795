// Package durable makes new directory entries survive a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// SyncDirs syncs dir and the directories above it, levels in all.
func SyncDirs(dir string, levels int) error {
	for range levels {
		file, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
		dir = filepath.Dir(dir)
	}
	return nil
}
