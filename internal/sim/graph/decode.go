package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Decode replaces every stored field of the root with what Encode wrote. A field that the text lacks becomes zero, or an empty map.
// One that the type lacks is an error.
func Decode[T any](text []byte, root *T) error {
	d := decoder{layouts: layouts{}, pointers: map[int]reflect.Value{0: reflect.ValueOf(root)}, pending: []int{0}}
	if err := errors.Join(Check[T](), json.Unmarshal(text, &d.objects)); err != nil {
		return err
	}
	if len(d.objects) == 0 {
		return errors.New("there is no object")
	}
	for i := 0; i < len(d.pending); i++ { // which grows meanwhile
		index := d.pending[i]
		if err := d.decode(d.objects[index], d.pointers[index].Elem()); err != nil {
			return fmt.Errorf("object %d: %w", index, err)
		}
	}
	return nil
}

type decoder struct {
	layouts  layouts
	objects  []json.RawMessage
	pointers map[int]reflect.Value
	pending  []int
}

// read takes no text for a value that was left out.
func read[T any](text json.RawMessage) (value T, err error) {
	if text != nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

func (d *decoder) decode(text json.RawMessage, into reflect.Value) error {
	found := d.layouts.of(into.Type())
	if into.Kind() == reflect.Struct && !found.leaf {
		return d.decodeStruct(text, into, found.fields)
	}
	into.SetZero()
	switch {
	case into.Kind() == reflect.Map:
		return d.decodeMap(text, into)
	case text == nil:
		return nil
	case found.leaf:
		return json.Unmarshal(text, into.Addr().Interface())
	case into.Kind() == reflect.Slice:
		return d.decodeSlice(text, into)
	}
	return d.decodePointer(text, into)
}

func (d *decoder) decodeStruct(text json.RawMessage, into reflect.Value, fields []reflect.StructField) error {
	texts, err := read[map[string]json.RawMessage](text)
	if err != nil {
		return err
	}
	for _, field := range fields {
		if err := d.decode(texts[field.Name], fieldOf(into, field)); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
		delete(texts, field.Name)
	}
	if len(texts) > 0 {
		return fmt.Errorf("unknown fields %q", slices.Sorted(maps.Keys(texts)))
	}
	return nil
}

func (d *decoder) decodeSlice(text json.RawMessage, into reflect.Value) error {
	items, err := read[[]json.RawMessage](text)
	if err != nil {
		return err
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(item, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMap(text json.RawMessage, into reflect.Value) error {
	pairs, err := read[[][2]json.RawMessage](text)
	if err != nil {
		return err
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, pair := range pairs {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		if err := errors.Join(d.decode(pair[0], key), d.decode(pair[1], value)); err != nil {
			return err
		}
		into.SetMapIndex(key, value)
	}
	return nil
}

func (d *decoder) decodePointer(text json.RawMessage, into reflect.Value) error {
	index, err := read[*int](text)
	if err != nil || index == nil {
		return err
	}
	if *index < 0 || *index >= len(d.objects) {
		return fmt.Errorf("there is no object %d", *index)
	}
	pointer, seen := d.pointers[*index]
	if !seen {
		pointer = reflect.New(into.Type().Elem())
		d.pointers[*index], d.pending = pointer, append(d.pending, *index)
	}
	if pointer.Type() != into.Type() {
		return fmt.Errorf("object %d is no %s", *index, into.Type().Elem())
	}
	into.Set(pointer)
	return nil
}
