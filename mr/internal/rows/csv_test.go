package rows

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
)

func TestCSVAsSaved(t *testing.T) {
	for _, text := range []string{
		"station,temperature\nOslo,1234.5\nSão Paulo,-2",
		"Temperature,x,STATION\r\n1234.5,,Oslo\r\n-2,5\" disk,São Paulo\r\n",
		"\"Report, \"final\"\n\n,,\n\"station\",\"temperature\"\n\"Oslo\",\"1,234.5\"\n,\n  \n\"São Paulo\",\"-2\"\n,,,\n",
		"station , temperature \n Oslo , 1234.5 \n \"São Paulo\" , -2\n",
		"sep=;\nstation;temperature;\nOslo;1.234,5;\nSão Paulo;-2,0\n",
		"sep=:\r\nstation:temperature\r\nOslo:1234,5\r\nSão Paulo:\u22122\r\n",
		"\"a\nb\"\tSta_tion\tTempe rature\n\tOslo\t1\u00a0234,5\t\t\"\"\n\tSão Paulo\t-2.000\n",
		"station|temperature|a,b,c,d\nOslo|+1.2345e3|\nSão Paulo|-2.|\n",
	} {
		checkRows(t, text, stationRow{"Oslo", 1234.5}, stationRow{"São Paulo", -2})
	}
	for _, text := range []string{"", " \n\r\n", ",,\n", "station,temperature"} {
		checkRows[stationRow](t, text)
	}
	checkRows(t, "text\n\" a\r\n\"\"b\"\", \"\n\"\"\n", textRow{" a\r\n\"b\", "}, textRow{""})
}

func TestCSVFieldTypes(t *testing.T) {
	type row struct {
		*Embedded
		Count   *uint8
		Name    *string
		OK      bool
		Day     time.Time `mr:"date=mdy"`
		Weight  float32   `json:"weight_kg" mr:"decimal=comma"`
		Tags    []string
		Text    upperText
		Capture rawCapture
		Bytes   []byte
	}
	checkRows(t, "e;conflict;tagged;s;count;name;ok;day;Weight KG;tags;text;capture;bytes\n"+
		`1;-123456789012;3.0;1'000;255;"";TRUE;01/02/2024;1,234;"[""a""]";x;y;z`+"\n"+
		"0;0;0;0;;;no;2024-01-02;1.234;;;;\n",
		row{&Embedded{1, -123456789012, 3, 1000}, new(uint8(255)), new(""), true, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), 1.234, []string{"a"}, "X", rawCapture{`"y"`}, []byte("z")},
		row{&Embedded{}, nil, nil, false, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), 1234, nil, "", rawCapture{"null"}, []byte{}})
}

func TestCSVBadRecords(t *testing.T) {
	for _, test := range []struct {
		record, column string
		columnNumber   int
		value          string
		cause          error
	}{
		{"a;", "temperature", 2, "", batch.ErrEmptyCell},
		{"a;warm", "temperature", 2, "warm", scalar.ErrNotNumber},
		{"a;1,234", "temperature", 2, "1,234", scalar.ErrAmbiguousNumber},
		{"a;1.234", "temperature", 2, "1.234", scalar.ErrAmbiguousNumber},
		{"a", "temperature", 2, "a", batch.ErrCellCount},
		{"a;1;;x", "", 3, "a;1;;x", batch.ErrCellCount},
		{`"a"b;1`, "station", 1, `"a"b`, batch.ErrTextAfterQuote},
	} {
		const prefix = "station;temperature\nx;1,5\n"
		result := decodeText[stationRow](t, prefix+test.record+"\r\ny;2\n")
		if !slices.Equal(result.rows, []stationRow{{"x", 1.5}, {"y", 2}}) || len(result.recordErrors) != 1 {
			t.Fatalf("%q: result %+v, expected two rows and one error", test.record, result)
		}
		err := result.recordErrors[0]
		if !errors.Is(err, test.cause) || err.Column != test.column || err.ColumnNumber != test.columnNumber || err.Value != test.value ||
			err.Span != (Span{Start: len(prefix), End: len(prefix) + len(test.record)}) {
			t.Errorf("error %#v, expected %+v", err, test)
		}
	}
}

func TestUnclosedQuoteIsFatal(t *testing.T) {
	for _, rest := range []string{"", "\n3,c\n", "\n3,c\n4,\"d\"\n5,e\n"} {
		result := decodeText[noteRow](t, "id,note\n1,a\n2,\"b"+rest)
		err, _ := errors.AsType[*FormatError](result.fatalError)
		if !errors.Is(result.fatalError, ErrUnclosedQuote) || err.Offset != 14 || len(result.rows) != 1 {
			t.Errorf("%q: result %+v, expected one row and ErrUnclosedQuote at offset 14", rest, result)
		}
	}
}

func TestCSVNumbersMatchStrconv(t *testing.T) {
	type row struct {
		F float64
		G float32
		I int64
	}
	random := rand.New(rand.NewPCG(9, 10))
	var cells [][2]string
	text := []byte("f,g,i\n")
	for range 50000 {
		value := random.NormFloat64() * math.Pow10(random.IntN(24)-8)
		float := strconv.FormatFloat(value, "fffg"[random.IntN(4)], random.IntN(20)-1, 64)
		integer := fmt.Sprint(int64(random.Uint64()) >> random.IntN(64))
		cells, text = append(cells, [2]string{float, integer}), fmt.Appendf(text, "%s,%[1]s,%s\n", float, integer)
	}
	rows := decodeText[row](t, string(text)).rows
	for i, cell := range cells {
		f, _ := strconv.ParseFloat(cell[0], 64)
		g, _ := strconv.ParseFloat(cell[0], 32)
		integer, _ := strconv.ParseInt(cell[1], 10, 64)
		if rows[i] != (row{f, float32(g), integer}) || math.Signbit(rows[i].F) != math.Signbit(f) {
			t.Fatalf("%q: row %v", cell, rows[i])
		}
	}
}

