package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// terminalAsker asks for passwords and host keys outside the wizard. It is nil where there is no terminal to ask on.
func terminalAsker() cluster.Asker {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return nil
	}
	return prompter{}
}

type prompter struct{}

func (prompter) Ask(ctx context.Context, question cluster.Question) (cluster.Answer, error) {
	switch question := question.(type) {
	case cluster.TextQuestion:
		text, err := readLine(ctx, strings.TrimRight(question.Prompt, ": ")+": ", question.Echo)
		return cluster.Answer{Choice: cluster.Yes, Text: text}, err
	case cluster.HostKeyQuestion:
		fmt.Fprintln(os.Stderr, "These host keys are not in known_hosts:")
		var rows [][]string
		for _, key := range question.Keys {
			rows = append(rows, []string{key.Host, key.Address, key.Type, key.Fingerprint})
		}
		present.WriteTable(os.Stderr, "  ", nil, rows)
		if text, err := readLine(ctx, "Trust and store them? Type yes: ", true); text != "yes" {
			return cluster.Answer{Choice: cluster.No}, err
		}
		return cluster.Answer{Choice: cluster.Yes}, nil
	}
	return cluster.Answer{Choice: cluster.No}, nil
}

// readLine leaves the terminal as it found it, also when a signal ends the wait.
func readLine(ctx context.Context, prompt string, echo bool) (string, error) {
	state, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer term.Restore(int(os.Stdin.Fd()), state) //nolint:errcheck // nothing more could be done
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, cluster.Printable(prompt))

	var text string
	read := make(chan error, 1)
	go func() {
		var err error
		if echo {
			text, err = terminal.ReadLine()
		} else {
			text, err = terminal.ReadPassword(cluster.Printable(prompt))
		}
		read <- err
	}()
	select {
	case err := <-read:
		if err != nil { // Ctrl-C, which is a key in raw mode
			fmt.Fprint(os.Stderr, "\r\n")
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // a process may always signal itself
			<-ctx.Done()
		}
		return text, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
