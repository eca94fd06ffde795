package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

func (h *host) run(ctx context.Context, script string, stdout io.Writer) error {
	if strings.ContainsRune(script, 0) {
		return errors.New("a script cannot hold a NUL byte")
	}
	sh, err := h.rootShell(ctx)
	if err != nil {
		return err
	}
	defer sh.Close()
	defer context.AfterFunc(ctx, func() { sh.Close() })()
	if err := ctx.Err(); err != nil {
		return err
	}
	sh.send(sh.marker.wrap(script))

	var trailer tail
	for _, sink := range []io.Writer{stdout, &trailer} {
		_, err := sh.output.copyUntil(sink, sh.marker.signal(done))
		if own, ok := errors.AsType[sinkError](err); ok {
			return fmt.Errorf("keeping the output of %s: %w", h.Name, own.error)
		}
		if err != nil {
			return sh.interrupted()
		}
	}
	text := trailer.String()
	last := strings.LastIndexByte(text, '\n')
	status, err := strconv.Atoi(text[last+1:])
	switch {
	case err != nil || last < 0:
		return sh.interrupted()
	case status != 0:
		return &ExitError{Status: status, Stderr: h.pool.secrets.clean(text[:last])}
	}
	return nil
}
