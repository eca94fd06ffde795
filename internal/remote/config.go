package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"
)

// settings are SSH options by their lower-case keyword. As in OpenSSH, the first value counts.
type settings map[string][]string

func (s settings) add(keyword, value string) {
	keyword = strings.ToLower(keyword)
	s[keyword] = append(s[keyword], value)
}

// get treats "none" as no value, as OpenSSH does.
func (s settings) get(keyword string) string {
	if len(s[keyword]) == 0 || s[keyword][0] == "none" {
		return ""
	}
	return s[keyword][0]
}

func (s settings) is(keyword, yesOrNo string) bool {
	value := strings.ToLower(s.get(keyword))
	return value == yesOrNo || value == map[string]string{"yes": "true", "no": "false"}[yesOrNo]
}

// sshConfig reads the operator's SSH configuration.
type sshConfig struct {
	program     string // empty where OpenSSH is not installed
	user        string
	home        string
	accountHome string // ssh looks here, whatever HOME says
}

func findSSHConfig() sshConfig {
	c := sshConfig{user: os.Getenv("USER"), home: os.Getenv("HOME")}
	c.program, _ = exec.LookPath("ssh")
	c.accountHome = c.home
	if me, err := user.Current(); err == nil {
		c.user, c.accountHome = me.Username, me.HomeDir
	}
	c.home = cmp.Or(c.home, c.accountHome)
	return c
}

func (c sshConfig) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	return path
}

func (c sshConfig) read(ctx context.Context, alias string, args sshArgs) (settings, error) {
	file := c.expandHome(args.file)
	if file == "" && (c.program == "" || c.home != c.accountHome) {
		file = c.expandHome("~/.ssh/config")
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			file = os.DevNull
		}
	}
	if c.program == "" {
		return parseConfig(file, alias, args)
	}
	return c.evaluate(ctx, file, alias, args)
}

// evaluate has OpenSSH work out its own configuration, as nothing else knows every Match and Include.
func (c sshConfig) evaluate(ctx context.Context, file, alias string, args sshArgs) (settings, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	words := []string{"-G", "-T"}
	if file != "" {
		words = append(words, "-F", file)
	}
	for _, option := range args.options {
		words = append(words, "-o", option.keyword+"="+option.value)
	}
	command := exec.CommandContext(ctx, c.program, append(words, "--", alias)...)
	var complaint bytes.Buffer
	command.Env, command.Stderr, command.WaitDelay = childEnvironment(), &complaint, time.Second
	out, err := command.Output()
	if strings.HasPrefix(complaint.String(), "No user exists") { // as in a container run with --user
		c.program = ""
		return c.read(ctx, alias, args)
	}
	if err != nil {
		return nil, badInput("ssh cannot read the SSH configuration: "+err.Error(),
			"correct ~/.ssh/config or the inventory's SSH arguments; `ssh -G HOST` checks the file", complaint.String())
	}
	found := settings{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if keyword == "userknownhostsfile" {
			value = strings.ReplaceAll(value, filepath.Join(c.accountHome, ".ssh")+"/", filepath.Join(c.home, ".ssh")+"/")
		}
		found.add(keyword, value)
	}
	return found, nil
}

// parseConfig stands in for OpenSSH where that is not installed.
func parseConfig(file, alias string, args sshArgs) (settings, error) {
	unreadable := func(err error) error {
		return badInput("cannot read "+file+": "+err.Error(),
			"correct the file, or install the OpenSSH client, which understands every Match rule")
	}
	if file == "none" {
		file = os.DevNull
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, unreadable(err)
	}
	parsed, err := ssh_config.DecodeBytes(content)
	if err != nil {
		return nil, unreadable(err)
	}
	found := settings{}
	for _, option := range args.options {
		if option.keyword != "proxycommand" {
			option.value = strings.ReplaceAll(option.value, `"`, "")
		}
		found.add(option.keyword, option.value)
	}
	proxyGiven := found["proxyjump"] != nil || found["proxycommand"] != nil
	for _, keyword := range strings.Fields(`hostname user port identityfile certificatefile identitiesonly identityagent
		proxyjump proxycommand userknownhostsfile globalknownhostsfile hashknownhosts hostkeyalias addressfamily
		revokedhostkeys bindaddress pubkeyauthentication passwordauthentication kbdinteractiveauthentication preferredauthentications`) {
		if proxyGiven && strings.HasPrefix(keyword, "proxy") {
			continue
		}
		values, err := parsed.GetAll(alias, keyword)
		if err != nil {
			return nil, unreadable(err)
		}
		found[keyword] = append(found[keyword], values...)
	}
	if name := found.get("hostname"); name != "" {
		found["hostname"] = []string{strings.NewReplacer("%%", "%", "%h", alias).Replace(name)}
	}
	if found["identityfile"] == nil {
		found["identityfile"] = []string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk"}
	}
	if found["globalknownhostsfile"] == nil {
		found.add("globalknownhostsfile", "/etc/ssh/ssh_known_hosts")
	}
	return found, nil
}
