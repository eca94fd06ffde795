//go:build linux && !kustomize_disable_go_plugin_support

// This file makes a plain `go install` give a much smaller binary.
//
// kustomize imports Go's plugin package. Wherever cgo is on, the linker then exports every symbol so that plugins can
// use it. kubehop loads no plugin, and `go install MODULE@VERSION` can be given neither a build tag nor linker flags
// by the module, except through a cgo directive. The one below drops the exported symbols, the symbol table and the
// debugger's data. Panics still name functions and lines.
//
// A build with CGO_ENABLED=0, or with the tag named above, leaves out both plugin support and this file. Use one of
// those for a debugger.

package main

// #cgo LDFLAGS: -Wl,--no-export-dynamic -Wl,-s
import "C"
