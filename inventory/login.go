package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.+-]*$`)
	// What people write in place of an address: 10.0.x.x, 300.1.1.1, a.b.c.d, xxx, MASTER_IP, your-server.
	maskedAddress = regexp.MustCompile(`(?i)^(?:[0-9x]+(?:\.[0-9x]*)+|(?:(?:\d+|[a-z])\.){3}(?:\d+|[a-z])|(?:\d+\.){3}[^.]*|xx+|\d+` +
		`|ip|ip_\D*\d?|.*[_-]ip(?:[_-]?(?:addr|address|here))?(?:[_-]?\d)?|(?:your|replace)[_-].*|change_?me)$`)
)

const shellCharacters = "\"'`$&|;<>(){}*?!#"

// ParseLogin reads [USER@]HOST[:PORT]. An IPv6 address needs brackets only when a port follows.
func ParseLogin(text string) (Login, error) {
	login, err := checkedLogin(strings.TrimPrefix(strings.TrimSpace(text), "ssh://"))
	if err != nil {
		return Login{}, fmt.Errorf("%w; write [USER@]HOST[:PORT], such as ops@192.0.2.10 or [2001:db8::1]:2222", err)
	}
	return login, nil
}

// SplitLogin takes [USER@]HOST[:PORT] apart and checks only the port. The host may be any alias in an SSH configuration.
func SplitLogin(text string) (login Login, err error) {
	if i := strings.LastIndex(text, "@"); i >= 0 {
		login.User, text = text[:i], text[i+1:]
	}
	address, port, hasPort := cutPort(text)
	login.Address = address
	if hasPort {
		login.Port, err = parsePort(port)
	}
	return login, err
}

// checkedLogin is SplitLogin for an inventory, where a placeholder for the user or the address is a mistake.
func checkedLogin(text string) (Login, error) {
	login, err := SplitLogin(text)
	if strings.Contains(login.User, ":") {
		return Login{}, errors.New("a password cannot be part of an address")
	}
	if strings.Contains(text, "@") {
		err = cmp.Or(checkUser(login.User), err)
	}
	if err != nil {
		return Login{}, err
	}
	return login, checkAddress(login.Address)
}

// cutPort splits HOST:PORT and [IPV6]:PORT. Colons of an IPv6 address or within a range's brackets start no port.
func cutPort(text string) (host, port string, found bool) {
	host = text
	tail := strings.LastIndex(text, "]") + 1
	if strings.Count(text[tail:], ":") == 1 {
		colon := strings.LastIndex(text, ":")
		host, port, found = text[:colon], text[colon+1:], true
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		if _, err := netip.ParseAddr(host[1 : len(host)-1]); err == nil {
			host = host[1 : len(host)-1]
		}
	}
	return host, port, found
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("the port %.60q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}

// checkAddress also keeps options and shell characters away from a ProxyCommand's %h.
func checkAddress(address string) error {
	ip, err := netip.ParseAddr(address)
	switch {
	case address == "":
		return errors.New("the address is empty")
	case err == nil && !ip.IsUnspecified() && (ip.Zone() == "" || hostName.MatchString(ip.Zone())):
		return nil
	case err == nil, len(address) > maxNameBytes, !hostName.MatchString(address), maskedAddress.MatchString(address):
		return fmt.Errorf("%.60q is a placeholder or a mistake, not an IP address or a host name", address)
	}
	return nil
}

func checkUser(user string) error {
	if user == "" || user[0] == '-' || strings.ContainsAny(strings.TrimSuffix(user, "$"), shellCharacters) ||
		strings.ContainsFunc(user, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return fmt.Errorf("%.60q is a placeholder or a mistake, not a user name", user)
	}
	return nil
}

// Endpoint returns the login as ParseLogin reads it.
func (l Login) Endpoint() string {
	text := l.Address
	if l.Port != 0 {
		if strings.Contains(text, ":") {
			text = "[" + text + "]"
		}
		text += ":" + strconv.Itoa(l.Port)
	}
	if l.User != "" {
		text = l.User + "@" + text
	}
	return text
}
