package mr

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/mrtest"
)

// generateNumberedRows returns a file of format whose rows have the fields n, which counts from
// *rowNumber, and s.
func generateNumberedRows(random *rand.Rand, format string, rowNumber *int) string {
	lineEnd := []string{"\n", "\r\n"}[random.IntN(2)]
	var rows []string
	for range 1 + random.IntN(400) {
		*rowNumber++
		row := fmt.Sprintf(`{"n":%d,"s":"é%s"}`, *rowNumber, strings.Repeat("x", random.IntN(40)))
		if format == "csv" {
			row = fmt.Sprintf("%d,%s", *rowNumber, []string{"é", `"a` + lineEnd + `b"`}[random.IntN(2)])
		}
		rows = append(rows, []string{"", "", "  ", lineEnd}[random.IntN(4)]+row)
	}
	switch format {
	case "csv":
		rows = slices.Insert(rows, 0, "n,s")
	case "array":
		return "[" + strings.Join(rows, ",") + "]"
	}
	return strings.Join(rows, lineEnd) + []string{"", lineEnd}[random.IntN(2)]
}

// writeEncodedInputs writes a file of numbered rows in each encoding. It returns their paths.
func writeEncodedInputs(t *testing.T, random *rand.Rand, format string) (paths []string) {
	directory, rowNumber := t.TempDir(), 0
	generateText := func() string { return generateNumberedRows(random, format, &rowNumber) }
	for _, name := range []string{"plain", "bom", "utf16", "text.gz", "members.tar"} {
		var content bytes.Buffer
		paths = append(paths, filepath.Join(directory, name))
		switch name {
		case "plain":
			content.WriteString(generateText())
		case "bom":
			content.WriteString("\ufeff" + generateText())
		case "utf16":
			for _, unit := range utf16.Encode([]rune("\ufeff" + generateText())) {
				content.Write([]byte{byte(unit), byte(unit >> 8)})
			}
		case "text.gz":
			writeGzip(t, paths[len(paths)-1], "\ufeff"+generateText())
			continue
		default:
			archive := tar.NewWriter(&content)
			for index, text := range []string{generateText(), "", "\ufeff" + generateText(), generateText()} {
				requireNoError(t, archive.WriteHeader(&tar.Header{Name: fmt.Sprint("member", index), Size: int64(len(text))}))
				_, err := io.WriteString(archive, text)
				requireNoError(t, err)
			}
			requireNoError(t, archive.Close())
		}
		requireNoError(t, os.WriteFile(paths[len(paths)-1], content.Bytes(), 0o666))
	}
	return paths
}

type numberedRow struct {
	N int
	S string
}

// newRecordIDApps returns map-only apps that print each record ID first, by the kind of their records.
func newRecordIDApps() map[string]*App {
	printID := func(t *Task, record []byte) error {
		t.Emit(strconv.AppendInt(nil, t.GetRecordID(), 10), record)
		return nil
	}
	return map[string]*App{
		"lines":   {Map: printID},
		"words":   {Map: printID, Word: unicode.IsDigit},
		"matches": {Map: printID, Match: func(*Task) (*regexp.Regexp, error) { return regexp.Compile("7") }},
		"files":   {MapFile: func(t *Task, _ io.Reader) error { return printID(t, nil) }},
		"rows": {Typed: app.MapOnly[*numberedRow, string]{MapWithTask: func(t *Task, row *numberedRow, emit func(string)) error {
			emit(fmt.Sprint(t.GetRecordID(), " ", row.N))
			return nil
		}}},
	}
}

// parseRecordIDs returns the rest of each line of output by its ID, and checks that the IDs ascend.
func parseRecordIDs(t *testing.T, output string) map[int64]string {
	records, previousID := map[int64]string{}, int64(-1)
	for line := range strings.Lines(output) {
		text, record, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil || id <= previousID {
			t.Fatalf("the line %q follows the ID %d", line, previousID)
		}
		records[id], previousID = record, id
	}
	return records
}

