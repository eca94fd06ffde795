package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/inventory"
)

func newInventoryCommand() *cobra.Command {
	var path string
	var output format
	command := &cobra.Command{
		Use:   "inventory -i FILE",
		Short: "Show what was understood from an inventory",
		Long: "Show the hosts of a KubeKey, furyctl, KubeOne, Ansible, Kubespray or kubehop inventory.\n" +
			"Runs nothing, connects to nothing and prints no secret.",
		Example: "  kubehop inventory -i config-sample.yaml\n" +
			"  kubehop inventory -i inventory/prod\n" +
			"  kubehop inventory -i hosts.ini -o json | jq -r '.hosts[].address'",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			inv, err := loadInventory(path)
			if err != nil {
				return err
			}
			view := viewInventory(inv)
			if output == jsonFormat {
				return writeJSON(command.OutOrStdout(), view)
			}
			present.WriteInventory(command.OutOrStdout(), inv)
			for _, warning := range view.Warnings {
				fmt.Fprintln(command.ErrOrStderr(), "warning:", warning)
			}
			return nil
		},
	}
	registerInventory(command, &path)
	output.register(command)
	return command
}

type inventoryView struct {
	Format       string              `json:"format"`
	Kubernetes   string              `json:"kubernetes,omitempty"`
	Distribution string              `json:"distribution,omitempty"`
	Hosts        []inventoryHostView `json:"hosts"`
	Warnings     []string            `json:"warnings"`
}

type inventoryHostView struct {
	Name        string           `json:"name"`
	Address     string           `json:"address"`
	Port        int              `json:"port"`
	User        string           `json:"user"`
	Roles       []inventory.Role `json:"roles"`
	DefaultUser string           `json:"defaultUser,omitempty"`
	Local       bool             `json:"local,omitempty"`
	KeyFile     string           `json:"keyFile,omitempty"`
	Jumps       []string         `json:"jumps,omitempty"`
}

func viewInventory(inv *inventory.Inventory) inventoryView {
	view := inventoryView{
		Format: cluster.Printable(inv.Format), Kubernetes: present.InventoryKubernetes(inv),
		Distribution: cluster.Printable(inv.Distribution), Warnings: orEmpty(cluster.Map(inv.Warnings, cluster.Printable)),
	}
	for _, host := range inv.Hosts {
		shown := inventoryHostView{
			Name: cluster.Printable(host.Name), Address: cluster.Printable(host.Address), Port: cmp.Or(host.Port, 22), User: cluster.Printable(host.User),
			Roles: orEmpty(host.Roles), Local: host.Local, KeyFile: cluster.Printable(host.KeyFile),
		}
		if host.NameImplied {
			shown.Name = ""
		}
		if host.UserImplied {
			shown.User, shown.DefaultUser = "", shown.User
		}
		shown.Jumps = cluster.Map(host.Jumps, func(jump inventory.Login) string { return cluster.Printable(jump.Endpoint()) })
		view.Hosts = append(view.Hosts, shown)
	}
	return view
}
