package inventory

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/textfile"
)

// place is where something was written. Line 0 stands for the whole file.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// fault describes a mistake in an inventory. It must never quote text that could be part of a secret.
func (p place) fault(fix, format string, args ...any) *cluster.Problem {
	return cluster.InputError(fmt.Sprintf(format, args...), fix).At(p.String())
}

func (p place) repeated(key *textfile.RepeatedKeyError) error {
	return p.fault(textfile.RepeatedKeyFix, "%s", key.Complaint())
}
