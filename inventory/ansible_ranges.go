package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// expandRanges turns n[08:10:2]-[a:b] into n08-a, n08-b, n10-a and n10-b.
func expandRanges(pattern string) ([]string, error) {
	if len(pattern) > maxNameBytes {
		return nil, fmt.Errorf("the name is longer than the limit of %d bytes", maxNameBytes)
	}
	names := []string{""}
	for pattern != "" {
		before, rest, hasRange := strings.Cut(pattern, "[")
		steps := []string{""}
		bounds, after, closed := strings.Cut(rest, "]")
		if hasRange {
			if !closed {
				return nil, errors.New("a [ is not closed")
			}
			var err error
			if steps, err = rangeSteps(bounds, maxHosts/len(names)); err != nil {
				return nil, err
			}
		}
		pattern = after
		longer := make([]string, 0, len(names)*len(steps))
		for _, name := range names {
			for _, step := range steps {
				longer = append(longer, name+before+step)
			}
		}
		names = longer
	}
	return names, nil
}

func rangeSteps(bounds string, room int) ([]string, error) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	parts := strings.Split(bounds, ":")
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	if len(parts) != 3 {
		return nil, errors.New("a range needs a begin and an end")
	}
	begin, end := cmp.Or(parts[0], "0"), parts[1]
	first, errFirst := strconv.ParseUint(begin, 10, 62)
	last, errLast := strconv.ParseUint(end, 10, 62)
	stride, errStride := strconv.ParseUint(parts[2], 10, 62)
	width := 0
	name := func(i uint64) string { return fmt.Sprintf("%0*d", width, i) }
	switch {
	case len(begin) == 1 && len(end) == 1 && strings.Contains(letters, begin) && strings.Contains(letters, end):
		first, last = uint64(strings.Index(letters, begin)), uint64(strings.Index(letters, end))
		name = func(i uint64) string { return letters[i : i+1] }
	case errors.Is(errLast, strconv.ErrRange):
		return nil, fmt.Errorf("the range gives more than the limit of %d hosts", maxHosts)
	case errFirst != nil || errLast != nil:
		return nil, errors.New("a range runs between two numbers or two letters")
	case len(begin) > 1 && begin[0] == '0':
		width = len(begin)
		if len(end) != width {
			return nil, errors.New("with a leading zero, both ends of a range must be equally long")
		}
	}
	switch {
	case errStride != nil || stride == 0:
		return nil, errors.New("the step of a range must be a number above zero")
	case first > last:
		return nil, errors.New("the range runs backwards")
	case (last-first)/stride >= uint64(room):
		return nil, fmt.Errorf("the range gives more than the limit of %d hosts", maxHosts)
	}
	var steps []string
	for i := first; i <= last; i += stride {
		steps = append(steps, name(i))
	}
	return steps, nil
}
