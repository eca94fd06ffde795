package graph

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

type town struct {
	houses  []*house
	byPlot  map[plot]*house
	notes   map[string][]string
	founded time.Time
	cache   func() `store:"-"`
}

type plot struct{ street, number int }

type house struct {
	name      string
	town      *town
	neighbour *house
	rooms     []plot
}

func newTown() *town {
	t := &town{founded: time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), notes: map[string][]string{"a": {"b:{},", "c"}}}
	first, second := &house{name: "first", town: t, rooms: []plot{{}, {1, 2}}}, &house{name: "second", town: t}
	first.neighbour, second.neighbour = second, first
	t.houses, t.byPlot = []*house{first, second, nil}, map[plot]*house{{}: first, {1, 2}: second}
	return t
}

func TestSharedObjectsAndCyclesSurvive(t *testing.T) {
	text, err := Encode(newTown())
	if err != nil {
		t.Fatal(err)
	}
	read := &town{cache: func() {}, houses: []*house{{name: "stale"}}}
	if err := Decode(text, read); err != nil || read.cache == nil {
		t.Fatalf("%v, or the field that is not stored was lost:\n%s", err, text)
	}
	read.cache = nil
	if !reflect.DeepEqual(read, newTown()) || read.houses[0].neighbour != read.byPlot[plot{1, 2}] || read.houses[1].town != read {
		t.Errorf("read otherwise than it was written:\n%s", text)
	}
}

func TestWhatCannotBeStoredIsNamedWhileItIsEmpty(t *testing.T) {
	type inner struct{ hooks map[string]func() }
	type outer struct{ parts []*inner }
	empty := outer{parts: []*inner{{hooks: nil}}[:0]}
	if _, err := Encode(&empty); err == nil || !strings.Contains(err.Error(), "parts: hooks: a func() cannot be stored") {
		t.Errorf("got %v", err)
	}
}

func TestTextThatDoesNotFitIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`[]`: "no object", `[{"mayor":1}]`: `unknown fields ["mayor"]`, `[{"houses":[7]}]`: "no object 7", `[{"houses":[0]}]`: "is no graph.house",
		`[{"houses":[1]},{"name":3}]`: "object 1: name", `[{`: "unexpected end",
	} {
		if err := Decode([]byte(text), &town{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAMapThatTheTextLacksCanBeWritten(t *testing.T) {
	var read town
	if err := Decode([]byte(`[{}]`), &read); err != nil || read.notes == nil {
		t.Errorf("got %v and %v", err, read.notes)
	}
}

func TestEveryChangeIsPutBackInPlace(t *testing.T) {
	changed := newTown()
	first := changed.houses[0]
	putBack := Remember(changed)
	first.name, first.rooms[1].number, first.neighbour.neighbour = "renamed", 9, nil
	changed.houses = slices.Delete(changed.houses, 0, 1)
	changed.notes["a"][1], changed.notes["new"], changed.founded = "edited", nil, time.Time{}
	delete(changed.byPlot, plot{})
	changed.byPlot[plot{1, 2}] = &house{}
	putBack()
	if !reflect.DeepEqual(changed, newTown()) || changed.houses[0] != first {
		t.Errorf("got %+v", changed)
	}
}
