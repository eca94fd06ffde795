package graph

import "reflect"

// Remember returns a function that puts the stored fields back as they are now. Every object keeps its address, so functions
// that hold one stay valid. Only what has changed is written, as other goroutines may be reading the rest.
func Remember[T any](root *T) (putBack func()) {
	pointer := reflect.ValueOf(root)
	m := memory{layouts: layouts{}, seen: map[object]bool{objectAt(pointer): true}}
	for _, field := range m.layouts.of(pointer.Type().Elem()).fields { // one by one, as a lock among them must not be copied
		m.keep(fieldOf(pointer.Elem(), field))
	}
	return func() {
		for _, undo := range m.undo {
			undo()
		}
	}
}

type memory struct {
	layouts layouts
	seen    map[object]bool
	undo    []func()
}

func (m *memory) keep(place reflect.Value) {
	old := copyOf(place)
	m.undo = append(m.undo, func() { m.putBack(place, old) })
	m.follow(old)
}

// follow keeps what a value refers to.
func (m *memory) follow(value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		for _, field := range m.layouts.of(value.Type()).fields {
			m.follow(fieldOf(value, field))
		}
	case reflect.Pointer:
		if !value.IsNil() && !m.seen[objectAt(value)] {
			m.seen[objectAt(value)] = true
			m.keep(value.Elem())
		}
	case reflect.Slice:
		for i := range value.Len() {
			m.keep(value.Index(i))
		}
	case reflect.Map:
		if !value.IsNil() {
			m.keepMap(value)
		}
	}
}

func (m *memory) keepMap(place reflect.Value) {
	old := reflect.MakeMapWithSize(place.Type(), place.Len())
	for key, value := range place.Seq2() {
		old.SetMapIndex(key, value)
		m.follow(copyOf(value))
	}
	m.undo = append(m.undo, func() {
		for _, key := range place.MapKeys() {
			if !old.MapIndex(key).IsValid() {
				place.SetMapIndex(key, reflect.Value{})
			}
		}
		for key, value := range old.Seq2() {
			if now := place.MapIndex(key); !now.IsValid() || !same(now, value) {
				place.SetMapIndex(key, value)
			}
		}
	})
}

func (m *memory) putBack(place, old reflect.Value) {
	if found := m.layouts.of(place.Type()); place.Kind() == reflect.Struct && !found.leaf {
		for _, field := range found.fields {
			m.putBack(fieldOf(place, field), fieldOf(old, field))
		}
	} else if !same(place, old) {
		place.Set(old)
	}
}

// same compares references, and not what they refer to. It is false where it cannot tell.
func same(a, b reflect.Value) bool {
	if kind := a.Kind(); kind == reflect.Slice || kind == reflect.Map {
		return a.Pointer() == b.Pointer() && a.Len() == b.Len()
	}
	return a.Type().Comparable() && a.Equal(b)
}
