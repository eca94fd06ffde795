package remote

import (
	"fmt"
	"strings"

	"github.com/kubehop/kubehop/inventory"
)

// sshArgs is the part of an ssh command line that says how to reach a host.
type sshArgs struct {
	file    string
	options []sshOption
}

type sshOption struct{ keyword, value string }

// parseSSHArgs keeps only configuration, so that no word of an inventory can make ssh write a log or run a command.
func parseSSHArgs(words []string) (sshArgs, error) {
	const takesValue = "BbcDEeFIiJLlmOoPpQRSWw"
	keywords := map[byte]string{'b': "bindaddress", 'i': "identityfile", 'J': "proxyjump", 'l': "user", 'p': "port"}
	families := map[byte]string{'4': "inet", '6': "inet6"}
	var args sshArgs
	for i := 0; i < len(words); i++ {
		letters, ok := strings.CutPrefix(words[i], "-")
		if !ok {
			return args, badInput(fmt.Sprintf("the SSH argument %q is not an option", words[i]), "correct its quoting in the inventory")
		}
		for ; letters != "" && !strings.Contains(takesValue, letters[:1]); letters = letters[1:] {
			if family := families[letters[0]]; family != "" {
				args.options = append(args.options, sshOption{"addressfamily", family})
			}
		}
		if letters == "" {
			continue
		}
		letter, value := letters[0], letters[1:]
		if value == "" {
			i++
			if i == len(words) {
				return args, badInput(fmt.Sprintf("the SSH argument -%c has no value", letter), "complete it in the inventory")
			}
			value = words[i]
		}
		switch {
		case letter == 'F':
			args.file = value
		case letter == 'o':
			value = strings.TrimSpace(value)
			end := strings.IndexAny(value+"=", "= \t")
			args.options = append(args.options, sshOption{strings.ToLower(value[:end]), strings.TrimLeft(value[end:], "= \t")})
		case letter == 'i':
			args.options = append(args.options, sshOption{keywords[letter], `"` + value + `"`})
		case keywords[letter] != "":
			args.options = append(args.options, sshOption{keywords[letter], value})
		}
	}
	return args, nil
}

// parseJumps reads ProxyJump's [user@]host[:port],... form.
func parseJumps(text string) ([]inventory.Login, error) {
	if text == "" || text == "none" {
		return nil, nil
	}
	var jumps []inventory.Login
	for part := range strings.SplitSeq(text, ",") {
		jump, err := inventory.SplitLogin(strings.TrimPrefix(strings.TrimSpace(part), "ssh://"))
		if strings.Contains(jump.User, ":") {
			return nil, badInput("a password cannot be part of a jump host", "write it as [USER@]HOST[:PORT]; the password is asked for")
		}
		jump.Address = strings.Trim(jump.Address, "[]")
		if err != nil || !plainWord(jump.Address) {
			return nil, badInput(fmt.Sprintf("cannot read the jump host %q", part), "write it as [USER@]HOST[:PORT], with commas between several")
		}
		jumps = append(jumps, jump)
	}
	return jumps, nil
}

// plainWord says whether text means itself to a shell and to ssh, however a ProxyCommand or Match exec quotes it.
func plainWord(text string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:@%+/,="
	return text != "" && text[0] != '-' && strings.Trim(text, plain) == ""
}
