package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// ComponentReady makes the request of a static pod's own probe, from its host. The kubelet makes its first after 10 to 20 s.
func (c *Client) ComponentReady(ctx context.Context, host string, component cluster.Component) error {
	tunnel := c.servers.tunnel
	files, err := tunnel.ReadFiles(ctx, host, component.Path())
	if err != nil {
		return err
	}
	manifest, err := cluster.ParseManifest(files[0])
	if err != nil {
		return fmt.Errorf("%s on %s: %w", component.Path(), host, err)
	}
	url := probeURL(manifest.Spec.Containers[0])
	if url == "" {
		return fmt.Errorf("%s on %s has no HTTP probe", component.Path(), host)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return fmt.Errorf("%s on %s: %w", component.Path(), host, err)
	}
	request.Header.Set("User-Agent", userAgent)
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return tunnel.Dial(ctx, host, address) },
		// These components sign their own certificates, which the kubelet does not verify either. No credential is sent.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // see above
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return cluster.Lost(fmt.Errorf("%s on %s: %w", component, host, err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return cluster.Lost(fmt.Errorf("%s on %s answers %d", component, host, response.StatusCode))
	}
	return nil
}

// probeURL returns what decides whether the container is ready, or nothing if that is no HTTP request.
func probeURL(container corev1.Container) string {
	probe := cmp.Or(container.ReadinessProbe, container.StartupProbe, container.LivenessProbe)
	if probe == nil || probe.HTTPGet == nil {
		return ""
	}
	get := probe.HTTPGet
	port := get.Port.IntValue()
	for _, named := range container.Ports {
		if named.Name != "" && named.Name == get.Port.StrVal {
			port = int(named.ContainerPort)
		}
	}
	scheme := strings.ToLower(string(cmp.Or(get.Scheme, corev1.URISchemeHTTP)))
	return scheme + "://" + net.JoinHostPort(cmp.Or(get.Host, "127.0.0.1"), strconv.Itoa(port)) + "/" + strings.TrimPrefix(get.Path, "/")
}

// LeaderLease returns the version of the Lease that a component's leader renews, or nothing if it has none.
func (c *Client) LeaderLease(ctx context.Context, component cluster.Component) (string, error) {
	lease, err := c.clientset.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, string(component), metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return "", markTransient(err)
	}
	return lease.ResourceVersion, nil
}
