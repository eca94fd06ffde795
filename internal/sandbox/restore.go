package sandbox

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/trial"
)

// pieceSize is how much of the snapshot is in the bastion's memory at a time. None of it reaches a disk.
const pieceSize = 32 << 20

func (s *sandbox) Restore(ctx context.Context, etcd cluster.CopyEtcd, snapshot func(context.Context, io.Writer) error) error {
	program, err := s.etcdProgram(ctx, etcd)
	if err != nil {
		return err
	}
	err = s.within(ctx, func(ctx context.Context) error {
		pieces := &pieces{send: func(piece []byte) error {
			_, err := s.run(ctx, call{script: s.script("append"), input: piece})
			return err
		}}
		if err := snapshot(ctx, pieces); err != nil {
			return err
		}
		return pieces.flush()
	})
	if err != nil {
		return err
	}
	// The tool checks the snapshot's own SHA-256. An older etcd has no etcdutl, and a newer one no restore in etcdctl.
	return s.runOnce(ctx, "restore", 900, program.Restoring("etcdutl"), new(program.Restoring("etcdctl")))
}

// pieces sends what is written to it, whose size is not known beforehand.
type pieces struct {
	buffer bytes.Buffer
	send   func([]byte) error
}

func (p *pieces) Write(data []byte) (int, error) {
	p.buffer.Write(data)
	if p.buffer.Len() < pieceSize {
		return len(data), nil
	}
	return len(data), p.flush()
}

func (p *pieces) flush() error {
	if p.buffer.Len() == 0 {
		return nil
	}
	defer p.buffer.Reset()
	return p.send(p.buffer.Bytes())
}

// etcdProgram returns an etcd for the copy, once the host has its image or its programs.
func (s *sandbox) etcdProgram(ctx context.Context, etcd cluster.CopyEtcd) (trial.Program, error) {
	if etcd.Manifest == "" {
		dir, err := s.externalEtcd(ctx, etcd)
		return trial.OwnEtcd(dir).EtcdOnCopy(place("data")), err
	}
	program, err := trial.ProgramOf(cluster.EtcdPod, etcd.Manifest)
	if err != nil {
		return program, rejection("etcd.yaml: " + err.Error())
	}
	return program.WithSources(placeOfCopy).EtcdOnCopy(place("data")), s.pull(ctx, program.Image)
}

// externalEtcd returns the directory with its programs.
func (s *sandbox) externalEtcd(ctx context.Context, etcd cluster.CopyEtcd) (dir string, err error) {
	version := etcd.Release.Etcd.Version
	if dir = s.etcdDirs[version]; dir != "" {
		return dir, nil
	}
	var archive bytes.Buffer
	if member := etcd.Member; member != nil {
		if err := s.Pool.Run(ctx, member.Name, s.script("etcd-member", script.Text("program", member.Etcd.Path)), &archive); err != nil {
			return "", &cluster.Problem{Outcome: cluster.Refused, Where: member.Name, What: "etcd's programs cannot be read: " + cluster.Reason(err)}
		}
	}
	if archive.Len() > 0 {
		dir, err = place("etcd"), s.unpack(ctx, "etcd", archive.Bytes())
	} else {
		dir, err = s.downloadEtcd(ctx, etcd.Release)
	}
	if err == nil {
		s.etcdDirs[version] = dir
	}
	return dir, err
}

func (s *sandbox) downloadEtcd(ctx context.Context, release cluster.Step) (string, error) {
	if release.Bundle != "" {
		deliver := release
		deliver.Kind = cluster.StepDeliver
		if err := s.Download(ctx, deliver); err != nil {
			return "", err
		}
	}
	dir, err := s.run(ctx, call{script: script.ForRehearsal("etcd-release", release), online: true})
	return strings.TrimSpace(dir), err
}
