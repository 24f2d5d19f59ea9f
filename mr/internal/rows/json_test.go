package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"mapreduce/mr/internal/rows/batch"
)

type (
	upperText  string
	rawCapture struct{ Text string }
	Embedded   struct{ E, Conflict, Tagged, S int }
	sibling    struct {
		Conflict int
		Other    int `json:"Tagged"`
	}
	everyKind struct {
		*Embedded
		sibling
		S       string
		Lower   string `json:"s"`
		Kelvin  int    `json:"k"`
		Accent  int    `json:"é"`
		Long    int    `json:"a_key_longer_than_16_bytes"`
		Eight   int    `json:"8_bytes@"`
		Ignored int    `json:"-"`
		I8      int8
		I       int64
		U       uint64
		F       float64
		F32     float32
		B       bool
		P       **int
		L       []string
		Bytes   []byte
		A       [2]int
		M       map[string]string
		MI      map[int8][]float64
		MT      map[upperText]*everyKind
		Any     any
		N       json.Number
		Raw     json.RawMessage
		T       time.Time
		IP      *netip.Addr
		Text    upperText
		Capture rawCapture
		Kids    []everyKind
		Next    *everyKind
		Empty   []struct{}
		QI      int         `json:",string"`
		QF      *float64    `json:",string"`
		QB      bool        `json:",string"`
		QS      string      `json:",string"`
		QN      json.Number `json:",string"`
		QT      upperText   `json:",string"`
	}
)

func (u *upperText) UnmarshalText(text []byte) error {
	*u = upperText(bytes.ToUpper(text))
	return nil
}

func (r *rawCapture) UnmarshalJSON(text []byte) error {
	r.Text += string(text)
	return nil
}

var (
	jsonKeys = strings.Fields(`e conflict tagged S s \u0073 ſ K K é É a_key_longer_than_16_bytes A_KEY_LONGER_THAN_16_BYTES xa_key_longer_than_16_bytes
		8_bytes@ 8_bytes` + "`" + ` - ignored i8 i u f f32 b p l bytes a m mi mt any n raw t ip text capture kids kids next next empty qi qf qb qs qn qt 1 -7 x x\"s \\`)
	jsonScalars = strings.Fields(`null true false 0 -0 1 -128 128 1.5 -0.0 1e2 1E400 16777217 0.1234567890123456789 9223372036854775807 -9223372036854775808
		18446744073709551615 18446744073709551616 "" "a" "12" "1.5" "true" "null" "\"q\"" "YQ==" "::1" "2024-03-01T10:00:00+05:30" "{[:,]}" "\\" "é\ud83d\ude00\ud83d\n"
		"a-string-that-is-longer-than-thirty-two-bytes" [] {} [1,2,3] ["a",null]` + " \"\xff\xe2\x82\"")
)

func generateJSONValue(random *rand.Rand, depth int, isObject bool) string {
	if !isObject && (depth == 0 || random.IntN(3) > 0) {
		return jsonScalars[random.IntN(len(jsonScalars))]
	}
	generateSpace := func() string { return []string{"", "", "", "", " ", "\t\r"}[random.IntN(6)] }
	isObject = isObject || random.IntN(2) == 0
	items := joinCells(random.IntN(4), func(int) string {
		value := generateSpace() + generateJSONValue(random, depth-1, false) + generateSpace()
		if isObject {
			return generateSpace() + `"` + jsonKeys[random.IntN(len(jsonKeys))] + `"` + generateSpace() + ":" + value
		}
		return value
	})
	if isObject {
		return "{" + items + "}"
	}
	return "[" + items + "]"
}

// isBalanced reports whether the quotes, braces and brackets of line are balanced.
func isBalanced(line string) bool {
	var closers []byte
	inString := false
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			closers = append(closers, b+2)
		case b == '}' || b == ']':
			if len(closers) == 0 || closers[len(closers)-1] != b {
				return false
			}
			closers = closers[:len(closers)-1]
		}
	}
	return !inString && len(closers) == 0
}

// compareWithEncodingJSON checks line between two valid lines and, if it is valid JSON, as an array element.
func compareWithEncodingJSON(t *testing.T, decoder *Decoder, line string) {
	t.Helper()
	trimmed := strings.Trim(line, " \t\r")
	if trimmed == "" || strings.Contains(line, "\n") {
		return
	}
	var expected everyKind
	isValid := json.Valid([]byte(line))
	err := json.Unmarshal([]byte(line), &expected)
	isAccepted := err == nil && trimmed[0] == '{'
	if timeError, ok := errors.AsType[*time.ParseError](err); ok && strings.Contains(timeError.Value, "-") {
		return // the decoder accepts more forms of ISO 8601
	}
	for format, text := range map[Format]string{JSONLines: "{\"i\":1}\n" + line + "\n{\"i\":2}", JSONArray: `{"i":1},` + line + `,{"i":2}]`} {
		var result decodeResult[everyKind]
		result.decodeRange(decoder, Layout{Format: format}, text, 0, NoLimit, len(text))
		switch rows := result.rows; {
		case format == JSONArray && !isValid:
		case result.fatalError != nil || len(rows)+len(result.recordErrors) != 3 || len(rows) < 2 || rows[0].I != 1 || rows[len(rows)-1].I != 2:
			t.Fatalf("%q affects other records: %+v", text, result)
		case isAccepted && (len(rows) != 3 || !reflect.DeepEqual(rows[1], expected)):
			t.Fatalf("%q: rows %+v and errors %v, expected %+v", text, rows[1], result.recordErrors, expected)
		case !isAccepted && (isValid || !isBalanced(line)) && len(rows) == 3:
			t.Fatalf("%q is accepted, expected a bad record", text)
		}
	}
}

