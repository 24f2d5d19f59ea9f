package jsonrow

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestUnescapeStringEqualsEncodingJSON(t *testing.T) {
	validParts := []string{`\n`, `\"`, `\\`, `\/`, `\u00e9`, `\ud83d\ude00`, `\ud83d`, "é", " ", "!", "#", "\x7f"}
	invalidParts := []string{`"`, "\x00", "\x1f", `\q`, `\u12`, `\`}
	r := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		var raw []byte
		for range r.IntN(16) {
			parts := validParts
			if r.IntN(30) == 0 {
				parts = invalidParts
			}
			raw = append(raw, strings.Repeat("x", r.IntN(1<<r.IntN(8)))+parts[r.IntN(len(parts))]...)
		}
		var expected string
		err := json.Unmarshal([]byte(`"`+string(raw)+`"`), &expected)
		if text, isValid := unescapeString(make([]byte, len(raw)+8), raw, false); isValid != (err == nil) || string(text) != expected {
			t.Fatalf("%q: got %q, %t; expected %q, %v", raw, text, isValid, expected, err)
		}
	}
}
