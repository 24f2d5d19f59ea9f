package mr

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"mapreduce/mr/internal/program"
	"mapreduce/mr/mrtest"
)

// A randomApp is an app, and what its results allow a test to tell.
type randomApp struct {
	*App
	// separator ends the key of each result line. If it is empty, lines cannot be
	// told apart, and the results must be in order as a whole.
	separator string
}

// emitFields emits each field of a line, which may be empty, with a value that
// tells where it came from. Some keys gain bytes that no line can hold.
func emitFields(t *Task, line []byte) error {
	t.Count("bytes\xff", int64(len(line)))
	for field := range bytes.SplitSeq(line, []byte(" ")) {
		t.Emit(bytes.ReplaceAll(field, []byte("n"), []byte("\n")), line[:min(len(line), len(field)%7)])
	}
	return nil
}

func countFields(t *Task, line []byte) error {
	t.Count(t.File(), 1)
	for field := range bytes.SplitSeq(line, []byte(" ")) {
		t.EmitInt(field, int64(len(line))-9)
	}
	return nil
}

// digestValues prints a key in hex, which keeps its order, with a checksum that
// depends on the order of the values.
func digestValues(t *Task, key []byte, values iter.Seq[[]byte]) error {
	var sum uint32
	for value := range values {
		t.Count("values", 1)
		sum = crc32.Update(sum+1, crc32.IEEETable, value)
	}
	t.EmitInt(fmt.Appendf(nil, "%x", key), int64(sum))
	return nil
}

func emitFirstValue(t *Task, key []byte, values iter.Seq[[]byte]) error {
	for value := range values {
		t.Emit(fmt.Appendf(nil, "%x", key), fmt.Appendf(nil, "%q", value))
		break
	}
	return nil
}

func generateRecordApp(d *randomSource) randomApp {
	a := &App{Map: emitFields}
	switch d.drawInt(5) {
	case 0:
		a.Map, a.Combine = countFields, func(a, b int64) int64 { return a + b }
	case 1:
		a.Map, a.Combine = countFields, func(_, b int64) int64 { return b } // not commutative
	case 2:
		a.CombineBytes = func(acc, value []byte) ([]byte, error) { return append(acc, value...), nil }
	case 3:
		a.SortValues = true
	}
	switch each := a.Map; d.drawInt(5) {
	case 0:
		a.Word = func(r rune) bool { return unicode.IsLetter(r) || r == 0 }
	case 1:
		a.Match = func(*Task) (*regexp.Regexp, error) { return regexp.Compile(`^$|a.*é|b$`) }
	case 2:
		a.Blocks = true
		a.Map = func(t *Task, block []byte) error {
			for line := range bytes.Lines(block) {
				each(t, line[:len(line)-1])
			}
			return nil
		}
	}
	a.Reduce = pickOne(d, digestValues, digestValues, emitFirstValue, nil)
	if a.Reduce == nil {
		a.TotalOrder = program.GetTraits(a).HasReduce
		return randomApp{a, ""}
	}
	switch d.drawInt(3) {
	case 0:
		a.TotalOrder = true
	case 1:
		a.Partition = func(key []byte, n int) int { return len(key) % n }
	}
	return randomApp{a, " "}
}

func generateClassicApp(*randomSource) randomApp {
	return randomApp{&App{
		ClassicMap: func(name, text string) (pairs []KeyValue) {
			for i, field := range strings.Split(text, " ") {
				pairs = append(pairs, KeyValue{Key: fmt.Sprintf("%x", field), Value: fmt.Sprint(filepath.Base(name), "\xff\n", i/3)})
			}
			return pairs
		},
		ClassicReduce: func(_ string, values []string) string {
			defer clear(values) // as it may
			return fmt.Sprint(crc32.ChecksumIEEE([]byte(strings.Join(values, ","))))
		},
	}, " "}
}

// generateCommandsApp keep from awk the bytes that some awks cannot take.
func generateCommandsApp(d *randomSource) randomApp {
	const sum = `LC_ALL=C awk -F'\t' 'NR > 1 && $1 "" != key { print key "\t" n; n = 0 } { key = $1 ""; n += $2 } END { print key "\t" n }'`
	a := &App{Mapper: `LC_ALL=C tr ' \t\r\000' '\n___' | LC_ALL=C awk '{ print $0 "\t" length($0) } /^ab$/ { print "reporter:counter:a,b,1" | "cat >&2" }'`}
	switch d.drawInt(4) {
	case 0:
		a.Mapper, a.Reducer, a.SortValues = "cat", pickOne(d, "cat", ""), pickOne(d, false, true)
	case 1:
		a.Reducer = sum
	case 2:
		a.Combiner, a.Reducer = sum, sum
	}
	return randomApp{a, "\t"}
}

