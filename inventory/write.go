package inventory

import (
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes the inventory in kubehop's own format. Passwords and key text are left out.
func (inv *Inventory) WriteYAML(w io.Writer) error {
	file := ownFile{APIVersion: ownAPIVersion, Kind: ownKind, Kubernetes: inv.Kubernetes, Distribution: inv.Distribution}
	for _, host := range inv.Hosts {
		if host.Unknown != nil {
			return host.Unknown
		}
		file.Hosts = append(file.Hosts, ownHost{
			Name: host.Name, Address: host.Address, Roles: host.Roles, Local: host.Local, HostKey: host.HostKey, Access: accessOf(host),
		})
	}
	differs := func(host ownHost) bool { return !reflect.DeepEqual(host.Access, file.Hosts[0].Access) }
	if len(file.Hosts) > 0 && !slices.ContainsFunc(file.Hosts, differs) {
		file.Defaults = file.Hosts[0].Access
		for i := range file.Hosts {
			file.Hosts[i].Access = ownAccess{}
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(file); err != nil {
		return err
	}
	return encoder.Close()
}

func accessOf(host Host) ownAccess {
	access := ownAccess{Login: publicPartOf(host.Login)}
	for _, jump := range host.Jumps {
		access.Jumps = append(access.Jumps, ownJump{Address: jump.Address, HostKey: jump.HostKey, Login: publicPartOf(jump)})
	}
	// A ProxyCommand that uses sshpass carries a password.
	if !strings.Contains(strings.Join(host.SSHArgs, " "), "sshpass") {
		access.SSHArgs = host.SSHArgs
	}
	return access
}

func publicPartOf(login Login) ownLogin {
	return ownLogin{
		User: login.User, Port: login.Port,
		KeyFile: absolutePath(login.KeyFile), CertFile: absolutePath(login.CertFile), AgentSocket: absolutePath(login.AgentSocket),
	}
}
