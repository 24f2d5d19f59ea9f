package plainrows

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/rows/schema"
)

type losslessRow struct {
	A string  `mr:"lossless"`
	B *string `mr:"lossless"`
}

// MarshalJSON keeps the bytes that formatRow would replace.
func (r losslessRow) MarshalJSON() ([]byte, error) {
	if r.B == nil {
		return fmt.Appendf(nil, `["%x"]`, r.A), nil
	}
	return fmt.Appendf(nil, `["%x","%x"]`, r.A, *r.B), nil
}

func TestLosslessStringsEqualTheEngine(t *testing.T) {
	text := `{"a":"\ud800\uDFFF\uDFFF` + "\xff\"}\n"
	parts := []string{`\ud800`, `\uDBFF`, `\udc00`, `\ufffd`, `\u00e9`, `\\`, `\n`, `\"`, "ud800", "\xff", "\xc3", "é", strings.Repeat("x", 70), `\q`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var members []string
		for range random.IntN(4) {
			value := ""
			for range random.IntN(5) {
				value += parts[random.IntN(len(parts))]
			}
			if value = `"` + value + `"`; !strings.Contains(value, `\q`) && random.IntN(8) == 0 {
				value = []string{"null", "1"}[random.IntN(2)]
			}
			members = append(members, fmt.Sprintf(`"%c": %s`, "abB"[random.IntN(3)], value))
		}
		text += "{" + strings.Join(members, ",") + "}\n"
	}
	expected, referenceErr := decodeWithReference[losslessRow](text)
	actual, engineErr := decodeWithEngine[losslessRow](text)
	if err := errors.Join(referenceErr, engineErr); err != nil || !slices.Equal(actual, expected) || actual[0] != `["f0908fbfedbfbfff"]` {
		t.Fatalf("got %.500q and %v, expected %.500q", fmt.Sprint(actual), err, fmt.Sprint(expected))
	}
}

func TestLosslessTagRequiresStringOfRow(t *testing.T) {
	type numberRow struct {
		A int `mr:"lossless"`
	}
	for _, rowType := range []reflect.Type{reflect.TypeFor[numberRow](), reflect.TypeFor[struct{ Nested []losslessRow }]()} {
		if _, err := rows.Compile(rowType); !errors.As(err, new(*schema.FieldError)) {
			t.Errorf("%v: got %v, expected a FieldError", rowType, err)
		}
	}
}
