package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kubehop/kubehop/internal/cluster"
)

const requestTimeout = 5 * time.Second

// Status asks every member for its own health.
func (c *Client) Status(ctx context.Context) cluster.EtcdStatus {
	var members []*pb.Member
	via, _, err := c.tryEndpoints(ctx, func(ctx context.Context, _ apiServer, conn *grpc.ClientConn) error {
		list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{})
		members = list.GetMembers()
		return err
	})
	if err != nil {
		return cluster.EtcdStatus{Err: err}
	}
	slices.SortFunc(members, func(a, b *pb.Member) int { return strings.Compare(a.Name, b.Name) })

	result := cluster.EtcdStatus{Members: make([]cluster.EtcdMember, len(members))}
	alarms := make([][]string, len(members))
	var group sync.WaitGroup
	for i, member := range members {
		group.Go(func() { result.Members[i], alarms[i] = c.memberStatus(ctx, member, via) })
	}
	group.Wait()
	result.Alarms = slices.Compact(slices.Sorted(slices.Values(slices.Concat(alarms...))))
	return result
}

// tryEndpoints tries a request on each endpoint that a control plane uses, until one answers.
func (c *Client) tryEndpoints(ctx context.Context, request func(context.Context, apiServer, *grpc.ClientConn) error) (apiServer, string, error) {
	err := errors.New("no API server's manifest names etcd")
	for _, via := range c.knownServers() {
		for _, endpoint := range via.endpoints {
			limited, cancel := context.WithTimeout(ctx, requestTimeout)
			err = c.call(limited, via, endpoint, func(conn *grpc.ClientConn) error { return request(limited, via, conn) })
			cancel()
			if err == nil {
				return via, endpoint, nil
			}
			err = fmt.Errorf("etcd at %s from %s: %s", endpoint, via.host, reason(err))
		}
	}
	return apiServer{}, "", cluster.Lost(err)
}

func (c *Client) memberStatus(ctx context.Context, member *pb.Member, via apiServer) (found cluster.EtcdMember, alarms []string) {
	found = cluster.EtcdMember{Name: cluster.Printable(member.Name), Learner: member.IsLearner}
	if len(member.ClientURLs) == 0 {
		found.Name, found.Fault = fmt.Sprintf("%x", member.ID), "it was added but has never started"
		return found, nil
	}
	found.Endpoint = cluster.Printable(member.ClientURLs[0])
	found.PeerURL = cluster.Printable(strings.Join(member.PeerURLs, ","))
	found.Host = c.hostOf(found)
	for _, own := range c.knownServers() {
		if own.member == member.Name {
			via, found.Host = own, own.host
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := c.call(ctx, via, member.ClientURLs[0], func(conn *grpc.ClientConn) error {
		own, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return err
		}
		found.Version, found.DBSize, found.Leader = cluster.VersionOf(own.Version), own.DbSize, own.Leader == member.ID
		for _, text := range own.Errors {
			if _, alarm, ok := strings.Cut(text, "alarm:"); ok {
				alarms = append(alarms, cluster.Printable(strings.TrimSpace(alarm)))
			}
		}
		if member.IsLearner {
			return nil // it serves no reads
		}
		// A linearizable read proves that the member is part of a quorum and has caught up.
		_, err = pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: []byte("health")})
		return err
	})
	if err != nil {
		found.Fault = reason(err)
	}
	return found, alarms
}

// reason leaves out the quoted wrapping that gRPC puts around a dialer's error.
func reason(err error) string {
	message := status.Convert(err).Message()
	if quoted, ok := strings.CutPrefix(message, "connection error: desc = "); ok {
		if plain, err := strconv.Unquote(quoted); err == nil {
			message, _, _ = strings.Cut(strings.TrimPrefix(plain, "transport: Error while dialing: "), "\n")
		}
	}
	return cluster.Printable(message)
}
