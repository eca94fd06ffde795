// Package scripttest runs root's scripts in tests, on Linux and without root. Start with New.
//
// A script runs unchanged, with a temporary directory as its root and with processes and a network of its own. Of the real
// machine it sees only programs and libraries, and cannot write to those.
package scripttest
