package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kube"
	"github.com/kubehop/kubehop/internal/remote"
	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/trial"
)

const (
	// startLimit is for each of etcd and the API server. The sandbox yields the processors to the cluster.
	startLimit = 4 * time.Minute
	// hooksLimit is how long an API server that answers may take to be ready for reading. Reading then shows what holds it up.
	hooksLimit = time.Minute
	pollEvery  = 250 * time.Millisecond
)

// running is the copy.
type running struct {
	*sandbox
	server trial.Program
	// prefix is that of the API server's keys, with both slashes.
	prefix   string
	identity identity
	api      *kube.Client
	client   *http.Client
	answered time.Time

	mu    sync.Mutex
	conns []net.Conn
}

func (s *sandbox) Start(ctx context.Context, spec cluster.CopySpec) (cluster.Copy, error) {
	etcd, err := s.etcdProgram(ctx, spec.Etcd)
	if err != nil {
		return nil, err
	}
	c := &running{sandbox: s}
	if spec.APIServer != "" {
		if err := c.prepare(ctx, spec); err != nil {
			return nil, err
		}
	}
	text := s.script("serve", script.ProgramInput("etcd_words", etcd), script.ProgramInput("apiserver_words", c.server))
	if _, err := s.run(ctx, call{script: text, settings: s.settings("serving")}); err != nil {
		return nil, err
	}
	err = c.while(ctx, func(ctx context.Context) error {
		if err := c.awaitEtcd(ctx); err != nil || spec.APIServer == "" {
			return err
		}
		return c.startAPIServer(ctx)
	})
	if err != nil {
		_ = c.Stop(ctx) // if this fails too, so does whatever comes next
		return nil, err
	}
	return c, nil
}

// prepare gives the sandbox what the API server needs, and makes its clients.
func (c *running) prepare(ctx context.Context, spec cluster.CopySpec) error {
	program, err := trial.ProgramOf(cluster.APIServer, spec.APIServer)
	if err != nil {
		return rejection("kube-apiserver.yaml: " + err.Error())
	}
	if c.identity, err = newIdentity(); err != nil {
		return err
	}
	if c.encryption == "" {
		c.encryption = withoutKMS(spec.EncryptionConfig)
	}
	c.prefix = keyPrefix(cluster.Flag(program.Command, "etcd-prefix"))
	c.server = program.WithSources(placeOfCopy).APIServerOnCopy(trial.CopyOptions{
		Own: place("own"), OwnEtcd: spec.Etcd.Manifest == "", Memory: c.memory / 2,
		OwnEncryption: c.encryption != "" && cluster.Flag(program.Command, "encryption-provider-config") != "",
	})
	if c.api, err = kube.New(tunnel{c}); err != nil {
		return err
	}
	c.api.Use([]*cluster.Host{{Name: "the copy"}})
	c.client = &http.Client{Transport: c.api.Config().Transport}
	if err := c.pull(ctx, program.Image); err != nil {
		return err
	}
	return c.put(ctx, "own", cluster.File{Path: trial.IdentityFile, Text: c.identity.certificate + c.identity.key},
		cluster.File{Path: trial.EncryptionFile, Text: c.encryption})
}

// while runs something for as long as the copy does. The words of a program that has ended are then the error.
func (c *running) while(ctx context.Context, do func(context.Context) error) error {
	return c.within(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			for (cluster.WallClock{}).Sleep(ctx, 2*pollEvery) == nil {
				if c.ask() != "" {
					cancel()
				}
			}
		})
		err := do(ctx)
		if err != nil {
			_ = (cluster.WallClock{}).Sleep(ctx, 2*time.Second) // a connection breaks before the script has seen why
		}
		cancel()
		watcher.Wait()
		if words := c.ask(); words != "" {
			return rejection(words)
		}
		return err
	})
}

