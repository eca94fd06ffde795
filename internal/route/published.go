package route

import "github.com/kubehop/kubehop/internal/cluster"

// Published returns the releases of a minor that the tables know, oldest first. A minor of which only a pre-release was read has none.
func Published(minor int) []cluster.Version {
	row, known := minors()[minor]
	if !known || row.ReadIn != "" {
		return nil
	}
	return patchesUpTo(minor, row.LastPatch)
}

// PublishedMinors returns the first and the last minor for which Published has releases.
func PublishedMinors() (oldest, newest int) {
	newest = NewestKnownMinor()
	for Published(newest) == nil {
		newest--
	}
	return oldestMinor, newest
}
