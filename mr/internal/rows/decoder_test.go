package rows

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// A decodeResult holds rows and errors, with offsets relative to the file.
type decodeResult[Row any] struct {
	rows         []Row
	spans        []Span
	recordErrors []*RecordError
	fatalError   error
	endOffset    int
}

func compileSchema[Row any](t testing.TB) *Schema {
	t.Helper()
	s, err := Compile(reflect.TypeFor[Row]())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// decodeRange appends the records from the boundary offset up to limit. It
// grows each block by blockSize bytes, and overwrites it after use.
func (r *decodeResult[Row]) decodeRange(decoder *Decoder, layout Layout, text string, offset, limit, blockSize int) {
	decoder.SetLayout(layout)
	for end := offset; !decoder.IsDone(); offset += decoder.GetConsumedSize() {
		end = min(end+blockSize, len(text))
		block := []byte(text[offset:end])
		decoder.SetBlock(block, limit-offset, end == len(text))
		for {
			batch, err := decoder.DecodeBatch()
			if recordError, ok := errors.AsType[*RecordError](err); ok {
				recordError.Start += offset
				recordError.End += offset
				recordError.Offset += offset
				r.recordErrors = append(r.recordErrors, recordError)
				continue
			}
			if formatError, ok := errors.AsType[*FormatError](err); ok {
				formatError.Offset += offset
				r.fatalError = formatError
				return
			}
			if len(batch.Spans) == 0 {
				break
			}
			r.rows = append(r.rows, unsafe.Slice((*Row)(batch.Rows), len(batch.Spans))...)
			for _, span := range batch.Spans {
				r.spans = append(r.spans, Span{Start: offset + span.Start, End: offset + span.End})
			}
		}
		clear(block)
	}
	r.endOffset = offset
}

func decodeInBlocks[Row any](s *Schema, text string, format Format, blockSize int) (result decodeResult[Row]) {
	layout, err := Detect([]byte(text), true, format, s)
	if result.fatalError = err; err == nil {
		result.decodeRange(NewDecoder(s), layout, text, layout.DataOffset, NoLimit, blockSize)
	}
	return result
}

func decodeText[Row any](t testing.TB, text string) decodeResult[Row] {
	return decodeInBlocks[Row](compileSchema[Row](t), text, AutoFormat, len(text)+1)
}

// checkRows checks that text has exactly the expected rows, and no error.
func checkRows[Row any](t *testing.T, text string, expected ...Row) {
	t.Helper()
	result := decodeText[Row](t, text)
	if result.fatalError != nil || result.recordErrors != nil || !reflect.DeepEqual(result.rows, expected) {
		t.Errorf("%q: rows %+v, errors %v and %v, expected %+v", text, result.rows, result.recordErrors, result.fatalError, expected)
	}
}

// checkSameResult compares all but the excerpt of a fatal error, which may end with the block.
func checkSameResult[Row any](t *testing.T, context string, actual, expected decodeResult[Row]) {
	t.Helper()
	describeErrors := func(r decodeResult[Row]) (description string) {
		for _, err := range r.recordErrors {
			description += fmt.Sprintln(err.Span, err.Offset, err)
		}
		if err, ok := errors.AsType[*FormatError](r.fatalError); ok {
			description += fmt.Sprintln(err.Offset, err.Err)
		}
		return description
	}
	if !reflect.DeepEqual(actual.rows, expected.rows) || !slices.Equal(actual.spans, expected.spans) || describeErrors(actual) != describeErrors(expected) {
		t.Fatalf("%s: result %+v, expected %+v", context, actual, expected)
	}
}

type noteRow struct {
	ID     int
	Note   string
	Record []byte `mr:"record"`
}

var boundarySamples = []string{
	"title\r\n\r\nid,note,other\r\n1,\"a,\r\n\"\"b\"\"\r\n\",x\r\n,,\r\n2, \"c\" ,5\" disk\r\nx,bad,\r\n3,\"\n4,d,e\n\",\r\n5,few\r\n6,\"x\"y,z\n7,last,\"\"",
	"id;note\n1;a\n\n2;\"never\nclosed\n3;b\n",
	"{\"id\":1,\"note\":\"a\\\\\"}\r\n\n  {\"x\":[{\"id\":9}],\"id\":2} \n{\"id\":3,\"x\":\"open\n{\"id\":\n4}\n{\"id\":\"5\"}\n{\"note\":\"é\\n\",\"id\":6}",
	"[\n {\"id\": 1, \"x\": [{\"id\": 8}, {\"id\": 9}]},\n null ,{\"note\":\"},{\\\"id\\\":7}]\"},{\"id\":\"x\"},\n {\n  \"id\": 3\n }\n]\n",
	`[{"id":1},{"id":2},`, `[{"id":1},{"id":2}`, `[{"id":1}] [{"id":2}]`, `[ ]`,
}

func TestResultIsIndependentOfBlockSize(t *testing.T) {
	s := compileSchema[noteRow](t)
	for _, text := range boundarySamples {
		expected := decodeText[noteRow](t, text)
		for blockSize := 1; blockSize <= len(text); blockSize++ {
			checkSameResult(t, fmt.Sprintf("%q in blocks of %d", text, blockSize), decodeInBlocks[noteRow](s, text, AutoFormat, blockSize), expected)
		}
		for i, row := range expected.rows {
			if record := text[expected.spans[i].Start:expected.spans[i].End]; string(row.Record) != record {
				t.Errorf("Record is %q, expected %q", row.Record, record)
			}
		}
	}
}

func TestResultIsIndependentOfSplitSize(t *testing.T) {
	s := compileSchema[noteRow](t)
	decoder := NewDecoder(s)
	for _, text := range boundarySamples {
		layout, _ := Detect([]byte(text), true, AutoFormat, s)
		for splitSize := 1; splitSize <= len(text); splitSize++ {
			result := decodeResult[noteRow]{endOffset: layout.DataOffset}
			for start := 0; start < len(text) && result.fatalError == nil; start += splitSize {
				limit := start + splitSize
				if limit >= len(text) {
					limit = NoLimit
				}
				result.decodeRange(decoder, layout, text, result.endOffset, limit, 7)
			}
			checkSameResult(t, fmt.Sprintf("%q in splits of %d", text, splitSize), result, decodeText[noteRow](t, text))
		}
	}
}

func TestFindLastRecordEndMatchesDecoder(t *testing.T) {
	s := compileSchema[noteRow](t)
	for _, text := range boundarySamples[:4] {
		layout, _ := Detect([]byte(text), true, AutoFormat, s)
		expected := decodeText[noteRow](t, text)
		for end := layout.DataOffset; end <= len(text); end++ {
			boundary := layout.DataOffset + FindLastRecordEnd([]byte(text[layout.DataOffset:end]), layout)
			var result decodeResult[noteRow]
			result.decodeRange(NewDecoder(s), layout, text[:boundary]+"?", layout.DataOffset, boundary, 1)
			if result.endOffset != boundary || end == len(text) && boundary == layout.DataOffset {
				t.Fatalf("%q: boundary %d, but the decoder stopped at %d", text[:end], boundary, result.endOffset)
			}
			result.decodeRange(NewDecoder(s), layout, text, boundary, NoLimit, len(text))
			checkSameResult(t, fmt.Sprintf("%q divided at %d", text, boundary), result, expected)
		}
	}
}

func TestGuessRecordStartFindsBoundaries(t *testing.T) {
	inputs := append(slices.Clone(benchmarkInputs),
		benchmarkInput{"CSVInsideCell", "text,id\n", reflect.TypeFor[textRow](), func(r *rand.Rand) string {
			return `"` + strings.Repeat("a,1\n", r.IntN(40)) + `b",2`
		}},
		benchmarkInput{"CSVBareQuotes", "text,id\n", reflect.TypeFor[textRow](), func(r *rand.Rand) string {
			return []string{`5",1`, "a,2", `"b,c",3`}[r.IntN(3)]
		}},
		benchmarkInput{"JSONNestedArrays", "[", reflect.TypeFor[textRow](), func(r *rand.Rand) string {
			return `{"text":"},{\"a\":1},{","items":[` + strings.Repeat(`{"text":"x"},`, r.IntN(20)) + "{}]},"
		}})
	random := rand.New(rand.NewPCG(3, 4))
	for _, input := range inputs {
		_, layout, data := input.generate(t, 64<<10)
		wrongCount := 0
		for range 200 {
			start := random.IntN(len(data) / 2)
			guess := start + GuessRecordStart(data[start:start+16<<10], layout)
			if guess <= start || FindLastRecordEnd(data[:guess], layout) != guess || FindLastRecordEnd(data[:guess-1], layout) > start {
				wrongCount++
			}
		}
		if wrongCount > 0 {
			t.Errorf("%s: %d of 200 guesses are wrong", input.name, wrongCount)
		}
	}
}

func TestRecordSizeLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("decodes records of 64 MiB")
	}
	s := compileSchema[struct{ ID int }](t)
	filler := bytes.Repeat([]byte("x"), MaxRecordSize)
	for _, test := range []struct {
		header, prefix, suffix string
		excess                 int
		expected               error
	}{
		{"id,x\n", "1,", "", 0, nil},
		{"id,x\n", "1,", "", 1, ErrRecordTooLong},
		{"id,x\n", "1,\"\n", "", 1, ErrUnclosedQuote},
		{"{}\n", `{"x":"`, `"}`, 1, ErrRecordTooLong},
		{"[{},", `{"x":"`, `"}`, 1, ErrRecordTooLong},
	} {
		layout, _ := Detect([]byte(test.header), true, AutoFormat, s)
		data := slices.Concat([]byte(test.prefix), filler[len(test.prefix)+len(test.suffix)-test.excess:], []byte(test.suffix+"\n"))
		decoder := NewDecoder(s)
		decoder.SetLayout(layout)
		var batch Batch
		var err error
		for end := 0; end < len(data) && err == nil && batch.Spans == nil; {
			end = min(end+256<<10, len(data))
			decoder.SetBlock(data[:end], NoLimit, false)
			batch, err = decoder.DecodeBatch()
		}
		if !errors.Is(err, test.expected) || err == nil && len(batch.Spans) != 1 {
			t.Errorf("%q with %d excess bytes: %d rows and error %v, expected %v", test.prefix, test.excess, len(batch.Spans), err, test.expected)
		}
	}
}

