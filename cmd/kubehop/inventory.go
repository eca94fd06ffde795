package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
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
			writeInventory(command.OutOrStdout(), inv)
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
		Format: cluster.Printable(inv.Format), Kubernetes: wishedKubernetes(inv), Distribution: cluster.Printable(inv.Distribution), Warnings: []string{},
	}
	for _, warning := range inv.Warnings {
		view.Warnings = append(view.Warnings, cluster.Printable(warning))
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
		for _, jump := range host.Jumps {
			shown.Jumps = append(shown.Jumps, cluster.Printable(jump.Endpoint()))
		}
		view.Hosts = append(view.Hosts, shown)
	}
	return view
}

// wishedKubernetes writes the file's version with a v, as everywhere else.
func wishedKubernetes(inv *inventory.Inventory) string {
	version := cluster.Printable(inv.Kubernetes)
	if version != "" && version[0] >= '0' && version[0] <= '9' {
		return "v" + version
	}
	return version
}

func writeInventory(w io.Writer, inv *inventory.Inventory) {
	summary := [][]string{{"Format:", inv.Format}, {"Hosts:", fmt.Sprint(len(inv.Hosts))}}
	if inv.Kubernetes != "" {
		summary = append(summary, []string{"Kubernetes:", wishedKubernetes(inv) + " (as the file wishes)"})
	}
	if inv.Distribution != "" {
		summary = append(summary, []string{"Distribution:", inv.Distribution + " (as the file wishes)"})
	}
	writeTable(w, "", nil, summary)
	var rows [][]string
	for _, host := range inv.Hosts {
		var roles []string
		for _, role := range host.Roles {
			roles = append(roles, string(role))
		}
		rows = append(rows, []string{host.Name, cmp.Or(host.Endpoint(), "-"), cmp.Or(strings.Join(roles, ","), "-"), describeAccess(host)})
	}
	fmt.Fprintln(w)
	writeTable(w, "", []string{"NAME", "SSH", "ROLES", "ACCESS"}, rows)
}

// describeAccess never shows ssh options, as a ProxyCommand may hold a password.
func describeAccess(host inventory.Host) string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	addSecret := func(name string, secret inventory.Secret) {
		_, sealed := secret.Sealed()
		add(sealed, name+" to be typed")
		add(secret.Reveal() != "", name)
	}
	add(host.Unknown != nil, "INCOMPLETE: see the warning")
	add(host.Local, "this machine, without SSH")
	add(host.KeyFile != "", "key "+host.KeyFile)
	addSecret("key in the file", host.KeyText)
	addSecret("password", host.Password)
	addSecret("sudo password", host.SudoPassword)
	for _, jump := range host.Jumps {
		add(true, "via "+jump.Endpoint())
	}
	add(len(host.SSHArgs) > 0, "ssh options")
	return cmp.Or(strings.Join(parts, ", "), "as ssh would")
}
