package node

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/script/scripttest"
)

func TestMain(m *testing.M) {
	// The bastion's hook runs in no temporary root, and package script tests the probes of package sources.
	scripttest.Main(m, slices.DeleteFunc(script.Files(), func(file string) bool {
		return !slices.Contains([]string{"probes", "jobs", "lock", "files"}, filepath.Dir(file)) || strings.HasPrefix(file, "probes/package-")
	}))
}

// machine is a temporary root, and the Pool through which hosts reaches it under any name.
type machine struct {
	*scripttest.Node
	Pool
	hosts *Hosts

	mu         sync.Mutex
	roundTrips int
	answers    string // everything that has left the machine
}

// newMachine has a systemd whose units have the properties in /units/NAME, and are active while /active/NAME exists.
func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{Node: scripttest.New(t)}
	m.hosts = New(m)
	m.Write("/run/systemd/system/.keep", "")
	m.Tool("systemctl", `for unit; do :; done
case $1 in
is-active) if [ -e "/active/$unit" ]; then echo active; else echo inactive; exit 3; fi ;;
show) while [ $# -gt 1 ]; do shift; grep -s "^$1=" "/units/$unit"; done; exit 0 ;;
cat) echo "# /etc/systemd/system/$unit.service" ;;
esac`)
	return m
}

func (m *machine) Run(_ context.Context, _, text string, stdout io.Writer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	output, err := m.Node.Run("cd /; exec 2>/stderr\n" + text)
	m.roundTrips++
	m.answers += output
	if err != nil {
		return fmt.Errorf("%w: %s", err, m.Read("/stderr"))
	}
	_, err = io.WriteString(stdout, output)
	return err
}

func (m *machine) Send(ctx context.Context, host, text string, _ int64, input io.Reader) error {
	data, err := io.ReadAll(input)
	m.check(err)
	m.Write("/stdin", string(data))
	return m.Run(ctx, host, "exec </stdin\n"+text, io.Discard)
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// failOn makes a program fail when an argument holds the word. It is otherwise the real one.
func (m *machine) failOn(program, word string) {
	m.Tool(program, `case "$*" in *`+word+`*) echo 'Input/output error' >&2; exit 2 ;; esac; exec /bin/`+program+` "$@"`)
}

// neverSent wants no record that has left the machine to hold any of these.
func (m *machine) neverSent(secrets ...string) {
	m.Helper()
	for line := range strings.Lines(m.answers) {
		found, err := parseRecords(line)
		m.check(err)
		for name, text := range found {
			if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
				m.Errorf("the record %s holds a secret:\n%s", name, text)
			}
		}
	}
}