func TestLongRecordIsDecodedWhenBlockEndsAtLimit(t *testing.T) {
	s := compileSchema[textRow](t)
	expected := []textRow{{strings.Repeat("long\n", 1<<19)}, {"short"}}
	text := "text\n\"" + expected[0].Text + "\"\nshort\n"
	layout, _ := Detect([]byte(text), true, AutoFormat, s)
	data := []byte(text[layout.DataOffset:])
	decoder := NewDecoder(s)
	decoder.SetLayout(layout)
	var rows []textRow
	for _, end := range []int{len(data) - 100, len(data)} {
		decoder.SetBlock(data[:end], len(data), false)
		if batch, _ := decoder.DecodeBatch(); batch.Rows != nil {
			rows = unsafe.Slice((*textRow)(batch.Rows), len(batch.Spans))
		}
	}
	if !slices.Equal(rows, expected) {
		t.Errorf("%d rows, expected the long and the short row", len(rows))
	}
}

func TestRetainedValuesSurviveCollection(t *testing.T) {
	type row struct {
		Name   *string
		Groups [][]string
		Record []byte `mr:"record"`
	}
	var text strings.Builder
	var expected []row
	for i := range 5000 {
		name := fmt.Sprint("name", i, strings.Repeat("x", i%50))
		record := fmt.Sprintf(`{"name":%q,"groups":[[%[1]q,"b"],[]]}`, name)
		text.WriteString(record + "\n")
		expected = append(expected, row{&name, [][]string{{name, "b"}, {}}, []byte(record)})
	}
	s := compileSchema[row](t)
	rows := decodeInBlocks[row](s, text.String(), AutoFormat, 4096).rows
	for _, r := range rows {
		_, _ = append(r.Groups[0], "appended"), append(r.Record, "appended"...)
	}
	runtime.GC()
	decodeInBlocks[row](s, strings.ToUpper(text.String()), AutoFormat, 4096)
	if !reflect.DeepEqual(rows, expected) {
		t.Error("retained rows changed")
	}
}

func TestCSVStringsSurviveConcurrentCollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	text := []byte("text\n")
	for i := range 300000 {
		text = fmt.Appendf(text, "value%d\n", i)
	}
	rows := decodeInBlocks[textRow](compileSchema[textRow](t), string(text), AutoFormat, 64<<10).rows
	for i := range 300000 {
		if expected := fmt.Sprint("value", i); rows[i].Text != expected {
			t.Fatalf("row %d is %q, expected %q", i, rows[i].Text, expected)
		}
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	for _, input := range benchmarkInputs {
		s, layout, data := input.generate(t, 1<<20)
		decoder, rowCount := NewDecoder(s), 0
		allocationCount := testing.AllocsPerRun(1, func() { rowCount = countRows(t, decoder, layout, data) })
		if rowCount == 0 || int(allocationCount) > rowCount/4 {
			t.Errorf("%s: %v allocations for %d rows", input.name, allocationCount, rowCount)
		}
	}
}
