package node

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kubehop/kubehop/internal/script"
)

func TestAHookOnTheBastionGivesItsOutputAndStatus(t *testing.T) {
	var lines []string
	step := hookStep(`echo "$KUBEHOP_NODE" http://ops:s3cret@proxy & wait; exit 7`, false)
	status, err := new(Hosts).RunHere(t.Context(), step, func(line string) { lines = append(lines, line) })
	if status != 7 || err != nil || !slices.Equal(lines, []string{"w1 http://***@proxy"}) {
		t.Error(status, err, lines)
	}
}

func TestAHookEndsWhenKubehopDies(t *testing.T) {
	watched, alive, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer watched.Close()
	runner, err := script.Render("bastion/hook")
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command("sh", "-c", runner)
	command.Stdin = strings.NewReader("sleep 60; echo survived")
	command.ExtraFiles = []*os.File{watched}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	alive.Close()
	if said, _ := io.ReadAll(output); command.Wait() == nil || len(said) > 0 {
		t.Errorf("the hook went on: %s", said)
	}
}
