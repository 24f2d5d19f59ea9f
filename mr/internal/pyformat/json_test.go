package pyformat

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"mapreduce/mr/internal/pyvalue"
)

// FuzzJSON compares the encoder with encoding/json, with and without a projection.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.50,1e3,true,null],"b":{"a":"\u00e9\ud83d\ude00\n"}}`, `{"a":1,}`, `{"b":01}`, `{"b":"\x"}`, `{"b":[1 2]}`, `{"b":"`,
		`{"b":{"0123456789abc\"é":120,"c !#":[7,1.5]},"a":"0123456]\\é 0123456789"}`, "{\"b\":\"012345678\t0123456789\"}",
		`{"b":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var whole, projected Batch
		err := NewJSONEncoder(nil).encodeRow(&whole, text, -1)
		if projectedErr := NewJSONEncoder([]string{"a"}).encodeRow(&projected, text, -1); (err == nil) != (projectedErr == nil) {
			t.Fatalf("got %v, but %v with a projection", err, projectedErr)
		}
		if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) || len(text) > maxJSONDepth {
			return
		}
		if json.Valid(text) != (err == nil) {
			t.Fatalf("got %v, but json.Valid returns %t", err, json.Valid(text))
		}
		var expected, actual any
		if err != nil || !utf8.Valid(text) || json.Unmarshal(text, &expected) != nil {
			return
		}
		var decoder pyvalue.Decoder
		var reader pyvalue.Reader
		decoder.Reset(whole.encoder.Data)
		encoded, _ := decoder.ReadValue()
		reader.Reset(encoded)
		reader.ReadToken()
		formatted, _ := reader.AppendJSON(nil, true)
		if err := json.Unmarshal(formatted, &actual); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("got %s and %v", formatted, err)
		}
	})
}
