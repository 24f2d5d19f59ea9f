package resultformat

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
	"unsafe"
)

func encodeResult[T any](format Format, result T) (string, error) {
	e, err := Compile(format, Part{"value", reflect.TypeFor[T]()})
	if err != nil {
		return "", err
	}
	line, err := e.Append(nil, unsafe.Pointer(&result))
	return string(e.GetHeader()) + string(line), err
}

type samplePoint struct{ x, y int8 }

type sampleResult struct {
	Name    string `json:"name"`
	Mean    float64
	Missing *int
	Note    string `json:",omitempty"`
	Hidden  int    `json:"-"`
	Time    time.Time
	Address netip.Addr
	Points  []samplePoint
}

func TestFormats(t *testing.T) {
	result := sampleResult{Name: `-a "b"`, Mean: -3, Time: time.Unix(0, 0).UTC(), Address: netip.IPv6Loopback(), Points: []samplePoint{{1, 2}}}
	for format, expected := range map[Format]string{
		Text:  `-a "b" -3   1970-01-01T00:00:00Z ::1 [{"x":1,"y":2}]` + "\n",
		CSV:   "name,Mean,Missing,Note,Time,Address,Points\n" + `"-a ""b""",-3.0,,"",1970-01-01T00:00:00Z,::1,"[{""x"":1,""y"":2}]"` + "\n",
		JSONL: `{"name":"-a \"b\"","Mean":-3.0,"Missing":null,"Time":"1970-01-01T00:00:00Z","Address":"::1","Points":[{"x":1,"y":2}]}` + "\n",
		Excel: "\ufeff" + `"name","Mean","Missing","Note","Time","Address","Points"` + "\r\n" +
			`"'-a ""b""",-3.0,,"",1970-01-01T00:00:00Z,"::1","[{""x"":1,""y"":2}]"` + "\r\n",
	} {
		if actual, err := encodeResult(format, result); err != nil || actual != expected {
			t.Errorf("%s: %q, %v; expected %q", format, actual, err, expected)
		}
	}
}

func TestKeyAndValueColumnsHaveDistinctNames(t *testing.T) {
	e, err := Compile(TSV, Part{"key", reflect.TypeFor[samplePoint]()}, Part{"value", reflect.TypeFor[samplePoint]()})
	if err != nil {
		t.Fatal(err)
	}
	line, err := e.Append(e.GetHeader(), unsafe.Pointer(&samplePoint{1, 2}), unsafe.Pointer(&samplePoint{3, 4}))
	if expected := "x\ty\tx_2\ty_2\n1\t2\t3\t4\n"; err != nil || string(line) != expected {
		t.Errorf("%q, %v; expected %q", line, err, expected)
	}
}

func TestNoCellBecomesFormula(t *testing.T) {
	for text, expected := range map[string]string{"=1": "'=1", " \t@a": " \t'@a", "a;+1\n-2": "a;'+1\n'-2", "a-b": "a-b", `a;"=1`: `a;"'=1`} {
		if actual := neutralizeFormulas(text); actual != expected {
			t.Errorf("neutralizeFormulas(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestInvalidResultsAreRejected(t *testing.T) {
	if _, err := encodeResult(JSONL, math.NaN()); !errors.Is(err, ErrUnrepresentable) {
		t.Errorf("NaN: error %v, expected ErrUnrepresentable", err)
	}
	if _, err := encodeResult(CSV, struct{ Done chan int }{}); !errors.Is(err, ErrUnsupportedType) || !strings.Contains(err.Error(), "Done") {
		t.Errorf("channel: error %v, expected ErrUnsupportedType with the field's name", err)
	}
}

func FuzzStringsAreReadBack(f *testing.F) {
	for _, seed := range []string{"", " a", "a,\"b\"\n", "\x00\x1f\\\t", "\xff", "é#"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var decoded struct{ Value string }
		line, err := encodeResult(JSONL, []byte(text))
		if utf8.ValidString(text) != (err == nil) || err == nil && (json.Unmarshal([]byte(line), &decoded) != nil || decoded.Value != text) {
			t.Errorf("JSON of %q is %q, %v", text, line, err)
		}
		line, _ = encodeResult(CSV, text)
		records, err := csv.NewReader(bytes.NewReader([]byte(line))).ReadAll()
		if expected := strings.ReplaceAll(text, "\r\n", "\n"); err != nil || len(records) != 2 || records[1][0] != expected { // encoding/csv drops the CR
			t.Errorf("CSV of %q is %q, read back as %q, %v", text, line, records, err)
		}
	})
}