// poll looks until there is no error, and returns the last one at the deadline.
func poll(ctx context.Context, deadline time.Time, look func(context.Context) error) error {
	for {
		limited, cancel := context.WithTimeout(ctx, 20*time.Second)
		err := look(limited)
		cancel()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if err := (cluster.WallClock{}).Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// awaitEtcd waits until etcd has made its own minor the cluster's. Only then can the next minor start on its data.
func (c *running) awaitEtcd(ctx context.Context) error {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return c.dial(ctx, address) }}
	defer transport.CloseIdleConnections()
	err := poll(ctx, time.Now().Add(startLimit), func(ctx context.Context) error {
		_, body, err := fetch(ctx, &http.Client{Transport: transport}, "http://"+trial.CopyEtcdAddress+"/version", "")
		var versions struct{ Etcdserver, Etcdcluster string }
		if err == nil {
			err = json.Unmarshal(body, &versions)
		}
		if err == nil && cluster.VersionOf(versions.Etcdserver).Series() != cluster.VersionOf(versions.Etcdcluster).Series() {
			err = fmt.Errorf("it is %s, and its data are at %s", versions.Etcdserver, versions.Etcdcluster)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		return rejection(fmt.Sprintf("etcd has not started within %s: %s", startLimit, cluster.Reason(err)))
	}
	return err
}

func (c *running) startAPIServer(ctx context.Context) (err error) {
	if c.encryption != "" && c.sealed == nil {
		if c.sealed, err = c.removeSealed(ctx); err != nil {
			return err
		}
	}
	if err := c.tell(ctx, "api"); err != nil {
		return err
	}
	err = poll(ctx, time.Now().Add(startLimit), func(ctx context.Context) error {
		_, err := c.failingChecks(ctx)
		return err
	})
	if err != nil && ctx.Err() == nil {
		return rejection(fmt.Sprintf("kube-apiserver has not started within %s: %s", startLimit, cluster.Reason(err)))
	}
	c.answered = time.Now()
	// Its informers never finish if one object cannot be read, and reading does not need them.
	_, err = c.awaitChecks(ctx, c.answered.Add(hooksLimit), "informer-sync")
	return err
}

// awaitChecks returns the checks that still fail at the deadline, or none once only those that are excused do.
func (c *running) awaitChecks(ctx context.Context, deadline time.Time, excused ...string) (failing []string, err error) {
	errNotReady := errors.New("not ready")
	err = poll(ctx, deadline, func(ctx context.Context) (err error) {
		failing, err = c.failingChecks(ctx)
		if failing = cluster.Without(failing, excused); err == nil && len(failing) > 0 {
			return errNotReady
		}
		return err
	})
	if errors.Is(err, errNotReady) {
		err = nil
	}
	return failing, err
}

var failingCheck = regexp.MustCompile(`(?m)^\[-\](\S+)`)

func (c *running) failingChecks(ctx context.Context) ([]string, error) {
	status, body, err := c.request(ctx, "/readyz?verbose", "")
	failing := cluster.Map(failingCheck.FindAllSubmatch(body, -1), func(match [][]byte) string { return string(match[1]) })
	if err == nil && status != http.StatusOK && len(failing) == 0 {
		err = errors.New("/readyz answers " + strconv.Itoa(status))
	}
	return failing, err
}

func (c *running) request(ctx context.Context, path, accept string) (int, []byte, error) {
	return fetch(ctx, c.client, c.api.Config().Host+path, accept)
}

func fetch(ctx context.Context, client *http.Client, url, accept string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, nil, err
	}
	if accept != "" {
		request.Header.Set("Accept", accept)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func (c *running) tell(ctx context.Context, word string) error {
	_, err := c.run(ctx, call{script: c.script("tell", script.Text("word", word))})
	return err
}

func (c *running) Stop(ctx context.Context) error {
	c.mu.Lock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.conns = nil
	c.mu.Unlock()
	return c.tell(ctx, "stop")
}

func (c *running) API() cluster.CopyAPI   { return c.api }
func (c *running) Helm() cluster.CopyHelm { return c.Hosts.Helm(c.api) }

// dial connects to an address in the copy's own network.
func (c *running) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := c.Pool.DialThrough(ctx, c.host.Name, c.script("relay"), address)
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		return nil, cluster.Lost(errors.New(lastError(exit)))
	} else if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns = append(c.conns, conn)
	return conn, nil
}

// tunnel makes the copy look like a control plane to a client of the API.
type tunnel struct{ copy *running }

func (t tunnel) ReadFiles(_ context.Context, _ string, paths ...string) ([]string, error) {
	kubeconfig, err := t.copy.identity.kubeconfig()
	files := map[string]string{adminConf: kubeconfig, cluster.APIServer.Path(): "spec: {containers: [{name: kube-apiserver}]}"}
	return cluster.Map(paths, func(path string) string { return files[path] }), err
}

func (t tunnel) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return t.copy.dial(ctx, "127.0.0.1:"+strconv.Itoa(trial.CopyAPIPort))
}
