package inventory

import "cmp"

// unknowns are the values that could not be read, by the flag that can stand in for them.
type unknowns struct{ address, user, key, route, other error }

func (u unknowns) first() error { return cmp.Or(u.address, u.other, u.user, u.key, u.route) }

// UnknownWith is Unknown, less the values that are not needed because --user, --identity or --jump is given.
func (h Host) UnknownWith(user, identity, jump string) error {
	left := h.unknowns
	if left.first() == nil {
		return h.Unknown
	}
	if user != "" {
		left.user = nil
	}
	if identity != "" {
		left.key = nil
	}
	if jump != "" {
		left.route = nil
	}
	return left.first()
}
