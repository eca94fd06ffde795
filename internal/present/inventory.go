package present

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

// InventoryKubernetes writes the file's version with a v, as everywhere else.
func InventoryKubernetes(inv *inventory.Inventory) string {
	version := cluster.Printable(inv.Kubernetes)
	if version != "" && version[0] >= '0' && version[0] <= '9' {
		return "v" + version
	}
	return version
}

// WriteInventory shows what was understood from an inventory, and no secret.
func WriteInventory(w io.Writer, inv *inventory.Inventory) {
	summary := [][]string{{"Format:", inv.Format}, {"Hosts:", fmt.Sprint(len(inv.Hosts))}}
	if inv.Kubernetes != "" {
		summary = append(summary, []string{"Kubernetes:", InventoryKubernetes(inv) + " (as the file names it)"})
	}
	if inv.Distribution != "" {
		summary = append(summary, []string{"Distribution:", inv.Distribution + " (as the file names it)"})
	}
	WriteTable(w, "", nil, summary)
	rows := cluster.Map(inv.Hosts, func(host inventory.Host) []string {
		return []string{host.Name, cmp.Or(host.Endpoint(), "-"), cmp.Or(Roles(host), "-"), describeAccess(host)}
	})
	fmt.Fprintln(w)
	WriteTable(w, "", []string{"NAME", "SSH", "ROLES", "ACCESS"}, rows)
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

func Roles(host inventory.Host) string {
	roles := cluster.Map(host.Roles, func(role inventory.Role) string { return string(role) })
	return strings.Join(roles, ",")
}
