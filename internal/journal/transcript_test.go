package journal

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
)

func textOf(t *testing.T, journal *Journal) []byte {
	t.Helper()
	text, err := os.ReadFile(journal.path)
	must(t, err)
	return text
}

func TestALongJournalIsHeldSmallAndStillWrittenAgainWhole(t *testing.T) {
	store, written := halfWay(t)
	written.volatile = true
	for i := range 70 {
		must(t, written.Append(Record{Type: Evicting, Message: strings.Repeat(fmt.Sprint("pod", i), packFrom/100)}))
	}
	whole := textOf(t, written)
	read, err := store.Journal("c1")
	must(t, err)
	for _, journal := range []*Journal{written, read} {
		if held := journal.text.packed.Len() + len(journal.text.recent); held > len(whole)/3 {
			t.Errorf("it holds %d bytes for a file of %d", held, len(whole))
		}
	}
	for _, left := range []int{0, 10, len(whole) / 2, len(whole) - 10} {
		must(t, os.WriteFile(read.path, whole[:left], 0o600))
		must(t, read.reopen())
		if read.Close(); !bytes.Equal(textOf(t, read), whole) {
			t.Errorf("a file that was cut to %d bytes is not whole again", left)
		}
	}
}
