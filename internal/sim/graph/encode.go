package graph

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
)

// Encode returns a JSON array of objects, the root first. A pointer is written as its object's index, and a map as a list of
// pairs. Fields that are zero or empty are left out. Equal graphs give equal text.
func Encode[T any](root *T) ([]byte, error) {
	if err := Check[T](); err != nil {
		return nil, err
	}
	e := encoder{layouts: layouts{}, indexes: map[object]int{}}
	e.index(reflect.ValueOf(root))
	text := []byte("[")
	for i := 0; i < len(e.objects); i++ { // which grows meanwhile
		text = append(e.append(append(text, '\n'), e.objects[i].Elem()), ',')
	}
	return closeList(text, ']'), e.err
}

type encoder struct {
	layouts layouts
	objects []reflect.Value
	indexes map[object]int
	err     error
}

func (e *encoder) index(pointer reflect.Value) int {
	index, seen := e.indexes[objectAt(pointer)]
	if !seen {
		index = len(e.objects)
		e.indexes[objectAt(pointer)] = index
		e.objects = append(e.objects, pointer)
	}
	return index
}

func closeList(text []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(text, []byte(",")), bracket)
}

func (e *encoder) append(text []byte, value reflect.Value) []byte {
	switch found := e.layouts.of(value.Type()); {
	case found.leaf:
		written, err := json.Marshal(value.Interface())
		if err != nil {
			e.err = fmt.Errorf("a %s cannot be stored: %w", value.Type(), err)
		}
		return append(text, written...)
	case value.Kind() == reflect.Struct:
		return e.appendStruct(text, value, found.fields)
	case value.Kind() == reflect.Map:
		return e.appendMap(text, value)
	case value.Kind() == reflect.Slice:
		text = append(text, '[')
		for i := range value.Len() {
			text = append(e.append(text, value.Index(i)), ',')
		}
		return closeList(text, ']')
	case value.IsNil():
		return append(text, "null"...)
	}
	return strconv.AppendInt(text, int64(e.index(value)), 10)
}

func (e *encoder) appendStruct(text []byte, value reflect.Value, fields []reflect.StructField) []byte {
	text = append(text, '{')
	for _, field := range fields {
		inner := fieldOf(value, field)
		if kind := inner.Kind(); inner.IsZero() || (kind == reflect.Map || kind == reflect.Slice) && inner.Len() == 0 {
			continue
		}
		start := len(text)
		text = append(append(append(text, '"'), field.Name...), `":`...)
		text = append(e.append(text, inner), ',')
		if inner.Kind() == reflect.Struct && bytes.HasSuffix(text, []byte(":{},")) {
			text = text[:start]
		}
	}
	return closeList(text, '}')
}

func (e *encoder) appendMap(text []byte, value reflect.Value) []byte {
	type pair struct {
		key   []byte
		value reflect.Value
	}
	var pairs []pair
	for key, inner := range value.Seq2() {
		pairs = append(pairs, pair{e.append(nil, copyOf(key)), copyOf(inner)})
	}
	slices.SortFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
	text = append(text, '[')
	for _, pair := range pairs {
		text = append(append(append(text, '['), pair.key...), ',')
		text = append(e.append(text, pair.value), "],"...)
	}
	return closeList(text, ']')
}
