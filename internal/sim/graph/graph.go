// Package graph stores and restores everything that can be reached from a pointer: unexported fields, shared objects and cycles.
//
// The simulator is stored this way, and not through a list of its fields, so that a new field cannot be forgotten.
// A field is left out only if it has the tag `store:"-"`. A function, a channel or an interface without that tag is an error.
package graph

import (
	"encoding"
	"fmt"
	"reflect"
)

// layout says how a type is walked.
type layout struct {
	// leaf is set for a type that encoding/json writes as one value.
	leaf bool
	// fields are those of a struct that are stored.
	fields []reflect.StructField
}

// layouts remembers them, as they are slow to work out.
type layouts map[reflect.Type]*layout

func (known layouts) of(kind reflect.Type) *layout {
	if found := known[kind]; found != nil {
		return found
	}
	found := &layout{}
	known[kind] = found
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Array, reflect.Func, reflect.Chan, reflect.Interface, reflect.UnsafePointer:
	case reflect.Struct:
		found.leaf = reflect.PointerTo(kind).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && !embeds(kind)
		for field := range kind.Fields() {
			if field.Tag.Get("store") != "-" && !found.leaf {
				found.fields = append(found.fields, field)
			}
		}
	default:
		found.leaf = true
	}
	return found
}

// embeds reports whether a struct may have its methods from one of its fields. Its text would then leave out the others.
func embeds(kind reflect.Type) bool {
	for field := range kind.Fields() {
		if field.Anonymous {
			return true
		}
	}
	return false
}

// fieldOf returns a field that can be read and set, even if it is not exported. The struct must be addressable.
func fieldOf(value reflect.Value, field reflect.StructField) reflect.Value {
	return reflect.NewAt(field.Type, value.Field(field.Index[0]).Addr().UnsafePointer()).Elem()
}

// copyOf returns a shallow copy, which is addressable.
func copyOf(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	return copied
}

// object identifies what a pointer points to. A struct and its first field have one address.
type object struct {
	address uintptr
	kind    reflect.Type
}

func objectAt(pointer reflect.Value) object { return object{pointer.Pointer(), pointer.Type()} }

// Check returns an error for a field that could not be stored, also if that is empty in every value so far.
func Check[T any]() error { return layouts{}.check(reflect.TypeFor[T]()) }

func (known layouts) check(kind reflect.Type) error {
	if known[kind] != nil {
		return nil
	}
	found := known.of(kind)
	switch {
	case found.leaf:
		return nil
	case kind.Kind() == reflect.Pointer, kind.Kind() == reflect.Slice:
		return known.check(kind.Elem())
	case kind.Kind() == reflect.Map:
		if err := known.check(kind.Key()); err != nil {
			return err
		}
		return known.check(kind.Elem())
	case kind.Kind() != reflect.Struct:
		return fmt.Errorf("a %s cannot be stored", kind)
	}
	for _, field := range found.fields {
		if err := known.check(field.Type); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return nil
}
