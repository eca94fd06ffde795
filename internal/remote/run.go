package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

func (h *host) run(ctx context.Context, script string, stdout io.Writer) error {
	return h.withShell(ctx, script, func(sh *shell) error {
		sh.send(sh.marker.wrap(script))
		return h.outcome(sh, stdout)
	})
}

func (h *host) runWithInput(ctx context.Context, script string, size int64, input io.Reader) error {
	return h.withShell(ctx, script, func(sh *shell) error {
		sh.send(sh.marker.wrapWithInput(script, size))
		if _, err := sh.output.copyUntil(io.Discard, sh.marker.signal(reading)); err != nil {
			return sh.interrupted()
		}
		// A write to a silent host cannot be ended, but one to this pipe can.
		passed, pass := io.Pipe()
		go func() { _, _ = io.Copy(sh, passed) }() // a write that fails shows as the end of the output
		unread := make(chan error, 1)
		go func() {
			defer close(unread)
			defer pass.Close()
			if _, err := io.CopyN(pass, input, size); err != nil && !errors.Is(err, io.ErrClosedPipe) {
				if errors.Is(err, io.EOF) {
					err = fmt.Errorf("the input for %s ended before its %d bytes", h.Name, size)
				}
				unread <- err
				sh.Close()
			}
		}()
		err := h.outcome(sh, io.Discard)
		passed.Close()
		return cmp.Or(<-unread, err)
	})
}

func (h *host) withShell(ctx context.Context, script string, use func(*shell) error) error {
	if strings.ContainsRune(script, 0) {
		return errors.New("a script cannot hold a NUL byte")
	}
	sh, err := h.rootShell(ctx)
	if err != nil {
		return err
	}
	defer sh.Close()
	defer context.AfterFunc(ctx, sh.Close)()
	if err := ctx.Err(); err != nil {
		return err
	}
	return use(sh)
}

// outcome passes on a script's output, and returns how it ended.
func (h *host) outcome(sh *shell, stdout io.Writer) error {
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
