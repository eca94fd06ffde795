// Package etcd reaches the cluster's etcd through SSH, with the API server's own credentials: it is the real cluster.Etcd.
//
// It needs no etcdctl, which many nodes lack, and treats stacked and external etcd alike. Start at Use, which learns the endpoints
// from the manifests, and at Status. Snapshot serves backups; Changes and Raise serve rollbacks.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/kubehop/kubehop/internal/cluster"
)

type Client struct {
	tunnel cluster.Tunnel

	mu       sync.Mutex
	servers  []apiServer
	services map[string]cluster.EtcdService // by host
	conns    map[connKey]*grpc.ClientConn
}

// apiServer is how one control plane's API server reaches etcd. The client connects from the same host, in the same way.
type apiServer struct {
	host      string
	member    string // the name of its own member, if etcd is stacked
	prefix    string // of the API server's keys
	endpoints []string
	files     []string // CA, certificate and key
}

// connKey is one endpoint as seen from one host.
type connKey struct{ host, endpoint string }

// New returns a client that works once Use has named the control planes.
func New(tunnel cluster.Tunnel) *Client {
	return &Client{tunnel: tunnel, services: map[string]cluster.EtcdService{}, conns: map[connKey]*grpc.ClientConn{}}
}

// Use names the hosts: etcd is reached through the control planes, and its members may run on any.
func (c *Client) Use(hosts []*cluster.Host) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, host := range hosts {
		if host.Etcd != nil {
			c.services[host.Name] = *host.Etcd
		}
		server, err := cluster.ParseManifest(host.Manifests[cluster.APIServer])
		if err != nil {
			continue // kubeadm is replacing it; what was known before still holds
		}
		next := apiServer{
			host:      host.Name,
			prefix:    strings.TrimSuffix(server.Flag("etcd-prefix"), "/"),
			endpoints: strings.Split(server.Flag("etcd-servers"), ","),
		}
		for _, flag := range []string{"etcd-cafile", "etcd-certfile", "etcd-keyfile"} {
			next.files = append(next.files, server.HostPath(server.Flag(flag)))
		}
		if member, err := cluster.ParseManifest(host.Manifests[cluster.EtcdPod]); err == nil {
			next.member = member.Flag("name")
		}
		c.servers = slices.DeleteFunc(slices.Clone(c.servers), func(known apiServer) bool { return known.host == host.Name })
		c.servers = append(c.servers, next)
	}
}

// hostOf returns the host on which systemd runs a member, if one does. Members may share the name "default".
func (c *Client) hostOf(member cluster.EtcdMember) (found string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for host, service := range c.services {
		if service.Name == member.Name && (found == "" || service.PeerURL == member.PeerURL) {
			found = host
		}
	}
	return found
}

func (c *Client) knownServers() []apiServer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.servers
}

// call runs a request on one endpoint. After a failure the connection is made anew, with credentials read again.
func (c *Client) call(ctx context.Context, via apiServer, endpoint string, request func(*grpc.ClientConn) error) error {
	key := connKey{via.host, endpoint}
	c.mu.Lock()
	conn := c.conns[key]
	delete(c.conns, key) // a connection serves one caller at a time, so that closing it fails no other
	c.mu.Unlock()

	var err error
	if conn == nil {
		if conn, err = c.connect(ctx, via, endpoint); err != nil {
			return err
		}
	}
	err = request(conn)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.conns[key] != nil {
		conn.Close()
	} else {
		c.conns[key] = conn
	}
	return err
}

func (c *Client) connect(ctx context.Context, via apiServer, endpoint string) (*grpc.ClientConn, error) {
	address, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if address.Scheme == "https" {
		config, err := c.tlsConfig(ctx, via)
		if err != nil {
			return nil, err
		}
		security = credentials.NewTLS(config)
	}
	return grpc.NewClient("passthrough:///"+address.Host, grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return c.tunnel.Dial(ctx, via.host, address)
		}))
}

func (c *Client) tlsConfig(ctx context.Context, via apiServer) (*tls.Config, error) {
	files, err := c.tunnel.ReadFiles(ctx, via.host, via.files...)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(files[1]), []byte(files[2]))
	if err != nil {
		return nil, fmt.Errorf("%s on %s: %w", via.files[1], via.host, err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(files[0]))
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}
