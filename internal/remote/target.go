package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/inventory"
)

// target is one SSH server with the inventory and the SSH configuration taken together.
type target struct {
	inventory.Login
	name     string // as the operator knows it
	alias    string // the address before the configuration changed it
	settings settings
	config   sshConfig
}

func (c sshConfig) resolve(ctx context.Context, name string, login inventory.Login, args sshArgs) (*target, error) {
	alias := strings.Trim(cmp.Or(login.Address, name), "[]")
	if !plainWord(alias) {
		return nil, badInput(fmt.Sprintf("%q is not a host name or an address", alias), "correct the host's address in the inventory")
	}
	var first []sshOption
	if plainWord(login.User) {
		first = append(first, sshOption{"user", login.User})
	}
	if login.Port != 0 {
		first = append(first, sshOption{"port", strconv.Itoa(login.Port)})
	}
	args.options = append(first, args.options...)
	found, err := c.read(ctx, alias, args)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(cmp.Or(found.get("port"), "22"), 10, 16)
	if err != nil {
		return nil, badInput(fmt.Sprintf("%q is not a port", found.get("port")), "correct it in the inventory or in ~/.ssh/config")
	}
	login.Address = cmp.Or(found.get("hostname"), alias)
	login.Port = int(port)
	login.User = cmp.Or(login.User, found.get("user"), c.user)
	return &target{Login: login, name: name, alias: alias, settings: found, config: c}, nil
}

func (t *target) address() string { return net.JoinHostPort(t.Address, strconv.Itoa(t.Port)) }

// keyName is what the host is called in known_hosts.
func (t *target) keyName() string {
	if alias := t.settings.get("hostkeyalias"); alias != "" {
		return net.JoinHostPort(strings.ToLower(alias), "22")
	}
	return strings.ToLower(t.address())
}

// tokens returns ssh_config's percent tokens as pairs for a strings.Replacer.
func (t *target) tokens() []string {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	return []string{
		"%%", "%", "%h", t.Address, "%p", strconv.Itoa(t.Port), "%r", t.User, "%n", t.alias,
		"%k", cmp.Or(t.settings.get("hostkeyalias"), t.alias), "%d", t.config.home, "%u", t.config.user,
		"%i", strconv.Itoa(os.Getuid()), "%l", local, "%L", short,
	}
}

// path expands a file name from the SSH configuration. Names from the inventory and from flags are taken literally.
func (t *target) path(text string) string {
	text = regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(text, os.ExpandEnv)
	return t.config.expandHome(strings.NewReplacer(t.tokens()...).Replace(text))
}

// knownHostsFiles returns the files to check, first the one that takes new keys. Inventories often name /dev/null to
// turn checking off; the usual file is used then.
func (t *target) knownHostsFiles() []string {
	list := func(keyword string) (files []string) {
		// ssh -G prints several names on a line without quotes, so only the start of a path tells them apart.
		separated := strings.NewReplacer(" /", "\n/", " ~", "\n~", " %", "\n%", `"`, "").Replace(t.settings.get(keyword))
		for name := range strings.SplitSeq(separated, "\n") {
			if name = t.path(name); name != "" && name != os.DevNull {
				files = append(files, name)
			}
		}
		return files
	}
	own := list("userknownhostsfile")
	if len(own) == 0 {
		own = []string{t.path("~/.ssh/known_hosts"), t.path("~/.ssh/known_hosts2")}
	}
	return append(own, list("globalknownhostsfile")...)
}

// allows says whether the SSH configuration permits a way of logging in.
func (t *target) allows(method string) bool {
	switches := map[string]string{
		byKey: "pubkeyauthentication", byPassword: "passwordauthentication", byQuestions: "kbdinteractiveauthentication",
	}
	if method != byKey && t.Password.Reveal() != "" {
		return true // the inventory wins over the configuration
	}
	preferred := t.settings.get("preferredauthentications")
	return !t.settings.is(switches[method], "no") && (preferred == "" || slices.Contains(strings.Split(preferred, ","), method))
}
