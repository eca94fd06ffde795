package inventory

import "strings"

type shape int

const (
	null shape = iota
	scalar
	list
	mapping
)

// value is a piece of a YAML, JSON or INI file that remembers its line. Scalars stay text, so that an unquoted 1.30
// or 007 is what was typed. A nil *value is an absent one, and the methods accept it.
type value struct {
	place
	shape  shape
	text   string
	items  []*value
	fields []field
	index  map[string]*value // fields by lower-case name, kept once there are many
	// literal text holds no templates.
	literal bool
	// unreadable says why the real text is not known, as for a vault value.
	unreadable error
}

type field struct {
	place
	name  string
	value *value
}

func (v *value) is(s shape) bool { return v != nil && v.shape == s }

func (v *value) absent() bool { return v == nil || v.shape == null }

// given reports whether something other than empty text was written.
func (v *value) given() bool {
	return !v.absent() && (v.shape != scalar || v.text != "" || v.unreadable != nil)
}

func (v *value) set(at place, name string, to *value) {
	const worthIndexing = 12
	v.fields = append(v.fields, field{at, name, to})
	switch {
	case v.index != nil:
		v.index[strings.ToLower(name)] = to
	case len(v.fields) == worthIndexing:
		v.index = map[string]*value{}
		for _, f := range v.fields {
			v.index[strings.ToLower(f.name)] = f.value
		}
	}
}

// get follows field names in any letter case. Of repeated fields the last counts.
func (v *value) get(path ...string) *value {
	if v == nil || len(path) == 0 {
		return v
	}
	if v.index != nil {
		return v.index[strings.ToLower(path[0])].get(path[1:]...)
	}
	for i := len(v.fields) - 1; i >= 0; i-- {
		if strings.EqualFold(v.fields[i].name, path[0]) {
			return v.fields[i].value.get(path[1:]...)
		}
	}
	return nil
}

// word returns a scalar without surrounding blanks, and "" for anything else.
func (v *value) word() string {
	if !v.is(scalar) || v.unreadable != nil {
		return ""
	}
	return strings.TrimSpace(v.text)
}

func (v *value) lowerWord() string { return strings.ToLower(v.word()) }

// read returns the text of a value that is needed, or says why it cannot be known.
func (v *value) read(what string) (string, error) {
	switch {
	case v.absent():
		return "", nil
	case v.unreadable != nil:
		return "", v.unreadable
	case v.shape != scalar:
		return "", v.fault("write one value, in quotes if it starts with { or [", "the %s is a list or a map, not text", what)
	case len(v.text) > maxValueBytes:
		return "", v.fault("check that its quotes are closed", "the %s is longer than the limit of %d bytes", what, maxValueBytes)
	}
	return strings.TrimSpace(v.text), nil
}

// entries returns the fields of a map that may be left out.
func (v *value) entries(what string) ([]field, error) {
	if !v.given() {
		return nil, nil
	}
	if v.shape != mapping {
		return nil, v.fault("write it as `name: value` lines, and check the indentation", "%s is not a map", what)
	}
	return v.fields, nil
}

// elements returns the items of a list that may be left out. A lone scalar counts as a list of one.
func (v *value) elements(what string) ([]*value, error) {
	switch {
	case !v.given():
		return nil, nil
	case v.shape == scalar:
		return []*value{v}, nil
	case v.shape == mapping:
		return nil, v.fault("start each item with `- `, and check the indentation", "%s is not a list", what)
	}
	return v.items, nil
}

// withText returns other text that was written at the same place.
func (v *value) withText(text string) *value {
	return &value{place: v.place, shape: scalar, text: text, literal: true}
}

// unknown returns a value whose text cannot be known.
func (p place) unknown(fix, format string, args ...any) *value {
	return &value{place: p, shape: scalar, unreadable: p.fault(fix, format, args...)}
}

func firstGiven(values ...*value) *value {
	for _, v := range values {
		if v.given() {
			return v
		}
	}
	return nil
}

// checkRepeats refuses two values for one name in a piece of an INI file, where the first would be lost.
func (v *value) checkRepeats() error {
	seen := map[string]field{}
	for _, f := range v.fields {
		if first, ok := seen[f.name]; ok && first.value.text != f.value.text {
			return f.fault("keep one of them", "%.60s has another value on line %d", f.name, first.line)
		}
		seen[f.name] = f
	}
	return nil
}
