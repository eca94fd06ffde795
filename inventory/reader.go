package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

// reader collects one inventory from the files that make it up.
type reader struct {
	Inventory
	drafts    []*draft
	bytesLeft int
}

func newReader() *reader { return &reader{bytesLeft: maxTotalBytes} }

func (r *reader) readFile(path string) (string, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return "", fileFault(path, err)
	}
	r.bytesLeft -= len(text)
	if r.bytesLeft < 0 {
		return "", place{file: path}.fault("give the inventory a directory of its own",
			"the inventory's files are together larger than the limit of %d bytes", maxTotalBytes)
	}
	return text, nil
}

func fileFault(path string, err error) error {
	problem := &cluster.Problem{Outcome: cluster.BadInput, What: err.Error(), Err: err}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		problem.Where, problem.What, problem.Fix = path, cause.Err.Error(), "check the path and its permissions"
	}
	if errors.Is(err, fs.ErrNotExist) {
		problem.Fix = "check the path, or write an inventory with `kubehop init [USER@]HOST`"
	}
	return problem
}

func (r *reader) warn(at place, format string, args ...any) {
	if len(r.Warnings) > maxWarnings {
		return
	}
	warning := at.String() + ": " + fmt.Sprintf(format, args...)
	if len(r.Warnings) == maxWarnings {
		warning = "further warnings are not shown"
	}
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// leaveOut reports hosts that are not machines of the cluster.
func (r *reader) leaveOut(drafts []*draft, fix string) {
	if len(drafts) == 0 {
		return
	}
	names := make([]string, len(drafts))
	for i, d := range drafts {
		names[i] = d.name
	}
	r.warn(drafts[0].place, "left out, having no Kubernetes role: %s; for a node, %s", cluster.List(names), fix)
}

// finish turns the drafts into hosts.
func (r *reader) finish(path string) (*Inventory, error) {
	if len(r.drafts) > maxHosts {
		return nil, tooManyHosts(r.drafts[maxHosts].place)
	}
	if len(r.drafts) == 0 {
		return nil, place{file: path}.fault("add the cluster's machines, or write an inventory with `kubehop init [USER@]HOST`", "no hosts are listed")
	}
	machines, names := map[string]int{}, map[string]place{}
	for _, d := range r.drafts {
		host := d.host()
		// No flag stands in for an address, so a machine of the cluster always needs it.
		if host.unknowns.address != nil && (len(host.Roles) > 0 || host.NameImplied) {
			return nil, host.unknowns.address
		}
		if len(host.Name) > maxNameBytes || strings.ContainsFunc(host.Name, unicode.IsControl) {
			return nil, d.fault("give it a short, printable name", "the host name %.60q is too long or has control characters", host.Name)
		}
		machine := machineOf(host)
		if i, seen := machines[machine]; seen {
			first := &r.Hosts[i]
			first.Roles = sortedRoles(append(first.Roles, host.Roles...))
			r.warn(d.place, "%s has the address and port of %s, so they count as one machine; if they are two, correct the address", host.Name, first.Name)
			continue
		}
		if first, seen := names[strings.ToLower(host.Name)]; seen {
			return nil, d.fault("give each host its own name", "the name %q is already used at %s", host.Name, first)
		}
		machines[machine], names[strings.ToLower(host.Name)] = len(r.Hosts), d.place
		r.Hosts = append(r.Hosts, host)
		if unknown, ok := errors.AsType[*cluster.Problem](host.Unknown); ok {
			r.warn(place{file: unknown.Where}, "%s; before connecting, %s", unknown.What, unknown.Fix)
		}
	}
	if !slices.ContainsFunc(r.Hosts, func(host Host) bool { return host.unknowns.address == nil }) {
		return nil, r.Hosts[0].Unknown
	}
	return &r.Inventory, nil
}

// machineOf tells machines apart. Several may share an address, behind different ports or jump hosts.
func machineOf(host Host) string {
	switch {
	case host.Local:
		return "local"
	case host.unknowns.address != nil || host.unknowns.other != nil || host.unknowns.route != nil:
		return "unknown " + host.Name
	}
	parts := []string{Login{Address: strings.ToLower(host.Address), Port: cmp.Or(host.Port, 22)}.Endpoint()}
	for _, jump := range host.Jumps {
		parts = append(parts, jump.Endpoint())
	}
	return strings.Join(append(parts, host.SSHArgs...), "\x00")
}
