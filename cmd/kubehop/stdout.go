package main

import (
	"errors"
	"io"
	"sync/atomic"
	"syscall"

	"github.com/kubehop/kubehop/internal/cluster"
)

// checkedOutput is standard output. It remembers a write that failed, so that no command need check its own, and an
// upgrade goes on to its end although the disk that takes its output is full.
type checkedOutput struct {
	to     io.Writer
	failed atomic.Pointer[error]
}

func (o *checkedOutput) Write(text []byte) (int, error) {
	n, err := o.to.Write(text)
	if err != nil && !errors.Is(err, syscall.EPIPE) { // a reader that has gone, such as head, wanted no more
		o.failed.CompareAndSwap(nil, &err)
	}
	return n, err
}

// explain adds the failed write, if there was one, to how the command ended. The command's own exit code comes first.
func (o *checkedOutput) explain(err error) error {
	failed := o.failed.Load()
	if failed == nil {
		return err
	}
	problem := &cluster.Problem{What: "the output is incomplete: " + (*failed).Error(), Fix: "free some space, or send it elsewhere"}
	switch {
	case err == nil:
		problem.State = "the command itself has succeeded"
	case !errors.Is(err, *failed):
		return errors.Join(err, problem)
	}
	return problem
}