func TestJSONMatchesEncodingJSON(t *testing.T) {
	decoder := NewDecoder(compileSchema[everyKind](t))
	for _, key := range jsonKeys {
		for _, value := range jsonScalars {
			compareWithEncodingJSON(t, decoder, fmt.Sprintf(`{"%s":%s}`, key, value))
		}
	}
	compareWithEncodingJSON(t, decoder, `{"kids":[{"i":1},{"u":2}],"kids":[{"b":true}],"kids":[{},{},{}],"a":[1,2],"a":[3]}`)
	compareWithEncodingJSON(t, decoder, `{"l":[`+strings.Repeat(`"a",`, 3000)+`"b"]}`)
	compareWithEncodingJSON(t, decoder, strings.Repeat(`{"next":`, 10001)+"null"+strings.Repeat("}", 10001))
	random := rand.New(rand.NewPCG(5, 6))
	for range 10000 {
		line := generateJSONValue(random, 4, true)
		index := random.IntN(len(line))
		for _, variant := range []string{line, line[:index], line[:index] + line[index+1:]} {
			compareWithEncodingJSON(t, decoder, variant)
		}
	}
}

func FuzzJSON(f *testing.F) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, key := range jsonKeys {
		f.Add(`{"` + key + `":` + generateJSONValue(random, 2, false) + `,"next":` + generateJSONValue(random, 3, true) + "}")
	}
	s := compileSchema[everyKind](f)
	decoder := NewDecoder(s)
	f.Fuzz(func(t *testing.T, text string) {
		compareWithEncodingJSON(t, decoder, text)
		for _, layout := range []Layout{{Format: JSONLines}, {Format: JSONArray}} {
			var whole, divided decodeResult[noteRow]
			noteDecoder := NewDecoder(compileSchema[noteRow](t))
			whole.decodeRange(noteDecoder, layout, text, 0, NoLimit, len(text))
			divided.decodeRange(noteDecoder, layout, text, 0, NoLimit, 1+len(text)/5)
			checkSameResult(t, text, divided, whole)
			GuessRecordStart([]byte(text), layout)
		}
	})
}

// readSharedFiles returns the contents of the files that match pattern in ../shared/formats, by base name.
func readSharedFiles(t *testing.T, pattern string) map[string]string {
	paths, _ := filepath.Glob("../../../../shared/formats/" + pattern)
	if len(paths) == 0 {
		t.Skipf("no file matches ../shared/formats/%s", pattern)
	}
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))] = string(content)
	}
	return files
}

func TestSharedJSONValues(t *testing.T) {
	decoder := NewDecoder(compileSchema[everyKind](t))
	for _, value := range readSharedFiles(t, "json-valid/*.json") {
		value = strings.ReplaceAll(value, "\n", " ")
		compareWithEncodingJSON(t, decoder, value)
		for _, key := range jsonKeys {
			compareWithEncodingJSON(t, decoder, fmt.Sprintf(`{"%s":%s,"i":3}`, key, value))
		}
	}
}

func TestJSONErrorLocatesValue(t *testing.T) {
	text := "{}\n" + `{"kids":[{},{"f": "high"}]}` + "\r\n" + `{"i":1,"x":[` + "\n"
	recordErrors := decodeText[everyKind](t, text).recordErrors
	if len(recordErrors) != 2 || !errors.Is(recordErrors[0], batch.ErrTypeMismatch) || !errors.Is(recordErrors[1], batch.ErrInvalidJSON) {
		t.Fatalf("errors %v, expected a type mismatch and invalid JSON", recordErrors)
	}
	actual := *recordErrors[0]
	expected := RecordError{Span: Span{Start: 3, End: 30}, Offset: 21, Column: "Kids[1].F", ColumnNumber: 19, Value: `"high"`, Err: actual.Err}
	if actual != expected {
		t.Errorf("error %#v, expected %#v", actual, expected)
	}
}

func TestJSONAcceptsDatabaseTimestamps(t *testing.T) {
	type row struct{ T time.Time }
	expected := row{time.Date(2024, 3, 14, 0, 0, 0, 0, time.UTC)}
	for _, text := range []string{"2024-03-14", "2024-03-14 00:00:00", "2024-03-14T00:00:00+0000", "2024-03-14T00:00Z"} {
		checkRows(t, `{"t":"`+text+`"}`, expected)
	}
	if result := decodeText[row](t, `{"t":"2024-02-30"}`); len(result.recordErrors) != 1 {
		t.Errorf("result %+v, expected one bad record", result)
	}
}

func TestMalformedArrayIsFatal(t *testing.T) {
	for _, text := range []string{`[`, `[{"id":1}`, `[{"id":1},`, `[{"id":1},{"id"`, `[{"id":1}{"id":2}]`, `[{},,{}]`, `[{}}`, `[{}]x`, "[{\"x\":\"a\n}]"} {
		if err := decodeText[noteRow](t, text).fatalError; !errors.Is(err, ErrInvalidArray) {
			t.Errorf("%q: error %v, expected ErrInvalidArray", text, err)
		}
	}
}
