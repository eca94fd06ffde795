package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubehop/kubehop/internal/cluster"
)

// patience is how long a sandbox outlives a connection that has gone silent. One that is closed ends it at once.
const patience = 30 * time.Second

var errClosed = errors.New("the sandbox is closed")

// hold keeps the sandbox alive, and ends it as soon as it should not go on.
func (s *sandbox) hold() {
	for (cluster.WallClock{}).Sleep(s.life, time.Second) == nil {
		s.ask()
	}
	s.asking.Lock()
	defer s.asking.Unlock()
	// The script answers by ending, once systemd has cleaned up. If it cannot, the sandbox ends by itself.
	_ = s.conn.SetDeadline(time.Now().Add(patience))
	if _, err := io.WriteString(s.conn, "stop\n"); err == nil {
		_, _ = io.Copy(io.Discard, s.answers)
	}
	s.conn.Close()
}

func (s *sandbox) Close() error {
	s.end(errClosed)
	s.holder.Wait()
	return nil
}

// ask gets the sandbox's state, and ends its life for a bad one. It returns the last words of a copy that has ended.
func (s *sandbox) ask() (ended string) {
	s.asking.Lock()
	defer s.asking.Unlock()
	if s.life.Err() != nil {
		return ""
	}
	_ = s.conn.SetWriteDeadline(time.Now().Add(patience)) // a connection that cannot, fails the write too
	_, err := io.WriteString(s.conn, "\n")
	var line string
	if err == nil {
		line, err = s.readLine()
	}
	var used, kills, spare int64
	var lock string
	_, unread := fmt.Sscan(line, &used, &kills, &spare, &lock)
	s.peak.Store(max(s.peak.Load(), used))
	fail := func(what, fix string) { s.end(cluster.Refusal(what, fix).At(s.host.Name)) }
	switch {
	case err != nil:
		fail("the connection to the sandbox was lost", "rehearse again")
	case unread != nil:
		fail("the sandbox was ended from outside", "see `journalctl -u kubehop-rehearsal` there, and rehearse again")
	case kills > 0:
		fail("the rehearsal has reached its cap of "+humanize.IBytes(uint64(s.memory))+" of memory", "raise it with --memory, if need be --on a larger host")
	case spare<<10 < s.leastSpare:
		fail("the host has less than "+humanize.IBytes(uint64(s.leastSpare))+" of memory left", "choose a host with more room with --on")
	case lock == "locked":
		fail("a run has taken the cluster's lock", "rehearse again when that has ended")
	}
	_, ended, _ = strings.Cut(line, " "+lock+" ")
	return ended
}

func (s *sandbox) readLine() (string, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(patience)) // as above
	line, err := s.answers.ReadString('\n')
	return strings.TrimSuffix(cluster.Printable(line), "\n"), err
}

// within runs something for as long as the sandbox lives. If both fail, the sandbox's reason is the cause: a program that
// the cap has killed says nothing of the cluster.
func (s *sandbox) within(ctx context.Context, do func(context.Context) error) error {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := context.Cause(s.life)
	if err == nil {
		err = do(inner)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	s.ask()
	if cause := context.Cause(s.life); cause != nil {
		return cause
	}
	return err
}
