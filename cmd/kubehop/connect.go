package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/etcd"
	"github.com/kubehop/kubehop/internal/helm"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/kube"
	"github.com/kubehop/kubehop/internal/node"
	"github.com/kubehop/kubehop/internal/pki"
	"github.com/kubehop/kubehop/internal/remote"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/sandbox"
	"github.com/kubehop/kubehop/inventory"
)

// sshFlags say how to log in.
type sshFlags struct{ remote.Options }

func (f *sshFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.User, "user", "", "log in with this `name`, whatever the inventory says")
	flags.StringVar(&f.Identity, "identity", "", "log in with this private key `file`")
	flags.StringVar(&f.Jump, "jump", "", "go through these `hosts`: [USER@]HOST[:PORT],...")
	flags.BoolVar(&f.AcceptNewHostKeys, "accept-new-host-keys", false, "trust and store host keys that known_hosts lacks")
	flags.StringVar(&f.PasswordFile, "password-file", "", "read the SSH password from this `file` (or $KUBEHOP_SSH_PASSWORD)")
	flags.StringVar(&f.SudoPasswordFile, "sudo-password-file", "", "read the sudo password from this `file` (or $KUBEHOP_SUDO_PASSWORD)")
	flags.StringVar(&f.PassphraseFile, "passphrase-file", "", "read the key's passphrase from this `file` (or $KUBEHOP_KEY_PASSPHRASE)")
}

func (f *sshFlags) pool(hosts []inventory.Host, ask cluster.Asker) *remote.Pool {
	options := f.Options
	options.Ask = ask
	return remote.NewPool(hosts, options)
}

// clusterFlags are the flags of every command that opens a session.
type clusterFlags struct {
	inventory, stateDir string
	ssh                 sshFlags
	to                  targetFlags
	options             optionFlags
	follow              followFlags
	ticket              string
	stopBy              time.Time
	acceptLoss          bool
	output              format
	details             bool
	// simulation is set for the demo, and for a command that is given its state directory.
	simulation *simulation
}

func (f *clusterFlags) register(command *cobra.Command) {
	registerInventory(command, &f.inventory)
	command.Flags().StringVar(&f.stateDir, "state-dir", "", "the `directory` for journals, logs and backups (default $XDG_STATE_HOME/kubehop)")
	f.ssh.register(command)
	command.PreRunE = f.findSimulation
}

func registerInventory(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "inventory", "i", "", "the inventory: a `file` or directory of KubeKey, furyctl, Ansible, KubeOne or kubehop")
}

func loadInventory(path string) (*inventory.Inventory, error) {
	if path == "" {
		return nil, cluster.InputError("no inventory was given", "add -i FILE; `kubehop init HOST` writes one from a live cluster")
	}
	return inventory.Load(path)
}

func (f *clusterFlags) store() (journal.Store, error) {
	dir := f.stateDir
	if base := os.Getenv("XDG_STATE_HOME"); dir == "" && filepath.IsAbs(base) {
		dir = filepath.Join(base, "kubehop")
	} else if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return journal.Store{}, cluster.InputError("there is no home directory for the state: "+err.Error(), "add --state-dir DIR")
		}
		dir = filepath.Join(home, ".local", "state", "kubehop")
	}
	dir, err := filepath.Abs(dir)
	return journal.Store{Dir: dir}, err
}

type session struct {
	*executor.Session
	disconnect func() error
}

func (s session) Close() error { return errors.Join(s.Session.Close(), s.disconnect()) }

// opener connects to the cluster of an inventory. A nil Asker means that nobody is there to answer.
type opener func(ctx context.Context, inventoryPath string, ask cluster.Asker, emit func(cluster.Event)) (session, error)

// open is the opener of every command.
func (f *clusterFlags) open(ctx context.Context, inventoryPath string, ask cluster.Asker, emit func(cluster.Event)) (session, error) {
	if f.simulation != nil {
		return f.openSimulated(ctx, ask, emit)
	}
	loaded, err := loadInventory(inventoryPath)
	if err != nil {
		return session{}, err
	}
	config := f.executorConfig(loaded, ask, emit)
	if config.Store, err = f.store(); err != nil {
		return session{}, err
	}
	if config.InventoryPath, err = filepath.Abs(inventoryPath); err != nil {
		return session{}, err
	}
	home, _ := os.UserHomeDir() // without one, there is no ~/.kube to search
	config.Kubeconfigs = pki.LikelyKubeconfigs(os.Getenv("KUBECONFIG"), home, config.InventoryPath)
	for _, warning := range loaded.Warnings {
		emit(cluster.Event{Time: time.Now(), Type: cluster.Warned, Message: cluster.Printable(warning)})
	}
	pool := f.ssh.pool(loaded.Hosts, ask)
	hosts := node.New(pool)
	api, err := kube.New(hosts)
	if err != nil {
		return session{}, err
	}
	config.Hosts, config.API, config.Etcd, config.Clock, config.HealthInterval = hosts, api, etcd.New(hosts), cluster.WallClock{}, 3*time.Second
	config.Helm = helm.New(api)
	config.Sandboxes = sandbox.Hosts{Pool: pool, Deliver: hosts.Deliver, Helm: func(api *kube.Client) cluster.Helm { return helm.New(api) }}
	config.Markers = func(ctx context.Context, firstMinor int) (*cluster.Offers, error) {
		return route.Markers(ctx, http.DefaultClient, config.Options.Mirrors.Binaries, firstMinor)
	}
	opened, err := executor.Open(ctx, config)
	if err != nil {
		pool.Close()
		return session{}, err
	}
	return session{opened, pool.Close}, nil
}

// executorConfig holds what real and simulated sessions share.
func (f *clusterFlags) executorConfig(loaded *inventory.Inventory, ask cluster.Asker, emit func(cluster.Event)) executor.Config {
	config := executor.Config{
		Inventory: loaded, Catalog: f.to.catalog, Distribution: f.to.fromDistribution, Options: f.options.given, Ask: ask, Emit: emit,
		StopBy: f.stopBy, AcceptDataLoss: f.acceptLoss, Ticket: f.ticket, Kubehop: describeBuild().Version,
		Approval: f.follow.approval, Sitting: f.follow.sitting, StopAfter: f.follow.stopAfter, OffPlan: f.follow.offPlan,
	}
	if _, err := os.Stat(config.Catalog); err == nil { // a file, which a resume from elsewhere must find
		config.Catalog, _ = filepath.Abs(config.Catalog)
	}
	config.User, config.Bastion = operator()
	return config
}

// operator names who runs kubehop and where. The names are only for people.
func operator() (name, bastion string) {
	name = fmt.Sprintf("uid %d", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = cmp.Or(os.Getenv("SUDO_USER"), current.Username)
	}
	bastion, _ = os.Hostname()
	return name, bastion
}

// inspect opens a session for a command that changes nothing. Questions go to the terminal, and warnings to standard error.
func (f *clusterFlags) inspect(command *cobra.Command, look func(context.Context, session) error) error {
	f.saySimulated(command)
	ctx, release := untilInterrupted(command.Context())
	defer release()
	opened, err := f.open(ctx, f.inventory, terminalAsker(), func(event cluster.Event) {
		if event.Type == cluster.Warned {
			fmt.Fprintln(command.ErrOrStderr(), "warning:", event.Message)
		}
	})
	if err == nil {
		defer opened.Close()
		err = look(ctx, opened)
	}
	return cmp.Or(context.Cause(ctx), err)
}
