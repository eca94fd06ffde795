package approval

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/addon"
	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
)

// The settings are digested as they were read, field by field, whatever their JSON leaves out. So a new key is bound without a
// word here, and a comment or the place of the files is not. Text that is an absolute path stands for the file's content.

// unbound are the fields that only say where the configuration lies, or that a run fills in.
var unbound = []string{"Settings.File", "Hook.Dir", "Hook.Chosen"}

// plainTexts are the fields that may look like a path of this machine, and are none.
var plainTexts = []string{"Settings.Patches", "Hook.Run"}

type digester struct {
	secret []byte
	salt   string
}

func (d digester) of(write func(io.Writer) error) (string, error) {
	mac := hmac.New(sha256.New, d.secret)
	fmt.Fprintln(mac, d.salt)
	err := write(mac)
	return fmt.Sprintf("%x", mac.Sum(nil)), err
}

func (d digester) ofText(text string) string {
	digest, _ := d.of(func(w io.Writer) error { fmt.Fprint(w, text); return nil })
	return digest
}

// inputs returns a digest for each key of the configuration that is set, for each named entry of a list, and for the bundle.
func (d digester) inputs(options cluster.Options) ([]cluster.Input, error) {
	inputs := []cluster.Input{}
	var errs []error
	add := func(name string, write func(io.Writer) error) {
		digest, err := d.of(write)
		if err != nil {
			errs = append(errs, cluster.InputError(name+" cannot be read: "+cluster.Reason(err), "correct that file"))
		}
		inputs = append(inputs, cluster.Input{Name: name, Digest: digest})
	}
	for field, value := range boundFields(reflect.ValueOf(options.Settings)) {
		key := strings.TrimPrefix(field, "Settings.")
		key = strings.ToLower(key[:1]) + key[1:]
		names := entryNames(value)
		if names == nil {
			add(key, func(w io.Writer) error { return writeValue(w, field, value) })
			continue
		}
		add(orderOf+key, func(w io.Writer) error { return json.NewEncoder(w).Encode(names) })
		for i, name := range names {
			add(key+": "+name, func(w io.Writer) error { return writeValue(w, field, value.Index(i)) })
		}
	}
	if options.Bundle != "" {
		add("the bundle", func(w io.Writer) error { return writeBundle(w, options.Bundle) })
	}
	return inputs, cmp.Or(errs...)
}

const orderOf = "the order of "

// boundFields yields a struct's fields as TYPE.FIELD. Empty ones are left out, so a key that a later kubehop adds voids no plan.
func boundFields(value reflect.Value) func(func(string, reflect.Value) bool) {
	return func(yield func(string, reflect.Value) bool) {
		for i := range value.NumField() {
			name, field := value.Type().Name()+"."+value.Type().Field(i).Name, value.Field(i)
			empty := field.IsZero() || (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() == 0
			if !empty && !slices.Contains(unbound, name) && !yield(name, field) {
				return
			}
		}
	}
}

// entryNames returns nil for anything but a list whose entries have names.
func entryNames(list reflect.Value) (names []string) {
	if list.Kind() != reflect.Slice || list.Type().Elem().Kind() != reflect.Struct {
		return nil
	}
	for i := range list.Len() {
		if name := list.Index(i).FieldByName("Name"); name.Kind() == reflect.String {
			names = append(names, name.String())
		}
	}
	return names
}

func writeValue(w io.Writer, field string, value reflect.Value) error {
	var errs []error
	fmt.Fprint(w, "(")
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		errs = append(errs, writeValue(w, field, value.Elem()))
	case reflect.Struct:
		for name, inner := range boundFields(value) {
			_, withoutType, _ := strings.Cut(name, ".")
			fmt.Fprint(w, "."+withoutType)
			errs = append(errs, writeValue(w, name, inner))
		}
		if value.Type() == reflect.TypeFor[cluster.Hook]() {
			errs = append(errs, writeHookScripts(w, value.Interface().(cluster.Hook)))
		}
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			errs = append(errs, writeValue(w, field, value.Index(i)))
		}
	case reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			errs = append(errs, writeValue(w, field, key), writeValue(w, field, value.MapIndex(key)))
		}
	case reflect.String:
		errs = append(errs, writeText(w, field, value.String()))
	default:
		fmt.Fprintf(w, "%#v", value)
	}
	fmt.Fprint(w, ")")
	return cmp.Or(errs...)
}

func writeText(w io.Writer, field, text string) error {
	if filepath.IsAbs(text) && !slices.Contains(plainTexts, field) {
		switch _, err := os.Stat(text); {
		case errors.Is(err, fs.ErrNotExist):
		case field == "AddonSource.Path": // kustomize also reads bases outside the directory
			objects, err := addon.Render(text)
			return cmp.Or(err, json.NewEncoder(w).Encode(objects))
		default:
			return writeTree(w, text, 0)
		}
	}
	fmt.Fprintf(w, "%q", text)
	return nil
}

// deepestTree ends the walk through a link that leads back to its own directory.
const deepestTree = 32

// writeTree writes a file's checksum, or the names and checksums of all in a directory. It follows links, as Helm does.
func writeTree(w io.Writer, path string, depth int) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		content, err := os.ReadFile(path)
		fmt.Fprintf(w, "%x", sha256.Sum256(content))
		return err
	case !info.IsDir() || depth > deepestTree:
		return fmt.Errorf("%s is neither a file nor a directory of files", path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			fmt.Fprintf(w, "%q(", entry.Name())
			err = writeTree(w, filepath.Join(path, entry.Name()), depth+1)
			fmt.Fprint(w, ")")
		}
	}
	return err
}

// writeBundle needs only the manifest, which has the checksum of all else.
func writeBundle(w io.Writer, path string) error {
	opened, err := bundle.Open(path)
	if err != nil {
		return err
	}
	defer opened.Close()
	return writeValue(w, "", reflect.ValueOf(opened.Manifest))
}

// OtherInputs says how the configuration, its files and the bundle differ from the plan's.
func OtherInputs(plan *cluster.SavedPlan, options cluster.Options, secret []byte) ([]string, error) {
	now, err := digester{secret, plan.Salt}.inputs(options)
	if err != nil {
		return nil, err
	}
	var changed, cameOrWent []string
	has := func(inputs []cluster.Input, name string) bool {
		return slices.ContainsFunc(inputs, func(input cluster.Input) bool { return input.Name == name })
	}
	for _, input := range now {
		if !has(plan.Inputs, input.Name) {
			cameOrWent = append(cameOrWent, input.Name+" is not in the plan")
		} else if !slices.Contains(plan.Inputs, input) {
			changed = append(changed, input.Name+" has changed")
		}
	}
	for _, input := range plan.Inputs {
		if !has(now, input.Name) {
			cameOrWent = append(cameOrWent, input.Name+" is in the plan, and missing now")
		}
	}
	differences := slices.Concat(changed, cameOrWent)
	if len(cameOrWent) > 0 { // that says all about the order
		differences = cluster.Filter(differences, func(text string) bool { return !strings.HasPrefix(text, orderOf) })
	}
	return labelled("configuration", differences), nil
}

func labelled(label string, differences []string) []string {
	return cluster.Map(differences, func(text string) string { return cluster.Printable(label + ": " + text) })
}
