package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kube"
	"github.com/kubehop/kubehop/internal/node"
	"github.com/kubehop/kubehop/inventory"
)

func newInitCommand() *cobra.Command {
	var flags sshFlags
	command := &cobra.Command{
		Use:   "init [USER@]HOST[:PORT]",
		Short: "Ask one control plane for its nodes, and print an inventory",
		Long: `Ask one control plane for its cluster's nodes, and print an inventory of them. It changes nothing.

Each other node gets the address that it reports to the cluster, and the same user, port, key and jump hosts.

If the cluster's certificates have expired, it cannot ask the API. It then prints the hosts that this
control plane's files name, and exits 3.`,
		Example: `  kubehop init ops@10.0.0.11 > inventory.yaml
  kubehop init cp1 --jump bastion.example.com > inventory.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, release := untilInterrupted(command.Context())
			defer release()
			found, err := discover(ctx, &flags, args[0], terminalAsker())
			if err != nil && found != nil {
				fmt.Fprint(command.OutOrStdout(), incompleteInventory)
				return errors.Join(err, found.WriteYAML(command.OutOrStdout()))
			}
			if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return found.WriteYAML(command.OutOrStdout())
		},
	}
	flags.register(command)
	return command
}

// discover builds an inventory from what one control plane knows. Where certificates have expired, it returns an incomplete one with the error.
func discover(ctx context.Context, flags *sshFlags, login string, ask cluster.Asker) (*inventory.Inventory, error) {
	first, err := flags.host(login)
	if err != nil {
		return nil, err
	}
	pool := flags.pool([]inventory.Host{first}, ask)
	defer pool.Close()
	hosts := node.New(pool)
	if err := hosts.Connect(ctx, func(string, error) {}); err != nil {
		return nil, err
	}
	host, err := hosts.Inspect(ctx, first.Name)
	if err != nil {
		return nil, err
	}
	if !host.ControlPlane() {
		return nil, cluster.Refusal("this is not a control plane of a kubeadm cluster", "name a host that runs kube-apiserver").At(first.Name)
	}
	api, err := kube.New(hosts)
	if err != nil {
		return nil, err
	}
	api.Use([]*cluster.Host{host})
	objects, err := api.Objects(ctx)
	if err != nil {
		if beginning, expired := discoverExpired(ctx, hosts, first, host, err); expired != nil {
			return beginning, expired
		}
		return nil, cluster.Refusal("its API server does not list the nodes: "+err.Error(), "try another control plane").At(first.Name)
	}

	found := &inventory.Inventory{Format: "kubehop"}
	for _, member := range slices.Concat(objects.ControlPlanes(), objects.Workers()) {
		listed := first
		listed.Name, listed.Roles = member.Name, []inventory.Role{inventory.Role(member.Role())}
		if member.Name != host.NodeName {
			listed.Address = cmp.Or(member.Address, member.Name)
		}
		if _, stacked := member.Pods[cluster.EtcdPod]; stacked {
			listed.Roles = append(listed.Roles, inventory.Etcd)
		}
		found.Hosts = append(found.Hosts, listed)
	}
	return found, nil
}

// host returns the host that a login and the flags describe, so that an inventory can remember them.
func (f *sshFlags) host(text string) (inventory.Host, error) {
	login, err := inventory.ParseLogin(text)
	if err != nil {
		return inventory.Host{}, cluster.InputError(err.Error(), "")
	}
	host := inventory.Host{Name: login.Address, Login: login}
	host.User = cmp.Or(f.User, login.User)
	if f.Identity != "" {
		if host.KeyFile, err = filepath.Abs(f.Identity); err != nil {
			return host, err
		}
	}
	for text := range strings.FieldsFuncSeq(f.Jump, func(r rune) bool { return r == ',' }) {
		jump, err := inventory.ParseLogin(text)
		if err != nil {
			return host, cluster.InputError(fmt.Sprintf("--jump: %v", err), "")
		}
		host.Jumps = append(host.Jumps, jump)
	}
	return host, nil
}
