package input

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/storage"
)

func generateText(random *rand.Rand, parts int, from ...string) string {
	var b strings.Builder
	for range parts {
		b.WriteString(from[random.IntN(len(from))])
	}
	return b.String()
}

func generateNumberedLines(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "%07d\n", i)
	}
	return b.String()
}

func discardBlock([]byte, int64) error { return nil }

func TestEachLineOnceAtEverySplitSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		parts := []string{"\n", "\r\n", "\r", "a", "bcd", "\x00", "\xff"}
		text := generateText(random, random.IntN(8), parts...) + "\n" + generateText(random, random.IntN(8), parts...)
		f := createInput(t, generateText(random, 1, "", codec.BOM)+text)
		for size := range f.Size + 1 {
			if actual, err := readSplits(f, size+1); actual != addFinalLF(text) || err != nil {
				t.Fatalf("%q in splits of %d returned %q, %v", text, size+1, actual, err)
			}
		}
	}
}

func TestLinesEndingInCRAloneAreRead(t *testing.T) {
	for _, text := range []string{"a\rb", "a\r\rb\r", strings.Repeat("x", 5000) + strings.Repeat("\rline", 100_000)} {
		expected := addFinalLF(strings.ReplaceAll(text, "\r", "\n"))
		for _, content := range []string{text, codec.BOM + text, compressGzip(text)} {
			f := createInput(t, content)
			if actual, err := readSplits(f, 1); actual != expected || err != nil {
				t.Errorf("ReadBlocks returned %.20q, %v", actual, err)
			}
			if actual, err := readStream(strings.NewReader(content)); actual != expected || err != nil {
				t.Errorf("ReadStream returned %.20q, %v", actual, err)
			}
			if actual, err := new(Reader).ReadAll(f); actual != text || err != nil {
				t.Errorf("ReadAll returned %.20q, %v", actual, err)
			}
		}
	}
	for content, cause := range map[string]error{
		strings.Repeat("a\r", format.LineEndWindow) + "\n": format.ErrMixedLineEnds,
		strings.Repeat("a", format.LineEndWindow) + "\rb":  format.ErrCRLineEnds,
	} {
		f := createInput(t, content)
		_, err := readSplits(f, f.Size)
		expectInputError(t, err, f.Name, cause)
	}
}

func TestLineEndsAroundBufferEdges(t *testing.T) {
	for _, edge := range []int{format.ProbeSize, format.BlockSize, len(format.NewBuffer()), 2 * format.BlockSize} {
		for n := edge - 3; n <= edge+2; n++ {
			for _, rest := range []string{"", "\n", "\r\nb", "\n\r\n"} {
				text := strings.Repeat("a", n) + rest
				f := createInput(t, text)
				for _, size := range []int{edge, 3 * edge} {
					if actual, err := readSplits(f, int64(size)); actual != addFinalLF(text) || err != nil {
						t.Fatalf("%d bytes and %q in splits of %d returned %d bytes, %v", n, rest, size, len(actual), err)
					}
				}
			}
		}
	}
}

func TestOffsets(t *testing.T) {
	text := generateNumberedLines(100_000)
	for _, c := range []struct{ content, counted string }{{codec.BOM + text, codec.BOM + text}, {compressGzip(codec.BOM + text), text}} {
		for _, split := range PlanSplits([]File{createInput(t, c.content)}, SplitPolicy{TargetWeight: 300_001, CanSplitFiles: true}) {
			requireNoError(t, new(Reader).ReadBlocks(split[0], func(block []byte, offset int64) error {
				if !strings.HasPrefix(c.counted[offset:], string(block)) || len(block) > format.BlockSize+8 {
					t.Errorf("%v: wrong block of %d bytes at %d", split, len(block), offset)
				}
				return nil
			}))
		}
	}
}

func TestLongLineIsIntactAndReadInLinearTime(t *testing.T) {
	text := "first\n" + strings.Repeat("x", 10<<20) + "\nlast\n"
	r := Reader{Tracker: new(progress.Tracker)}
	var actual []byte
	for _, split := range PlanSplits([]File{createInput(t, text)}, SplitPolicy{TargetWeight: 20_000, CanSplitFiles: true}) {
		requireNoError(t, r.ReadBlocks(split[0], func(block []byte, _ int64) error {
			actual = append(actual, block...)
			return nil
		}))
	}
	if string(actual) != text {
		t.Errorf("got %d bytes, expected %d", len(actual), len(text))
	}
	if read := r.Tracker.GetBytesRead(); read < int64(len(text)) || read > 3*int64(len(text)) {
		t.Errorf("read %d bytes of a file of %d", read, len(text))
	}
}

func TestLineLimit(t *testing.T) {
	for length, ok := range map[int64]bool{format.MaxLineSize: true, format.MaxLineSize + 1: false, 16 * format.MaxLineSize: false} {
		f := createInput(t, "first\n")
		requireNoError(t, os.Truncate(f.Path, f.Size+length)) // a hole, which takes no space
		appendToFile(t, f, "\n")
		requireNoError(t, f.inspectContent(t.Context(), storage.Local{}))
		r := Reader{Tracker: new(progress.Tracker)}
		if err := r.ReadBlocks(FileRange{File: f, Start: 0, End: 100}, discardBlock); ok {
			requireNoError(t, err)
		} else if cause := requireCause[*format.LineTooLongError](t, err, f.Name); cause.Offset != 6 {
			t.Errorf("the long line is at offset %d, expected 6", cause.Offset)
		}
		if read := r.Tracker.GetBytesRead(); read > format.MaxLineSize+2*format.BlockSize {
			t.Errorf("read %d bytes of a line of %d", read, length)
		}
	}
}

