package node

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/script"
)

// upload is a file on its way to a host.
type upload struct {
	path   string
	size   int64
	sha256 string
	mode   fs.FileMode
	open   func() (io.ReadCloser, error)
}

func textUpload(path, text string, mode fs.FileMode) upload {
	return upload{
		path: path, size: int64(len(text)), sha256: digest([]byte(text)), mode: mode,
		open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}

// send puts files on a host, except those that are there already. No name ever holds half a file.
func (h *Hosts) send(ctx context.Context, host string, files []upload) error {
	var args []string
	for _, file := range files {
		args = append(args, file.path, file.sha256, fmt.Sprintf("%o", file.mode))
	}
	output, err := h.output(ctx, host, "files/present", script.Args(args...))
	if err != nil {
		return err
	}
	present := strings.Fields(output)
	for i, file := range files {
		if slices.Contains(present, strconv.Itoa(i)) {
			continue
		}
		if err := h.sendOne(ctx, host, file); err != nil {
			return fmt.Errorf("sending %s: %w", file.path, err)
		}
	}
	return nil
}

func (h *Hosts) sendOne(ctx context.Context, host string, file upload) error {
	receiver, err := script.Render("files/receive",
		script.Text("path", file.path), script.Text("sha256", file.sha256), script.Text("mode", fmt.Sprintf("%o", file.mode)))
	if err != nil {
		return err
	}
	content, err := file.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return h.Send(ctx, host, receiver, file.size, content)
}
