package kube

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// EndpointReady asks the address in a control plane's admin.conf, as kubeadm will: from that host, on a new connection,
// and expecting a certificate for that address.
func (c *Client) EndpointReady(ctx context.Context, host string) error {
	tunnel := c.servers.tunnel
	files, err := tunnel.ReadFiles(ctx, host, adminConf)
	if err != nil {
		return err
	}
	endpoint, tlsConfig, err := readAdminConf(host, files[0])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(endpoint, "/")+"/readyz", nil)
	if err != nil {
		return fmt.Errorf("%s on %s: %w", adminConf, host, err)
	}
	request.Header.Set("User-Agent", userAgent)
	transport := &http.Transport{
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return tunnel.Dial(ctx, host, address) },
		TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, DisableKeepAlives: true,
	}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return nil
		}
		err = fmt.Errorf("it answers %d", response.StatusCode)
	}
	return cluster.Lost(fmt.Errorf("the endpoint %s is not ready, seen from %s: %w", cluster.Printable(request.URL.Host), host, err))
}
