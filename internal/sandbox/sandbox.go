// Package sandbox runs a rehearsal's programs on a host: it is the real cluster.Sandboxes. Its scripts are in
// internal/script/rehearsal.
//
// Start with Open, and with hold.go, which ties a sandbox's life to this process. trial.go runs a hop's own trial there.
// copy.go runs etcd and the API server on the cluster's data, and read.go has that read every object.
package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kube"
	"github.com/kubehop/kubehop/internal/remote"
	"github.com/kubehop/kubehop/internal/script"
)

// bandwidth caps what a sandbox reads from a disk, and what it writes, in bytes a second.
const bandwidth = 100_000_000

// Pool runs scripts as root. The real one is a *remote.Pool.
type Pool interface {
	Run(ctx context.Context, host, script string, stdout io.Writer) error
	Send(ctx context.Context, host, script string, size int64, input io.Reader) error
	Stream(ctx context.Context, host, script string) (net.Conn, error)
	DialThrough(ctx context.Context, host, script, address string) (net.Conn, error)
}

// Hosts opens sandboxes on the machines behind a pool.
type Hosts struct {
	Pool Pool
	// Deliver is that of cluster.Hosts.
	Deliver func(context.Context, cluster.Step) error
	// Helm returns the Helm of a copy.
	Helm func(*kube.Client) cluster.Helm
}

func imagesDir(host *cluster.Host) string {
	dirs := map[cluster.RuntimeKind]string{cluster.CRIO: "/var/lib/containers", cluster.Docker: "/var/lib/docker"}
	return cmp.Or(dirs[host.Runtime.Kind()], host.Runtime.Root, "/var/lib/containerd")
}

func (h Hosts) Room(ctx context.Context, host *cluster.Host) (room cluster.Room, err error) {
	tools := map[cluster.RuntimeKind]string{cluster.Containerd: "ctr", cluster.CRIO: "podman", cluster.Docker: "docker"}
	var output strings.Builder
	text := script.ForRehearsal("room", cluster.Step{}, script.Text("images_dir", imagesDir(host)), script.Text("image_tool", tools[host.Runtime.Kind()]))
	if err := h.Pool.Run(ctx, host.Name, text, &output); err != nil {
		return room, err
	}
	for line := range strings.Lines(output.String()) {
		switch word, rest, _ := strings.Cut(strings.TrimSpace(cluster.Printable(line)), " "); word {
		case "memory":
			_, err = fmt.Sscan(rest, &room.Memory, &room.Capacity)
			room.Memory, room.Capacity = room.Memory<<10, room.Capacity<<10
		case "staging":
			room.Staging, err = readDisk(rest)
		case "images":
			room.Images, err = readDisk(rest)
		case "lacks":
			room.Lacks = append(room.Lacks, rest)
		case "lacks-for-copy":
			room.LacksForCopy = append(room.LacksForCopy, rest)
		case "locked":
			room.Locked = true
		}
		if err != nil {
			return room, fmt.Errorf("%s gave the unexpected answer %.60q", host.Name, line)
		}
	}
	return room, nil
}

func readDisk(text string) (disk cluster.Disk, err error) {
	_, err = fmt.Sscan(text, &disk.Free, &disk.Size, &disk.Mount)
	disk.Free, disk.Size = disk.Free<<10, disk.Size<<10
	return disk, err
}

// sandbox is one host's.
type sandbox struct {
	Hosts
	host   *cluster.Host
	token  string
	memory int64
	calls  atomic.Int64
	// leastSpare is the memory that the host must keep.
	leastSpare int64

	// life ends with the reason why nothing more can be run.
	life      context.Context
	end       context.CancelCauseFunc
	throttled bool
	peak      atomic.Int64
	holder    sync.WaitGroup
	asking    sync.Mutex
	conn      net.Conn
	answers   *bufio.Reader

	// etcdDirs are where the programs of each external etcd lie.
	etcdDirs map[cluster.Version]string
	// encryption and sealed are settled by the first API server on the copy. The first is empty if the cluster's own file will do.
	encryption string
	sealed     map[string]int
}

func (h Hosts) Open(ctx context.Context, host *cluster.Host, memory, leastSpare int64) (cluster.Sandbox, error) {
	s := &sandbox{Hosts: h, host: host, token: rand.Text(), memory: memory, leastSpare: leastSpare, etcdDirs: map[cluster.Version]string{}}
	size := script.Text("memory", strconv.FormatInt(memory, 10))
	var err error
	s.conn, err = h.Pool.Stream(ctx, host.Name, s.script("hold", size, script.Number("bandwidth", bandwidth),
		script.Text("images_dir", imagesDir(host)), script.Text("settings", script.SettingsInput(&cluster.Host{Runtime: host.Runtime})),
		script.Text("keep_script", s.script("keep", size, script.Number("patience", int(patience.Seconds())))),
		script.Text("clean_script", s.script("clean"))))
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		problem := cluster.Refusal(lastError(exit), "correct that, or choose another host with --on").At(host.Name)
		if strings.Contains(problem.What, "another rehearsal") {
			problem.Outcome, problem.Fix = cluster.Locked, "wait for it to end; if its kubehop has died, it ends within "+patience.String()
		}
		return nil, problem
	} else if err != nil {
		return nil, err
	}
	s.answers = bufio.NewReader(s.conn)
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	first, err := s.readLine()
	if err != nil {
		return nil, errors.Join(err, s.conn.Close())
	}
	s.throttled = first == "throttled"
	s.holder.Go(s.hold)
	return s, nil
}

func (s *sandbox) Peak() int64     { return s.peak.Load() }
func (s *sandbox) Throttled() bool { return s.throttled }

// script renders a file of the rehearsal that needs no step.
func (s *sandbox) script(name string, inputs ...script.Input) string {
	return script.ForRehearsal(name, cluster.Step{}, append(inputs, script.Text("token", s.token))...)
}
