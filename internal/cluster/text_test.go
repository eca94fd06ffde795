package cluster

import "testing"

func TestPrintableLeavesNothingThatATerminalObeys(t *testing.T) {
	got := Printable("\x1b[2Jred\x1b]0;title\a\r\b\u009b\u202e\tné\xff\nnext")
	if want := "red né?\nnext"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALoginIsMaskedUpToTheLastAtSign(t *testing.T) {
	got := MaskLogins("via http://me@corp:p@ss@proxy:3128/x to https://registry/pause@sha256:1, as ops@cp1")
	if want := "via http://***@proxy:3128/x to https://registry/pause@sha256:1, as ops@cp1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