// generateText has about size bytes, with keys that repeat and keys that do not.
func generateText(d *randomSource, size int) string {
	fragments := []string{
		"a", "b", "ab", "n", "é", "語", "\xff", "\xfe", "\xc3", "\x00", "\t", "\"", "\\", "\u2028", "\ufeff", "\r", "a long common prefix",
		" ", " ", " ", " ", " ", " ", "\n", "\n", "\r\n",
	}
	var text strings.Builder
	if size > 0 {
		text.WriteString(pickOne(d, "\n", "a\r\n", "b a\n")) // neither a magic number nor a lone CR
	}
	for text.Len() < size {
		switch n := d.drawInt(5000); {
		case n == 0:
			text.WriteString(strings.Repeat("x", d.drawInt(100_000))) // beyond the least budget
		case n < 500:
			fmt.Fprint(&text, d.drawInt(1e6))
		default:
			text.WriteString(pickOne(d, fragments...))
		}
	}
	return text.String()
}

// writeRandomInputs returns the files as an app must see them.
func writeRandomInputs(t *testing.T, d *randomSource, dir string) (inputs []mrtest.Input, total int) {
	for i := range 1 + d.drawInt(4) {
		in := mrtest.Input{Name: filepath.Join(dir, fmt.Sprint("in", i)), Text: generateText(d, d.drawInt(pickOne(d, 1, 40, 2000, 60_000)))}
		content := []byte(pickOne(d, "", "", "\ufeff") + in.Text)
		if d.drawBool(0.4) { // a large one is a sequential source, with a chunk for each Split bytes
			var compressed bytes.Buffer
			w := gzip.NewWriter(&compressed)
			w.Write(content)
			requireNoError(t, w.Close())
			content = compressed.Bytes()
		}
		requireNoError(t, os.WriteFile(in.Name, content, 0o666))
		inputs, total = append(inputs, in), total+max(len(in.Text), 4096)
	}
	return inputs, total
}

// compareWithOracle runs one random app on random input, in several configurations.
func compareWithOracle(t *testing.T, seed uint64, newApp func(*randomSource) randomApp, maxSplits int) {
	d := newRandomSource(seed, "property")
	a, dir := newApp(d), t.TempDir()
	inputs, size := writeRandomInputs(t, d, dir)
	mapOnly := !program.GetTraits(a.App).HasReduce || a.Combiner == "" && d.drawBool(0.15)
	expected, err := mrtest.Run(t.Context(), a.App, mrtest.Job{Inputs: inputs, MapOnly: mapOnly})
	requireNoError(t, err)

	var first map[string]string
	partitionCount := pickOne(d, 2, 3, 11)
	for _, reduces := range []int{partitionCount, partitionCount, 1} {
		f := &fixture{t: t, Job: Job{
			Inputs: []string{dir}, Out: t.TempDir(), MapOnly: mapOnly, Reduces: reduces, Workers: 1 + d.drawInt(4),
			Memory: pickOne[int64](d, 1, 100<<10, 1<<20, 0), Split: pickOne(d, 0, int64(size/maxSplits+d.drawInt(size>>d.drawInt(6)))),
		}}
		t.Logf("%d partitions, %d workers, memory %d, split %d", f.Reduces, f.Workers, f.Memory, f.Split)
		summary, err := Run(t.Context(), a.App, f.Job)
		requireNoError(t, err)
		if !maps.Equal(summary.Counters, expected.Counters) {
			t.Fatalf("got the counters %v, expected %v", summary.Counters, expected.Counters)
		}
		if mapOnly || a.TotalOrder || reduces == 1 {
			expectText(t, f.readOutput(), expected.Output)
			continue
		}
		files := f.readPublishedFiles()
		delete(files, "_SUCCESS")
		expectPartitions(t, files, expected.Output, a.separator)
		if first != nil && !maps.Equal(files, first) {
			t.Fatal("the result files differ from those of the first configuration")
		}
		first = files
	}
}

// expectPartitions checks that each key of expected is in one file, with its lines and
// the keys of that file in the same order as there.
func expectPartitions(t *testing.T, files map[string]string, expected, separator string) {
	t.Helper()
	key := func(line string) string {
		key, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), separator)
		return key
	}
	fileByKey, linesByFile := map[string]string{}, map[string][]string{}
	for name, content := range files {
		for line := range strings.Lines(content) {
			fileByKey[key(line)] = name
		}
	}
	for line := range strings.Lines(expected) {
		name, ok := fileByKey[key(line)]
		if !ok {
			t.Fatalf("the results lack %.200q", line)
		}
		linesByFile[name] = append(linesByFile[name], line)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		expectText(t, files[name], strings.Join(linesByFile[name], ""))
	}
}

// expectText shows only where two long texts differ.
func expectText(t testing.TB, actual, expected string) {
	t.Helper()
	if actual == expected {
		return
	}
	i := 0
	for i < min(len(actual), len(expected)) && actual[i] == expected[i] {
		i++
	}
	i = max(i-40, 0)
	t.Fatalf("from byte %d: got %.120q, expected %.120q", i, actual[i:], expected[i:])
}

func TestRandomRecordJobs(t *testing.T) {
	forEachSeed(t, 200, func(t *testing.T, seed uint64) { compareWithOracle(t, seed, generateRecordApp, 100) })
}

func TestRandomClassicJobs(t *testing.T) {
	forEachSeed(t, 30, func(t *testing.T, seed uint64) { compareWithOracle(t, seed, generateClassicApp, 100) })
}

func TestRandomCommandJobs(t *testing.T) {
	forEachSeed(t, 30, func(t *testing.T, seed uint64) { compareWithOracle(t, seed, generateCommandsApp, 10) })
}
