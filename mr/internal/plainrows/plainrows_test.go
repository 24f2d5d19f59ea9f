package plainrows

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"mapreduce/mr/internal/rows"
)

type Labels struct{ Name *string }

type testRow struct {
	*Labels
	Value  *float64 `json:"unit_price"`
	Record []byte   `mr:"record"`
}

type wideRow struct {
	A string
	B int8
	C *time.Time
	D []struct{ T time.Time }
}

// badRecord stands for a record that cannot be decoded.
const badRecord = "bad record"

func formatRow(row any) string {
	text, err := json.Marshal(row)
	if err != nil {
		return "not finite"
	}
	return strings.ReplaceAll(string(text), `:""`, ":null") // an empty []byte may be nil
}

func decodeWithReference[Row any](text string) (results []string, _ error) {
	file, err := SplitFile(text, "", reflect.TypeFor[Row]())
	for _, record := range file.Records {
		if row, err := file.DecodeRecord(record); err != nil {
			results = append(results, badRecord)
		} else {
			results = append(results, formatRow(row.Interface()))
		}
	}
	return results, err
}

func decodeWithEngine[Row any](text string) (results []string, _ error) {
	schema, err := rows.Compile(reflect.TypeFor[Row]())
	if err != nil {
		return nil, err
	}
	layout, err := rows.Detect([]byte(text), true, rows.AutoFormat, schema)
	if err != nil {
		return nil, err
	}
	decoder := rows.NewDecoder(schema)
	decoder.SetLayout(layout)
	decoder.SetBlock([]byte(text[layout.DataOffset:]), rows.NoLimit, true)
	for {
		batch, err := decoder.DecodeBatch()
		if errors.As(err, new(*rows.RecordError)) {
			results = append(results, badRecord)
		} else if len(batch.Spans) == 0 {
			return results, err
		}
		for _, row := range unsafe.Slice((*Row)(batch.Rows), len(batch.Spans)) {
			results = append(results, formatRow(row))
		}
	}
}

func compareWithEngine[Row any](t *testing.T, text string) {
	actual, err := decodeWithReference[Row](text)
	expected, expectedErr := decodeWithEngine[Row](text)
	if slices.Equal(actual, expected) && (err == nil) == (expectedErr == nil) || err != nil && expectedErr != nil {
		return
	}
	t.Errorf("%T from %q:\ngot %q, %v\nthe engine has %q, %v", *new(Row), text, actual, err, expected, expectedErr)
}

func FuzzCSVMatchesEngine(f *testing.F) {
	for _, text := range []string{
		"name,Unit Price\r\n\"a\r\nb\nc\r\r\n\"\"\",1.5\r\n\"\",\n,2\n",
		"Report\n\n;;\nunitprice;x;NAME;\n1,5;; \"a;b\" \n1,234;;a\n2;5\" disk;b;;\n3\n",
		"sep=:\nname:unit_price\na:\"1\"x\nb:2",
		"name|unit_price\n\"open|1\nb|\"2\"\n",
		"name,name,unit_price\n", "name,unit_price\ra,1\r", "other\n1\n", "\n,\n",
		"a\tb\tc\td\n x \t-128\t31.12.2024\t\"[{\"\"T\"\":\"\"2024-01-01T00:00:00Z\"\"}]\"\ny\t128\t\t\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if trimmed := trimJSON(text); !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") {
			compareWithEngine[testRow](t, text)
			compareWithEngine[wideRow](t, text)
		}
	})
}

func TestJSONMatchesEngine(t *testing.T) {
	for _, text := range []string{
		"", `{"name":"a","unit_price":1}` + "\r\n\n" + ` {"NAME":"b","x":[NaN,{"y":"]"}],"Record":5} ` + "\nnull\n{\"name\":\"c\"",
		`{"c":"2024-12-31 23:59:59+01","d":[{"t":"2024-12-31","u":-Infinity}]}` + "\n" + `{"c":"31.12.2024"}` + "\n" + `{"b":128}` + "\n" + `{"b":01}`,
		"[\n {\"name\": \"a,\\\"]\",\n \"x\": NaN} ,\n 5, {\"b\": \"1\"}\n]\n", "[]", `[{"a":"x"},{"a"`, `[{}] x`, `[{},,{}]`,
		"{\n \"a\": \"x\"\n}\n",
	} {
		compareWithEngine[testRow](t, text)
		compareWithEngine[wideRow](t, text)
	}
}

func TestLineNumbers(t *testing.T) {
	for text, expected := range map[string][]int{
		"title\nname,unit_price\n\"a\nb\",1\n\nc,2\n\"d\ne\",\"3\n": {3, 6, 8},
		"\n[{},\n\n{\n},\n{": {2, 4, 5},
	} {
		file, err := SplitFile(text, "", reflect.TypeFor[testRow]())
		var actual []int
		for _, record := range file.Records {
			actual = append(actual, record.Line)
		}
		if syntaxError, ok := errors.AsType[*SyntaxError](err); !ok || !slices.Equal(append(actual, syntaxError.Line), expected) {
			t.Errorf("%q: got the lines %v and %v, expected %v", text, actual, err, expected)
		}
	}
}
