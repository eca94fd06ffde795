package cluster

import "testing"

func TestPrintableLeavesNothingThatATerminalObeys(t *testing.T) {
	got := Printable("\x1b[2Jred\x1b]0;title\a\r\b\u009b\u202e\tné\xff\nnext")
	if want := "red né?\nnext"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
