package tui

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/inventory"
)

// discover makes an inventory from what one control plane knows.
func (w *wizard) discover() {
	intro := w.says("kubehop logs in to one control plane, asks it for the cluster's nodes, and saves them as an inventory. " +
		"It uses your SSH configuration, and changes nothing there.")
	w.push(w.newPrompt(intro, "Control plane, as [USER@]HOST", "", func(login string) {
		load(w, "Asking "+login+" for its nodes", func(ctx context.Context) (*inventory.Inventory, error) {
			return w.config.Discover(ctx, login, w)
		}, w.offerToSave)
	}, w.back))
}

func (w *wizard) offerToSave(found *inventory.Inventory) {
	hosts := table{header: []string{"HOST", "ADDRESS", "ROLES"}}
	for _, host := range found.Hosts {
		hosts.add(cell{host.Name, w.plain}, cell{host.Address, w.plain}, cell{present.Roles(host), w.dim})
	}
	body := perWidth(func(width int) []string {
		blocks := [][]string{{w.good("✓ Found " + cluster.Count(len(found.Hosts), "host"))}}
		for _, warning := range found.Warnings {
			blocks = append(blocks, w.marked(w.warn, "!", warning, width))
		}
		return paragraphs(append(blocks, hosts.draw(w.theme, width))...)
	})
	w.push(w.newPrompt(body, "Save the inventory as", "kubehop.yaml", func(path string) {
		if err := saveNew(path, found); err != nil {
			w.notice = err.Error()
			return
		}
		w.stack = []screen{w.newStart()}
		w.connect(path)
	}, w.back))
}

// saveNew never replaces a file, and leaves none that is half written.
func saveNew(path string, hosts *inventory.Inventory) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already: choose another name", path)
	} else if err != nil {
		return err
	}
	if err := errors.Join(hosts.WriteYAML(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
