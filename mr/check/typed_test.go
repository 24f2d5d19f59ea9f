package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/app"
	"mapreduce/mr/internal/rows/scalar"
)

type saleRow struct {
	Shop  string
	Price float64
}

// newSalesJob returns a job on a CSV file with a title and quoted line breaks, which ends
// with csvSuffix, and on a JSON array.
func newSalesJob(t *testing.T, csvRowCount int, csvSuffix string) mr.Job {
	directory, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	csvText, jsonText := []byte("Sales\nprice;note;shop\n"), []byte("[")
	for range csvRowCount {
		csvText = fmt.Appendf(csvText, "%.2f;\"%s\n1;;x\";s%d\n", random.Float64()*100, strings.Repeat("x", 1000), random.IntN(3))
	}
	for range 20 {
		jsonText = fmt.Appendf(jsonText, "{\"shop\": \"s%d\",\n\"price\": %.2f},", random.IntN(3), random.Float64()*100)
	}
	for name, text := range map[string][]byte{"a.csv": append(csvText, csvSuffix...), "b.json": append(bytes.TrimSuffix(jsonText, []byte(",")), ']')} {
		if err := os.WriteFile(filepath.Join(directory, name), text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return mr.Job{Inputs: []string{directory}}
}

type priceFuncs[Value any] = app.Funcs[*saleRow, string, Value, Value]

func emitPrice[Value float32 | float64](row *saleRow, emit func(string, Value)) error {
	emit(row.Shop, Value(row.Price))
	return nil
}

func addFloats[Value float32 | float64](a, b Value) Value { return a + b }

func TestTypedAndWholeFileFindings(t *testing.T) {
	var previousShop, previousFile string
	emitSize := func(t *mr.Task, file io.Reader) error {
		size, err := io.Copy(io.Discard, file)
		t.EmitInt(nil, size)
		return err
	}
	for name, test := range map[string]struct {
		app      mr.App
		expected []Kind
	}{
		"float64 sum": {mr.App{Typed: priceFuncs[float64]{Map: emitPrice[float64], Combine: addFloats[float64]}}, nil},
		"float32 sum": {mr.App{Typed: priceFuncs[float32]{Map: emitPrice[float32], Combine: addFloats[float32]}}, nil},
		"appending Combine": {mr.App{Typed: priceFuncs[[]float64]{
			Map:     func(row *saleRow, emit func(string, []float64)) error { emit("", []float64{row.Price}); return nil },
			Combine: func(a, b []float64) []float64 { return append(a, b...) },
			Reduce: func(_ string, values iter.Seq[[]float64], emit func([]float64)) error {
				emit(slices.Collect(values)[0])
				return nil
			},
		}}, nil},
		"mean of means": {mr.App{Typed: priceFuncs[float64]{Map: emitPrice[float64], Combine: func(a, b float64) float64 { return (a + b) / 2 }}}, []Kind{BadCombiner}},
		"count of the one fold": {mr.App{Typed: priceFuncs[float64]{Map: emitPrice[float64], Combine: addFloats[float64],
			ReduceWithTask: func(_ *mr.Task, _ string, values iter.Seq[float64], emit func(float64)) error {
				emit(float64(len(slices.Collect(values))))
				return nil
			}}}, []Kind{BadCombiner}},
		"random results": {mr.App{Typed: app.MapOnly[*saleRow, int]{Map: func(_ *saleRow, emit func(int)) error { emit(rand.Int()); return nil }}}, []Kind{Nondeterministic}},
		"previous row": {mr.App{Typed: app.MapOnly[*saleRow, string]{Map: func(row *saleRow, emit func(string)) error {
			emit(previousShop)
			previousShop = row.Shop
			return nil
		}}}, []Kind{SplitDependent}},

		"file sizes":         {mr.App{MapFile: emitSize, Combine: addIntegers}, nil},
		"raw mapper":         {mr.App{Mapper: "wc -c", Format: "raw"}, nil},
		"count of file sums": {mr.App{MapFile: emitSize, Combine: addIntegers, Reduce: newAggregatingReduce(func(_, n int64) int64 { return n })}, []Kind{BadCombiner}},
		"previous file": {mr.App{MapFile: func(t *mr.Task, _ io.Reader) error {
			t.Emit([]byte(previousFile), nil)
			previousFile = t.File()
			return nil
		}}, []Kind{SplitDependent}},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := Run(t.Context(), &test.app, newSalesJob(t, 40, ""))
			var actual []Kind
			for _, f := range report.Findings {
				t.Log(f.Text)
				actual = append(actual, f.Kind)
			}
			if err != nil || !slices.Equal(actual, test.expected) || report.Files != 2 {
				t.Errorf("got the kinds %v in %d files and the error %v, expected %v in 2", actual, report.Files, err, test.expected)
			}
		})
	}
}

func TestSampleOfRowsHasWholeRecords(t *testing.T) {
	a := &mr.App{Typed: app.MapOnly[*saleRow, string]{Map: func(row *saleRow, _ func(string)) error {
		if row.Shop == "x" {
			return errors.New("a line of a quoted cell was read as a record")
		}
		return nil
	}}}
	if report, err := Run(t.Context(), a, newSalesJob(t, 3000, "")); err != nil || report.Lines < 100 {
		t.Errorf("a file larger than the sample: got %+v, %v", report, err)
	}
	job := newSalesJob(t, 5, "free;;s1\n")
	if _, err := Run(t.Context(), a, job); !errors.Is(err, scalar.ErrNotNumber) {
		t.Errorf("got %v, expected %v", err, scalar.ErrNotNumber)
	}
	job.SkipBad = 1
	if report, err := Run(t.Context(), a, job); err != nil || report.Lines != 25 {
		t.Errorf("with SkipBad: got %+v, %v; expected 25 records", report, err)
	}
}
