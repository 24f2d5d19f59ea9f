package rows

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

// checkDetectOnPrefixes checks that each prefix of text yields ErrHeadTooShort or the result of the whole.
func checkDetectOnPrefixes(t *testing.T, s *Schema, text string) {
	t.Helper()
	expected, expectedErr := Detect([]byte(text), true, AutoFormat, s)
	for size := 0; size <= len(text); size += 1 + len(text)/40 {
		layout, err := Detect([]byte(text[:size]), false, AutoFormat, s)
		if err != ErrHeadTooShort && (!reflect.DeepEqual(layout, expected) || !reflect.DeepEqual(err, expectedErr)) {
			t.Fatalf("%q: layout %+v and error %v, expected %+v and %v", text[:size], layout, err, expected, expectedErr)
		}
	}
}

func TestDetectFormat(t *testing.T) {
	s := compileSchema[noteRow](t)
	for _, test := range []struct {
		text             string
		forced, expected Format
		dataOffset       int
	}{
		{"\n {\"id\":1}\n", AutoFormat, JSONLines, 0},
		{" [\n {\"id\":1}]", AutoFormat, JSONArray, 2},
		{"[]", JSONLines, JSONArray, 1},
		{"[report]\nid,note\n1,a\n", AutoFormat, CSV, 17},
		{"\"two\nlines\",id,note\r\n1", AutoFormat, CSV, 21},
		{"{x},id,note\n", CSV, CSV, 12},
		{"id,note\n", JSONLines, JSONLines, 0},
	} {
		layout, err := Detect([]byte(test.text), true, test.forced, s)
		if err != nil || layout.Format != test.expected || layout.DataOffset != test.dataOffset {
			t.Errorf("layout %+v and error %v, expected %+v", layout, err, test)
		}
		checkDetectOnPrefixes(t, s, test.text)
	}
}

func TestDetectErrors(t *testing.T) {
	s := compileSchema[noteRow](t)
	for text, expected := range map[string]error{
		"title\nid;remark\n1;a\n":   &HeaderError{Missing: []string{"Note"}, Header: "id;remark", Line: 2},
		"title\nx,y\n1,2,3\n":       &HeaderError{Missing: []string{"ID", "Note"}, Header: "x,y", Line: 2},
		"id,note,note\n":            &HeaderError{Duplicate: "Note", Header: "id,note,note", Line: 1},
		"id,note,x\r1,a,b\r":        ErrCRLineEndings,
		"id,note\r1,\"a\"\r":        ErrCRLineEndings,
		"id,note,x\r1,a,b\r2,c,d\n": ErrCRLineEndings,
		"id,note\r1,a\r":            ErrCRLineEndings,
		"{\n  \"id\": 1\n}\n":       ErrMultilineObject,
	} {
		if _, err := Detect([]byte(text), true, AutoFormat, s); !reflect.DeepEqual(err, expected) {
			t.Errorf("%q: error %#v, expected %#v", text, err, expected)
		}
		checkDetectOnPrefixes(t, s, text)
	}
	for _, unit := range []string{"x", "x,y\n", "a\",\"\n", "\"\n"} {
		head := []byte(strings.Repeat(unit, MaxHeadSize/len(unit)+1))
		if _, err := Detect(head, false, AutoFormat, s); !errors.As(err, new(*HeaderError)) {
			t.Errorf("repeated %q: error %v, expected a HeaderError", unit, err)
		}
	}
}

func TestCompileNamesUnsupportedField(t *testing.T) {
	type nested struct{ Items []struct{ Callback func() } }
	for rowType, expected := range map[reflect.Type]string{
		reflect.TypeFor[int]():                             "int",
		reflect.TypeFor[nested]():                          "nested.Items.Callback",
		reflect.TypeFor[struct{ Err error }]():             "row.Err",
		reflect.TypeFor[struct{ Index map[float64]int }](): "row.Index",
		reflect.TypeFor[struct{ *sibling }]():              "row.Conflict",
		reflect.TypeFor[struct {
			Line string `mr:"record"`
		}](): "row.Line",
		reflect.TypeFor[struct {
			Line []byte `mr:"recrod"`
		}](): "row.Line",
	} {
		_, err := Compile(rowType)
		if fieldError, ok := errors.AsType[*FieldError](err); !ok || fieldError.Field != expected {
			t.Errorf("%v: error %v, expected a FieldError for %s", rowType, err, expected)
		}
	}
}
