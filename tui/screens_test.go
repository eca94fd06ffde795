package tui

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const sampleInventory = "[kube_control_plane]\ncp1 ansible_host=192.0.2.1\n[kube_node]\nworker1 ansible_host=192.0.2.2\n"

func inDirectoryWithInventory(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("hosts.ini", []byte(sampleInventory), 0o600); err != nil {
		t.Fatal(err)
	}
}

func discoverTwoHosts(context.Context, string, cluster.Asker) (*inventory.Inventory, error) {
	return &inventory.Inventory{Hosts: []inventory.Host{
		{Name: "cp1", Roles: []inventory.Role{inventory.ControlPlane}, Login: inventory.Login{Address: "192.0.2.1"}},
		{Name: "worker1", Roles: []inventory.Role{inventory.Worker}, Login: inventory.Login{Address: "192.0.2.2"}}}}, nil
}

func unfinishedRun(fake *fakeSession) *cluster.Run {
	return &cluster.Run{ClusterName: "shop", Endpoint: "api.example.com:6443", Inventory: "/srv/hosts.ini", Operator: "root@bastion",
		Started: noon(), Updated: noon(),
		Route: fake.route, Done: []time.Duration{time.Hour}, LastStep: "drain worker2", Backups: []cluster.Backup{{Dir: "/state/backups/before-v1.34.3"}}}
}

// connectingTo reaches one host, fails on another, asks a question if there is one, and gives up.
func connectingTo(t *testing.T, question cluster.Question) *operator {
	return sitDown(t, nil, Config{Inventory: "hosts.ini",
		Open: func(ctx context.Context, _ string, ask cluster.Asker, emit func(cluster.Event)) (Session, error) {
			emit(cluster.Event{Type: cluster.HostReached, Node: "cp1"})
			emit(cluster.Event{Type: cluster.HostFailed, Node: "worker1", Message: "worker1: refused\n  fix: start sshd", Cause: "connection refused"})
			if question != nil {
				_, _ = ask.Ask(ctx, question)
			}
			return nil, errors.Join(&cluster.Problem{Outcome: cluster.Refused, Where: "worker1", What: "192.0.2.2:22 refused the connection",
				Fix: "start sshd, or correct the port in hosts.ini"})
		}})
}

func draining(t *testing.T, workers int, node string) *operator {
	o := inRun(t, newFakeSession(workers))
	o.fake.playUpTo(node, cluster.StepDrain, 40*time.Second)
	o.fake.emit(cluster.Event{Type: cluster.PodEvicted, Node: node, Message: "shop/web-1"})
	o.fake.emit(cluster.Event{Type: cluster.StepWaiting, Node: node, Message: "the eviction of shop/db-0: the budget shop/db allows no disruption"})
	return o.sees("shop/db-0")
}

func withFindings(t *testing.T) *operator {
	fake := newFakeSession(3)
	fake.findings = sampleFindings()
	return atCluster(t, fake).toFindings()
}

