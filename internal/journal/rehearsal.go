package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	rehearsalName    = "rehearsal.json"
	rehearsalVersion = 1
)

type storedRehearsal struct {
	Version int `json:"version"`
	cluster.Rehearsal
}

// SaveRehearsal replaces the result of a cluster's latest rehearsal.
func (s Store) SaveRehearsal(id string, rehearsal *cluster.Rehearsal) error {
	text, err := json.MarshalIndent(storedRehearsal{rehearsalVersion, *rehearsal}, "", "  ")
	if err != nil {
		return err
	}
	path := s.path(id, rehearsalName)
	if err = os.MkdirAll(s.path(id), 0o700); err == nil {
		err = os.WriteFile(path+".new", append(text, '\n'), 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return s.unwritable(err)
	}
	return nil
}

// Rehearsal returns the result of a cluster's latest rehearsal, or nil if it has had none.
func (s Store) Rehearsal(id string) (*cluster.Rehearsal, error) {
	path := s.path(id, rehearsalName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stored storedRehearsal
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && stored.Version != rehearsalVersion {
		err = fmt.Errorf("it has the format %d, and this kubehop reads %d", stored.Version, rehearsalVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &stored.Rehearsal, nil
}
