package textfile

import (
	"strings"
	"testing"
)

func TestEveryLineEndIsReadAsALineFeed(t *testing.T) {
	if got, err := Read(save(t, "a\r\nb\rc\n"), 100); err != nil || got != "a\nb\nc\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestJSONIsReadByItsOwnRules(t *testing.T) {
	longKey := strings.Repeat("k", 2000)
	documents, err := YAMLDocuments("{\n\t\"dir\": \"\\/opt \\ud83d\\ude00\",\n\"" + longKey + "\"\n:\n[1.30, null, \"null\", true]}\n{}")
	if err != nil || len(documents) != 2 {
		t.Fatal(documents, err)
	}
	root := documents[0].Content[0]
	if dir := root.Content[1]; dir.Value != "/opt \U0001F600" || dir.Line != 2 {
		t.Errorf("%+v", dir)
	}
	var got []string
	for _, item := range root.Content[3].Content {
		got = append(got, item.Tag+" "+item.Value)
	}
	if strings.Join(got, ", ") != "!!float 1.30, !!null null, !!str null, !!bool true" || root.Content[3].Line != 5 {
		t.Error(got, root.Content[3].Line)
	}
}

func TestARepeatedKeyIsRefusedWithBothLines(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":               "this key is on line 1 already: a",
		"- x\n- a: 1\n  'a': 2":          "this key is on line 2 already: a",
		"{\"a\": 1,\n\n\"\\u0061\": 2}":  "this key is on line 1 already: a",
		"x: 1\n---\n{s3cret, s3cret}":    "this key is on line 3 already",
		"<<: {a: 1}\nb: 2\n<<: {c: 3}\n": "this key is on line 1 already: <<",
	} {
		_, err := YAMLDocuments(text)
		if err == nil {
			t.Errorf("%q is read", text)
		} else if line, complaint := YAMLFault(err); line != 3 || complaint != want {
			t.Errorf("%q: line %d: %s", text, line, complaint)
		}
	}
	if _, err := YAMLDocuments("base: &base {a: 1}\nmore: {<<: *base, a: 2, A: 3}"); err != nil {
		t.Error("a merged key cannot be overridden:", err)
	}
}