func TestCallbackErrorsAreReturnedUnchanged(t *testing.T) {
	for _, expected := range []error{errors.New("stop"), io.EOF} {
		for _, content := range []string{"a\n", compressGzip("a\n")} {
			var r Reader
			p := newWholeRange(createInput(t, content))
			stop := func([]byte) error { return expected }
			for i, err := range []error{
				r.ReadBlocks(p, func([]byte, int64) error { return expected }),
				r.SampleBlocks(p, 1, 1, stop),
				forEachStreamBlock(strings.NewReader(content), "-", stop),
			} {
				if err != expected {
					t.Errorf("call %d returned %v, expected %v", i, err, expected)
				}
			}
		}
	}
}

func TestAllocationsDoNotGrowWithThePlainFile(t *testing.T) {
	var r Reader
	count := func(f File) float64 {
		return testing.AllocsPerRun(5, func() {
			requireNoError(t, r.ReadBlocks(newWholeRange(f), discardBlock))
			_, err := r.ReadAll(f)
			requireNoError(t, err)
		})
	}
	// Forty blocks, and some slack for the runtime's own allocations.
	if small, large := count(createInput(t, "a\n")), count(createInput(t, strings.Repeat("abc\n", 10*format.BlockSize))); large > small+3 {
		t.Errorf("%v allocations for a small file, %v for a large one", small, large)
	}
}

func collectSample(t *testing.T, p FileRange, n, size int) (blocks []string) {
	t.Helper()
	requireNoError(t, new(Reader).SampleBlocks(p, n, size, func(block []byte) error {
		blocks = append(blocks, string(block))
		return nil
	}))
	return blocks
}

func TestSample(t *testing.T) {
	text := generateNumberedLines(1000)
	plain, encoded := createInput(t, text), createInput(t, compressGzip(text))
	for _, c := range []struct {
		fileRange FileRange
		n, size   int
		expected  []string
	}{
		{newWholeRange(plain), 4, 1, []string{"0000000\n", "0000250\n", "0000500\n", "0000750\n"}},
		{FileRange{File: plain, Start: 3, End: 803}, 2, 16, []string{"0000001\n0000002\n", "0000051\n0000052\n"}},
		{newWholeRange(encoded), 2, 100, []string{text[:104], text[4000:4104]}},
		{newWholeRange(createInput(t, codec.BOM+"one long line")), 9, 1, []string{"one long line\n"}},
		{newWholeRange(createInput(t, "")), 3, 10, nil},
		{newWholeRange(createInput(t, compressGzip(""))), 3, 10, nil},
	} {
		if actual := collectSample(t, c.fileRange, c.n, c.size); !slices.Equal(actual, c.expected) {
			t.Errorf("%d blocks of %d: got %q, expected %q", c.n, c.size, actual, c.expected)
		}
	}
	for _, f := range []File{plain, encoded} {
		if actual := strings.Join(collectSample(t, newWholeRange(f), 7, 1200), ""); actual != text {
			t.Errorf("a sample larger than the file has %d of %d bytes", len(actual), len(text))
		}
	}
}

func TestSampleReadsOnlyAPrefixOfAnEncodedFile(t *testing.T) {
	f := createInput(t, strings.Repeat(compressGzip(generateNumberedLines(10_000)), 100))
	r := Reader{Tracker: new(progress.Tracker)}
	requireNoError(t, r.SampleBlocks(newWholeRange(f), 10, 100, func([]byte) error { return nil }))
	if read := r.Tracker.GetBytesRead(); read > f.Size/10 {
		t.Errorf("read %d of %d bytes", read, f.Size)
	}
}

func TestEqualHashesMeanEqualText(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var r Reader
	seen := map[string]string{}
	const files = 300
	for range files {
		f := createInput(t, generateText(random, 1, "", codec.BOM)+generateText(random, 4, "a", "b", "\n"))
		appendToFile(t, f, generateText(random, 1, "", "", "c", "c\n"))
		p := FileRange{File: f, Start: random.Int64N(3), End: f.Size - random.Int64N(2)}
		h, text := sha256.New(), ""
		requireNoError(t, r.HashRange(p, h))
		requireNoError(t, r.ReadBlocks(p, func(block []byte, offset int64) error {
			text += fmt.Sprint(offset, string(block))
			return nil
		}))
		sum := string(h.Sum(nil))
		if earlier, ok := seen[sum]; ok && earlier != text {
			t.Fatalf("%q and %q have one hash", earlier, text)
		}
		seen[sum] = text
	}
	if len(seen) == files {
		t.Error("no two files have equal hashes, though many have equal text")
	}
}

// BenchmarkBlocks compares Blocks with its floor: bare reads of the same file.
func BenchmarkBlocks(b *testing.B) {
	f := createInput(b, strings.Repeat("a line of about the length that lines of source code have\n", 1<<20))
	b.Run("lines", func(b *testing.B) {
		b.SetBytes(f.Size)
		var r Reader
		for b.Loop() {
			requireNoError(b, r.ReadBlocks(newWholeRange(f), discardBlock))
		}
	})
	b.Run("bare", func(b *testing.B) {
		b.SetBytes(f.Size)
		file, err := os.Open(f.Path)
		requireNoError(b, err)
		defer file.Close()
		buf := make([]byte, format.BlockSize)
		for b.Loop() {
			for at := int64(0); at < f.Size; at += format.BlockSize {
				file.ReadAt(buf, at)
			}
		}
	})
}
