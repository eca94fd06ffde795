package node

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// parcel is a file on its way to a host.
type parcel struct {
	path   string
	size   int64
	sha256 string
	mode   fs.FileMode
	open   func() (io.ReadCloser, error)
}

func textParcel(path, text string, mode fs.FileMode) parcel {
	return parcel{
		path: path, size: int64(len(text)), sha256: digest([]byte(text)), mode: mode,
		open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}

const parcelFunctions = `
whole() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }

# receive PATH SHA256 MODE. The name is this shell's own, as the receiver of a lost connection may live on.
receive() {
	mkdir -p "$(dirname "$1")"
	rm -f "$1".part-*
	part=$1.part-$$
	trap 'rm -f "$part"' EXIT
	(umask 077; cat >"$part")
	whole "$part" "$2" || { echo "what arrived does not match its checksum" >&2; exit 1; }
	chmod "$3" "$part"
	sync "$part"
	mv -fT "$part" "$1"
	sync "$(dirname "$1")"
}
`

// send puts files on a host, except those that are there already. No name ever holds half a file.
func (h *Hosts) send(ctx context.Context, host string, files []parcel) error {
	script := parcelFunctions
	for i, file := range files {
		script += fmt.Sprintf("whole %[1]s %[2]s && chmod %[3]o %[1]s && echo %[4]d\n", shellescape.Quote(file.path), shellescape.Quote(file.sha256), file.mode.Perm(), i)
	}
	output, err := h.output(ctx, host, script+"exit 0\n")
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

func (h *Hosts) sendOne(ctx context.Context, host string, file parcel) error {
	content, err := file.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return h.pool.Send(ctx, host, file.receiver(), file.size, content)
}

func (p parcel) receiver() string {
	return fmt.Sprintf("set -eu\n%sreceive %s %s %o\n", parcelFunctions, shellescape.Quote(p.path), shellescape.Quote(p.sha256), p.mode.Perm())
}
