package remote

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/script"
)

var update = flag.Bool("update", false, "rewrite testdata/sent.txt")

func TestGoldenTextThatIsSent(t *testing.T) {
	const text = "# a comment\n\necho '${marker}' \"${path}\"\n"
	m := marker("kubehop-M")
	sent := strings.Join([]string{
		m.command(nil), m.command(&elevation{}), m.command(&elevation{password: true}), m.command(&elevation{terminal: true}),
		m.command(&elevation{password: true, terminal: true}), m.wrap(text), m.wrapWithInput(text, 42), m.relay(script.Remote("relay"), "[::1]:2379"), "",
	}, "\n----\n")
	if *update {
		write(t, "testdata/sent.txt", sent, 0o600)
	}
	if sent != string(must(os.ReadFile("testdata/sent.txt"))) {
		t.Error("testdata/sent.txt differs; run `go test ./internal/remote -run Golden -update`, and read the diff")
	}
}

func TestAUserWhoIsNotRootGoesThroughSudo(t *testing.T) {
	tools := t.TempDir()
	write(t, tools+"/id", "#!/bin/sh\necho 1000\n", 0o700)
	write(t, tools+"/stty", "#!/bin/sh\necho \"stty $*\"\n", 0o700)
	write(t, tools+"/sudo", "#!/bin/sh\nuntil [ \"$1\" = /bin/sh ]; do printf '%s ' \"$1\"; shift; done; exec \"$@\"\n", 0o700)
	const raw = "stty raw -echo -iexten\n"
	m := marker("M")
	for e, want := range map[elevation]string{
		{}:               "-H -n -u root =M-ready=script\n",
		{password: true}: "-H -S -p =M-%%= -u root =M-ready=script\n",
		{terminal: true}: raw + "-H -n -u root " + raw + "=M-ready==M-listening=script\n",
	} {
		sh := exec.Command("/bin/sh", "-c", strings.Replace(m.command(&e), fixedPath, tools, 1))
		sh.Stdin = strings.NewReader(m.input("echo script"))
		if got := string(must(sh.Output())); got != want {
			t.Errorf("%+v: got %q, want %q", e, got, want)
		}
	}
}

var relayPrograms = []string{"bash", "python3", "socat"}

// relayWithOnly returns relay.sh as it acts on a host that lacks the other programs.
func relayWithOnly(program string) string {
	text := script.Remote("relay")
	for _, other := range relayPrograms {
		if other != program {
			text = strings.Replace(text, "command -v "+other, "command -v no-such-program", 1)
		}
	}
	return text
}

func TestEachRelayProgram(t *testing.T) {
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("cp1"))
	relays := must(p.hosts["cp1"].findRoute(t.Context())).relays
	for _, program := range relayPrograms {
		t.Run(program, func(t *testing.T) {
			installed := slices.ContainsFunc(filepath.SplitList(fixedPath), func(dir string) bool {
				_, err := exec.LookPath(filepath.Join(dir, program))
				return err == nil
			})
			if !installed && os.Getenv("CI") == "" {
				t.Skip("it is not installed")
			}
			text := relayWithOnly(program)
			wantEcho(t, must(relays.relay(t.Context(), echoServer(t), text)))
			_, err := relays.relay(t.Context(), closedPort(t).String(), text)
			wantLost(t, err, "no connection can be made from cp1")
		})
	}
	_, err := relays.relay(t.Context(), echoServer(t), relayWithOnly(""))
	wantError(t, err, "no program to relay with", strings.Join(relayPrograms, ", "))
}
