package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"mapreduce/mr/internal/resultformat"
)

type testResult struct {
	Name  string
	Count int
	Mean  *float64
	Note  string
}

var testShape = Shape{Parts: []resultformat.Part{{Name: "result", Type: reflect.TypeFor[testResult]()}}}

func writeTask(t *testing.T, options Options, results []testResult) (content []byte, headerSize int) {
	var file bytes.Buffer
	headerSize, err := options.WriteTaskResults(t.Context(), &file, nil, testShape, func(p *Printer) error {
		for _, result := range results {
			p.EmitParts(unsafe.Pointer(&result))
		}
		return p.Err()
	})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), headerSize
}

func TestTopEqualsPrefixOfSortedResults(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		options := Options{Format: resultformat.CSV, Top: 1 + random.IntN(20)}
		merger := NewTopMerger(options)
		var all []testResult
		for range 1 + random.IntN(4) {
			results := make([]testResult, random.IntN(60))
			for i := range results {
				if results[i].Name = fmt.Sprint(random.IntN(10)); random.IntN(4) > 0 {
					results[i].Mean = new(float64(random.IntN(24) - 12))
				}
			}
			content, _ := writeTask(t, options, results)
			if err := merger.AddCandidates(content); err != nil {
				t.Fatal(err)
			}
			all = append(all, results...)
		}
		getMean := func(r testResult) float64 { return *cmp.Or(r.Mean, new(-100.0)) }
		slices.SortFunc(all, func(a, b testResult) int {
			return cmp.Or(cmp.Compare(getMean(b), getMean(a)), cmp.Compare(a.Name, b.Name))
		})
		expected, _ := writeTask(t, Options{Format: resultformat.CSV}, all[:min(len(all), options.Top)])
		var actual bytes.Buffer
		if err := merger.WriteResults(t.Context(), &actual); err != nil || !bytes.Equal(actual.Bytes(), expected) {
			t.Fatalf("seed %d: got %q, %v; expected %q", seed, &actual, err, expected)
		}
	}
}

func TestResultsAreEmittedWithoutAllocation(t *testing.T) {
	key, result := []byte("key"), &testResult{Name: "name"}
	for _, options := range []Options{{}, {Format: resultformat.JSONL}, {Top: 1}} {
		pairPrinter, pairErr := newResultPrinter(nil, options, Shape{Style: RecordStyle})
		typedPrinter, typedErr := newResultPrinter(nil, options, testShape)
		if err := errors.Join(pairErr, typedErr); err != nil {
			t.Fatal(err)
		}
		allocationCount := testing.AllocsPerRun(1000, func() {
			pairPrinter.EmitInt(key, 1234)
			typedPrinter.EmitParts(unsafe.Pointer(result))
		})
		if allocationCount > 0 {
			t.Errorf("%+v: got %v allocations for each result", options, allocationCount)
		}
	}
}

func TestTopRequiresNumericColumn(t *testing.T) {
	shape := Shape{Parts: []resultformat.Part{{Name: "key", Type: reflect.TypeFor[string]()}}}
	if err := (Options{Top: 1}).CheckShape(shape); !errors.Is(err, resultformat.ErrNoNumber) {
		t.Errorf("got %v, expected ErrNoNumber", err)
	}
}

func TestCompressedRowsConcatenate(t *testing.T) {
	for _, compression := range []string{Gzip, Zstd} {
		t.Run(compression, func(t *testing.T) {
			if _, err := exec.LookPath(compression); err != nil {
				t.Skip(err)
			}
			options := Options{Format: resultformat.CSV, Compression: compression}
			file, _ := writeTask(t, options, nil)
			for _, name := range []string{"a", "b"} {
				content, headerSize := writeTask(t, options, []testResult{{Name: name, Note: "n"}})
				file = append(file, content[headerSize:]...)
			}
			decompressor := exec.Command(compression, "-dc")
			decompressor.Stdin = bytes.NewReader(file)
			const expected = "Name,Count,Mean,Note\na,0,,n\nb,0,,n\n"
			if actual, err := decompressor.Output(); err != nil || string(actual) != expected {
				t.Errorf("got %q, %v; expected %q", actual, err, expected)
			}

			failingWriter := WriterFunc(func([]byte) (int, error) { return 0, io.ErrShortWrite })
			_, err := WriteFile(t.Context(), failingWriter, compression, nil, func(w io.Writer) error {
				_, err := io.CopyN(w, rand.NewChaCha8([32]byte{}), 16<<20)
				return err
			})
			if !errors.Is(err, io.ErrShortWrite) {
				t.Errorf("got %v, expected the error of the destination", err)
			}
		})
	}
}

func FuzzAddCandidates(f *testing.F) {
	f.Add([]byte("\x00\x100123456789abcdef\x01k\x01v\x02r\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		merger := NewTopMerger(Options{Top: 2})
		var actual bytes.Buffer
		if merger.AddCandidates(content) == nil && merger.WriteResults(t.Context(), &actual) == nil && actual.Len() > len(content) {
			t.Errorf("got %d bytes of results from %d bytes of candidates", actual.Len(), len(content))
		}
	})
}