// scenes reaches every screen by the keyboard.
func scenes() map[string]func(*testing.T) *operator {
	start := func(t *testing.T) *operator {
		inDirectoryWithInventory(t)
		return sitDown(t, nil, Config{Unfinished: []cluster.Run{*unfinishedRun(newFakeSession(1))}, Discover: discoverTwoHosts})
	}
	asked := func(t *testing.T, question func(*operator) cluster.Question) *operator {
		o := draining(t, 3, "worker1")
		o.isAsked(question(o))
		return o
	}
	return map[string]func(*testing.T) *operator{
		"expired":  atExpiredCluster,
		"renewal":  func(t *testing.T) *operator { return atExpiredCluster(t).keys("enter").sees("Renewal of") },
		"start":    start,
		"discover": func(t *testing.T) *operator { return start(t).keys("G", "enter", "root@cp1", "enter").sees("Found") },
		"browse": func(t *testing.T) *operator {
			o := start(t).keys("G", "up", "enter")
			o.top().(*browseScreen).dir = "/srv"
			return o
		},
		"unreachable": func(t *testing.T) *operator { return connectingTo(t, nil).sees("start sshd") },
		"password": func(t *testing.T) *operator {
			return connectingTo(t, cluster.TextQuestion{Prompt: "Password for admin@cp2"}).sees("Password")
		},
		"host-keys": func(t *testing.T) *operator {
			key := cluster.HostKey{Host: "cp2", Address: "192.0.2.3:22", Type: "ssh-ed25519", Fingerprint: "SHA256:" + strings.Repeat("Ab3", 14) + "x"}
			return connectingTo(t, cluster.HostKeyQuestion{Keys: []cluster.HostKey{key}}).sees("Trust")
		},
		"unfinished": func(t *testing.T) *operator {
			fake := newFakeSession(3)
			fake.unfinished = unfinishedRun(fake)
			return sitDown(t, fake, Config{Inventory: "hosts.ini"}).sees("Resume it?")
		},
		"cluster": func(t *testing.T) *operator {
			fake := newFakeSession(3)
			fake.facts.Nodes[4].Cordoned, fake.facts.Nodes[5].Kubelet = true, cluster.VersionOf("1.31.4")
			return atCluster(t, fake)
		},
		"versions":      func(t *testing.T) *operator { return atCluster(t, newFakeSession(3)).keys("right") },
		"hosts":         func(t *testing.T) *operator { return atCluster(t, newFakeSession(3)).keys("right", "right") },
		"findings-many": yearsBehind,
		"remedies":      func(t *testing.T) *operator { return yearsBehind(t).keys("W") },
		"target":        func(t *testing.T) *operator { return atCluster(t, newFakeSession(3)).keys("enter").sees("[Target]") },
		"path":          func(t *testing.T) *operator { return withFindings(t).keys("esc") },
		"distribution": func(t *testing.T) *operator {
			fake := newFakeSession(3)
			fake.route[0].From.Distribution, fake.route[0].Distribution, fake.route[1].From.Distribution,
				fake.route[1].Distribution = "2.3.0", "2.4.0", "2.4.0", "2.5.1"
			return atCluster(t, fake).toFindings().keys("esc")
		},
		"path-long": func(t *testing.T) *operator { return atLongPath(t, twelveHops(), cluster.Options{}) },
		"path-hop": func(t *testing.T) *operator {
			return atLongPath(t, twelveHops(), cluster.Options{}).keys("W").sees("is on").keys("G", "up", "up", "o")
		},
		"path-tuned": func(t *testing.T) *operator {
			return atPath(t, withExternalEtcd(newFakeSession(8)), Config{StopBy: noon().Add(20 * time.Minute)}).keys("E").
				sees("moves as needed").keys("+", "+", "m")
		},
		"rollback": func(t *testing.T) *operator { return beforeRollback(t, func(*fakeSession) {}).sees("[Preview]") },
		"rollback-summary": func(t *testing.T) *operator {
			o := inRollback(t)
			o.fake.end <- nil
			return o.sees("[Summary]")
		},
		"confirm-extras": confirmingExtras,
		"progress-mixed": mixedHopDone,
		"delete": func(t *testing.T) *operator {
			return asked(t, func(*operator) cluster.Question { return blockedQuestion() }).sees("delete pods").keys("d")
		},
		"partial":  func(t *testing.T) *operator { return atCluster(t, afterPartialRun("1.33")) },
		"findings": withFindings,
		"accept":   func(t *testing.T) *operator { return withFindings(t).keys("down", "a") },
		"keys":     func(t *testing.T) *operator { return withFindings(t).keys("?") },
		"confirm": func(t *testing.T) *operator {
			o := inRun(t, newFakeSession(3))
			o.isAsked(o.hopQuestion(0))
			return o
		},
		"commands": func(t *testing.T) *operator { return withFindings(t).keys("esc", "tab") },
		"confirm-node": func(t *testing.T) *operator {
			return asked(t, func(o *operator) cluster.Question {
				return cluster.StepsQuestion{Node: "worker2", Steps: o.hopQuestion(0).Plan.Phases[2].Tasks[4].Steps}
			})
		},
		"progress":       func(t *testing.T) *operator { return draining(t, 3, "worker1") },
		"progress-large": func(t *testing.T) *operator { return draining(t, 997, "worker600") },
		"log":            func(t *testing.T) *operator { return draining(t, 3, "worker1").keys("enter", "/", "shop", "enter") },
		"failure": func(t *testing.T) *operator {
			return asked(t, func(*operator) cluster.Question { return failureQuestion() })
		},
		"summary": func(t *testing.T) *operator {
			o := draining(t, 3, "worker1")
			o.fake.end <- nil
			return o.sees("[Summary]")
		},
	}
}

func (o *operator) viewAt(width, height int) string {
	o.Update(tea.WindowSizeMsg{Width: width, Height: height})
	o.ticks = 0
	return o.View()
}

func TestScreensMatchTheirGoldenFiles(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for name, reach := range scenes() {
		t.Run(name, func(t *testing.T) {
			o := reach(t).sees("kubehop")
			for _, size := range [][2]int{{80, 24}, {132, 40}} {
				var got strings.Builder
				for line := range strings.Lines(o.viewAt(size[0], size[1])) {
					got.WriteString(strings.TrimRight(line, " \n") + "\n")
				}
				path := filepath.Join(testdata, fmt.Sprintf("%s.%dx%d.txt", name, size[0], size[1]))
				if *update {
					if err := os.WriteFile(path, []byte(got.String()), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				if want, err := os.ReadFile(path); err != nil || string(want) != got.String() {
					t.Errorf("%s differs (%v); if that is meant, run go test ./tui -update. Got:\n%s", path, err, &got)
				}
			}
		})
	}
}

func TestScreensFitAnyTerminalAndNeedNoUTF8(t *testing.T) {
	for name, reach := range scenes() {
		t.Run(name, func(t *testing.T) {
			o := reach(t).sees("kubehop")
			marks := strings.Count(o.viewAt(132, 40), "?")
			o.utf8 = false
			if view := o.viewAt(132, 40); strings.Count(view, "?") != marks || strings.ContainsFunc(view, func(r rune) bool { return r > unicode.MaxASCII }) {
				t.Errorf("a mark has no ASCII form:\n%s", view)
			}
			for _, size := range [][2]int{{2, 1}, {49, 13}, {50, 14}, {61, 17}, {80, 24}, {110, 29}, {300, 90}} {
				lines := strings.Split(o.viewAt(size[0], size[1]), "\n")
				if len(lines) != size[1] {
					t.Errorf("%d lines at %v", len(lines), size)
				}
				for _, line := range lines {
					if ansi.StringWidth(line) > size[0] {
						t.Errorf("too wide at %v: %q", size, line)
					}
				}
			}
		})
	}
}