func TestRecordIDsMatchOracle(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		random, format := rand.New(rand.NewPCG(seed, 0)), []string{"jsonl", "csv", "array"}[seed%3]
		paths, recordsByKind := writeEncodedInputs(t, random, format), map[string]map[int64]string{}
		for kind, a := range newRecordIDApps() {
			inputs, err := mrtest.ReadInputsWithOptions(t.Context(), paths, mrtest.ReadOptions{App: a})
			requireNoError(t, err)
			expected, err := mrtest.Run(t.Context(), a, mrtest.Job{Inputs: inputs})
			requireNoError(t, err)
			recordsByKind[kind] = parseRecordIDs(t, expected.Output)

			// Workers decode the files, or the coordinator decodes one stream, or all files.
			for _, job := range []Job{{Inputs: paths}, {Inputs: append(slices.Clone(paths[:4]), "-")}, {Inputs: paths, Limit: 1 << 30}} {
				archive, err := os.ReadFile(paths[4])
				requireNoError(t, err)
				var actual strings.Builder
				job.Stdin, job.Out, job.Stdout = bytes.NewReader(archive), "-", &actual
				job.Workers, job.Split = 2, int64(1000+random.IntN(8000))
				_, err = runLocal(t.Context(), a, job, disk.Disk{})
				if err != nil || actual.String() != expected.Output {
					t.Fatalf("seed %d, %s of %s in %v with limit %d: the IDs differ from those of mrtest; error %v", seed, kind, format, job.Inputs, job.Limit, err)
				}
			}
		}
		for id, number := range recordsByKind["rows"] {
			if line := recordsByKind["lines"][id]; format != "array" && !strings.Contains(line, number+",") {
				t.Fatalf("seed %d: row %s has the ID of the line %q", seed, number, line)
			}
		}
	}
}

func TestRecordIDsBalanceTotalOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	for _, path := range f.Inputs {
		requireNoError(t, os.WriteFile(path, []byte(generateLines("x", 3000)), 0o666))
	}
	f.Reduces, f.Split = 4, 0
	a := &App{TotalOrder: true, Typed: app.Funcs[string, int64, string, string]{MapWithTask: func(t *Task, line string, emit func(int64, string)) error {
		emit(t.GetRecordID(), line)
		return nil
	}}}
	summary, err := runLocal(t.Context(), a, f.Job, disk.Disk{})
	f.checkResults(a, summary, err)
	for _, file := range summary.Files {
		if lineCount := strings.Count(f.readPublishedFiles()[file.Name], "\n"); lineCount < 750 {
			t.Errorf("%s has %d lines, expected about 1500", file.Name, lineCount)
		}
	}
}

func TestCacheEntryDependsOnRecordIDs(t *testing.T) {
	t.Parallel()
	f, a := newCachedFixture(t, 2), newRecordIDApps()["lines"]
	f.MapOnly, a.ID = true, "IDs"
	f.expectMapCount(a, 2, "the first run")
	f.expectMapCount(a, 0, "no change")
	slices.Reverse(f.Inputs)
	f.expectMapCount(a, 2, "a change of the order of inputs")
}

func TestRecordIDWithoutRecordFailsJob(t *testing.T) {
	t.Parallel()
	readID := func(t *Task) error { t.GetRecordID(); return nil }
	mapRecord := func(t *Task, _ []byte) error { return readID(t) }
	reducing := newWordsApp()
	reducing.Reduce = func(t *Task, _ []byte, _ iter.Seq[[]byte]) error { return readID(t) }
	for _, a := range []*App{reducing, {Map: mapRecord, Blocks: true}, {Map: mapRecord, Setup: readID}} {
		_, err := runLocal(t.Context(), a, newFixture(t, 1).Job, disk.Disk{})
		expectErrorText(t, err, "GetRecordID without a current input record")
		_, err = mrtest.Run(t.Context(), a, mrtest.Job{Inputs: []mrtest.Input{{Name: "in", Text: "a\n"}}})
		expectError(t, err, apptask.ErrNoRecordID)
	}
}
