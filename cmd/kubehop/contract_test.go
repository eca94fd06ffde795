package main

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/report"
)

// list-flags prints each command with its flags.
func listFlags(script *testscript.TestScript, _ bool, _ []string) {
	root, _ := newRootCommand()
	for _, command := range append(commandsBelow(root), root) {
		line := command.CommandPath()
		command.Flags().VisitAll(func(flag *pflag.Flag) { line += strings.TrimSuffix(" --"+flag.Name+"/-"+flag.Shorthand, "/-") })
		fmt.Fprintln(script.Stdout(), line)
	}
}

// list-keys prints the keys of each object that -o json can write, from their types: most commands need a cluster.
func listKeys(script *testscript.TestScript, _ bool, _ []string) {
	var lines []string
	for name, output := range map[string]reflect.Type{
		"backups": reflect.TypeFor[backupList](), "bundle": reflect.TypeFor[bundleReport](), "event": reflect.TypeFor[cluster.Event](),
		"certs":     reflect.TypeFor[present.Certificates](),
		"inventory": reflect.TypeFor[inventoryView](), "path": reflect.TypeFor[nextReport](), "path-to": reflect.TypeFor[pathReport](),
		"plan": reflect.TypeFor[planReport](), "report": reflect.TypeFor[report.Report](), "report-list": reflect.TypeFor[runList](),
		"rollback": reflect.TypeFor[rollbackReport](), "status": reflect.TypeFor[present.Status](), "version": reflect.TypeFor[build](),
		"rehearse": reflect.TypeFor[cluster.Rehearsal](), "download": reflect.TypeFor[cluster.Download](),
	} {
		lines = append(lines, objectsIn(name, output)...)
	}
	slices.Sort(lines)
	fmt.Fprintln(script.Stdout(), strings.Join(lines, "\n"))
}

func objectsIn(path string, kind reflect.Type) (lines []string) {
	for kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice || kind.Kind() == reflect.Map {
		kind = kind.Elem()
	}
	if kind.Kind() != reflect.Struct || kind.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(kind) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys, lines = append(keys, key), append(lines, objectsIn(path+"."+key, field.Type)...)
		}
	}
	slices.Sort(keys)
	return append(lines, path+": "+strings.Join(slices.Compact(keys), " "))
}