// FuzzCSVNumber compares the specialized column loops with the general path, which decodes pointer fields.
func FuzzCSVNumber(f *testing.F) {
	for _, cell := range strings.Fields(`1 -1.5 1,5 1.234 1,234 . - -. 1. .5 1.2.3 12345678 123456789.5 -0 1e5 --1 "1.5" 1234567890123456 0.1234567890123456789`) {
		f.Add(cell)
	}
	type directRow struct {
		F float64
		I int64
	}
	type pointerRow struct {
		F *float64
		I *int64
	}
	directSchema, pointerSchema := compileSchema[directRow](f), compileSchema[pointerRow](f)
	f.Fuzz(func(t *testing.T, cell string) {
		for _, delimiter := range []string{",", ";", "|"} {
			text := strings.ReplaceAll("f;i\n1,5;1\n"+cell+";1\n1.5;1\n"+cell+";1\n1;"+cell, ";", delimiter)
			var expected []directRow
			for _, row := range decodeInBlocks[pointerRow](pointerSchema, text, CSV, len(text)).rows {
				if row.F != nil && row.I != nil {
					expected = append(expected, directRow{*row.F, *row.I})
				}
			}
			if rows := decodeInBlocks[directRow](directSchema, text, CSV, len(text)).rows; fmt.Sprint(rows) != fmt.Sprint(expected) {
				t.Fatalf("%q: rows %v, expected %v", text, rows, expected)
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	for _, text := range append(boundarySamples[:2:2], "1,2,3\r\n\"a\"\"\",\"\n\",\n", "x,y\n,,\n1,2,3,,\n\"a\"b,c,d", strings.Repeat("\"a,b\",c\"d,\"\"\n", 12)) {
		f.Add(text)
	}
	type row struct{ A, B, C string }
	s := compileSchema[row](f)
	f.Fuzz(func(t *testing.T, data string) {
		text := "a,b,c\n" + data
		result := decodeInBlocks[row](s, text, AutoFormat, len(text))
		checkSameResult(t, text, decodeInBlocks[row](s, text, AutoFormat, 1+len(text)/7), result)
		layout, _ := Detect([]byte(text), true, AutoFormat, s)
		GuessRecordStart([]byte(data), layout)
		checkDetectOnPrefixes(t, s, data)

		// encoding/csv keeps padding, and removes CRs inside quotes.
		data = strings.NewReplacer(" ", "s", "\t", "t", "\r", "r").Replace(data)
		reader := csv.NewReader(strings.NewReader(data))
		reader.FieldsPerRecord = -1
		var expected []row
		badCount := 0
		records, err := reader.ReadAll()
		if errors.Is(err, csv.ErrBareQuote) {
			return
		}
		for _, cells := range records {
			if strings.Join(cells, "") == "" && strings.Contains(data, `""`) {
				return // blank only if unquoted, which encoding/csv does not report
			} else if strings.Join(cells, "") == "" {
				continue
			}
			if len(cells) < 3 || strings.Join(cells[3:], "") != "" {
				badCount++
			} else {
				expected = append(expected, row{cells[0], cells[1], cells[2]})
			}
		}
		result = decodeInBlocks[row](s, "a,b,c\n"+data, AutoFormat, len(text))
		if err != nil && result.fatalError == nil && result.recordErrors == nil ||
			err == nil && (result.fatalError != nil || len(result.recordErrors) != badCount || !slices.Equal(result.rows, expected)) {
			t.Fatalf("%q: result %+v, expected %q, %d bad records and error %v", data, result, expected, badCount, err)
		}
	})
}

func TestSharedCSVFiles(t *testing.T) {
	expectedFiles := readSharedFiles(t, "csv-spectrum/json/*.json")
	for name, text := range readSharedFiles(t, "csv-spectrum/csvs/*.csv") {
		var expected []map[string]string
		if err := json.Unmarshal([]byte(expectedFiles[name]), &expected); err != nil {
			t.Fatal(err)
		}
		var fields []reflect.StructField
		for key := range expected[0] {
			fields = append(fields, reflect.StructField{Name: "F" + key, Type: reflect.TypeFor[string](), Tag: reflect.StructTag(`json:"` + key + `"`)})
		}
		for _, input := range []string{text, expectedFiles[name]} {
			rowType := reflect.StructOf(fields)
			s, _ := Compile(rowType)
			layout, err := Detect([]byte(input), true, AutoFormat, s)
			if err != nil {
				t.Fatal(err)
			}
			decoder := NewDecoder(s)
			decoder.SetLayout(layout)
			decoder.SetBlock([]byte(input[layout.DataOffset:]), NoLimit, true)
			batch, err := decoder.DecodeBatch()
			if err != nil || len(batch.Spans) != len(expected) {
				t.Fatalf("%s: %d rows and error %v, expected %d rows", name, len(batch.Spans), err, len(expected))
			}
			for i, value := range unsafe.Slice((*string)(batch.Rows), len(expected)*len(fields)) {
				if expectedValue := expected[i/len(fields)][fields[i%len(fields)].Name[1:]]; value != expectedValue {
					t.Errorf("%s: cell %q, expected %q", name, value, expectedValue)
				}
			}
		}
	}
}
