// Package kube reaches the Kubernetes API through SSH: it is the real cluster.API. Start with Client in client.go.
// servers.go chooses the API server for each request, and each other file serves one group of methods.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/kubehop/kubehop/internal/cluster"
)

// userAgent is also the name under which the API records our writes.
const userAgent = "kubehop"

// Client is the API of one cluster. It moves to another control plane when its own stops answering.
type Client struct {
	servers   *servers
	config    *rest.Config
	clientset kubernetes.Interface
	dynamic   dynamic.Interface
	changes   *changes

	rendering sync.Mutex
	rendered  map[string][]*unstructured.Unstructured // add-ons, by path
}

// New returns a client that works once Use has named the control planes.
func New(tunnel cluster.Tunnel) (*Client, error) {
	klog.SetLogger(klog.Logger{}) // discards client-go's log, which would be written over the wizard
	servers := &servers{tunnel: tunnel}
	config, noTimeout := restConfig(servers), restConfig(servers)
	noTimeout.Timeout = 0
	clientset, typedErr := kubernetes.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	watcher, watcherErr := typedcorev1.NewForConfig(noTimeout)
	return &Client{
		servers: servers, config: config, clientset: clientset, dynamic: untyped,
		changes:  &changes{core: watcher, latest: map[string]time.Time{}, changed: make(chan struct{})},
		rendered: map[string][]*unstructured.Unstructured{},
	}, errors.Join(typedErr, untypedErr, watcherErr)
}

func restConfig(transport http.RoundTripper) *rest.Config {
	return &rest.Config{
		Host:           "https://" + serverName,
		Transport:      transport,
		UserAgent:      userAgent,
		Timeout:        time.Minute,
		QPS:            200,
		Burst:          400,
		WarningHandler: rest.NoWarnings{},
	}
}

// Use names the control-plane hosts through which the API is reached.
func (c *Client) Use(controlPlanes []*cluster.Host) { c.servers.use(controlPlanes) }

// direct returns a client for one host's own API server.
func (c *Client) direct(host string) (kubernetes.Interface, error) {
	for _, server := range c.servers.inOrder() {
		if server.host == host {
			return kubernetes.NewForConfig(restConfig(server))
		}
	}
	return nil, fmt.Errorf("%s is not a control plane", host)
}

// ServerVersion asks one host's own API server, and fails unless that is ready.
func (c *Client) ServerVersion(ctx context.Context, host string) (cluster.Version, error) {
	clientset, err := c.direct(host)
	if err != nil {
		return cluster.Version{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	raw := clientset.Discovery().RESTClient()
	if _, err := raw.Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx); err != nil {
		if apierrors.IsInternalError(err) {
			err = errors.New("it is not ready") // the body lists dozens of checks
		}
		return cluster.Version{}, markTransient(err)
	}
	return versionOf(ctx, raw)
}

func versionOf(ctx context.Context, server rest.Interface) (cluster.Version, error) {
	body, err := server.Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return cluster.Version{}, markTransient(err)
	}
	var info struct{ GitVersion cluster.Version }
	if err := json.Unmarshal(body, &info); err != nil {
		return cluster.Version{}, fmt.Errorf("the API server's version: %w", err)
	}
	return info.GitVersion, nil
}

// markTransient wraps the errors of a restarting control plane in cluster.ErrLost, so that the caller tries again. For
// its first seconds an API server even answers Forbidden, as it has not yet read its roles.
func markTransient(err error) error {
	var status apierrors.APIStatus
	switch {
	case err == nil, errors.Is(err, cluster.ErrLost):
		return err
	case errors.As(err, &status) && !unavailable(int(status.Status().Code)) && !apierrors.IsTooManyRequests(err) && !apierrors.IsConflict(err):
		return err
	}
	return cluster.Lost(err)
}

func unavailable(code int) bool {
	return code >= http.StatusInternalServerError || code == http.StatusUnauthorized || code == http.StatusForbidden
}
