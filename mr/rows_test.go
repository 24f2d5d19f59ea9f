package mr_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/app"
)

func formatRow(row typedRow) string { return fmt.Sprintf("%d %q", row.Number, row.Name) }

// newRowPrinter returns a map-only app that prints each row for which checkRow returns nil.
func newRowPrinter(checkRow func(*typedRow) error) *mr.App {
	return &mr.App{ID: "rows", Typed: app.MapOnly[*typedRow, string]{Map: func(row *typedRow, emit func(string)) error {
		emit(formatRow(*row))
		return checkRow(row)
	}}}
}

func rejectNegative(row *typedRow) error {
	if row.Number < 0 {
		return errors.New("Number is negative")
	}
	return nil
}

func compressRows(text string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	writer.Write([]byte(text))
	writer.Close()
	return compressed.String()
}

// generateRowFile returns a file of rows, and its rows as encoding/csv or encoding/json reads them.
func generateRowFile(t *testing.T, seed uint64) (text string, expected []string) {
	random := rand.New(rand.NewPCG(seed, 1))
	fragments := []string{"a", ",", `"`, "\n", "\nx,-1\n", "\ny,7\nz,8\n", "\nb,c,d\n", `},{"Name":"q"},{`, "]", `\`}
	lineEnd := []string{"\n", "\r\n"}[random.IntN(2)]
	var body strings.Builder
	var elements []string
	for number := range 2 + random.IntN(5) {
		name := ""
		for range random.IntN(4) {
			name += fragments[random.IntN(len(fragments))]
		}
		element, _ := json.Marshal(map[string]any{"Name": name, "Number": number, "x": []typedRow{{"n", -1}, {"m", 9}}[:random.IntN(3)]})
		elements, expected = append(elements, string(element)), append(expected, formatRow(typedRow{name, number})+"\n")
		if strings.ContainsAny(name, ",\"\n") {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		fmt.Fprint(&body, name, ",", number, lineEnd)
	}
	switch seed % 5 {
	case 0:
		return "[" + strings.Join(elements, []string{",", " ,\n "}[random.IntN(2)]) + []string{"]", "\n]\n\n"}[random.IntN(2)], expected
	case 1:
		return strings.Join(elements, lineEnd+"\n"), expected
	}
	records, err := csv.NewReader(strings.NewReader(body.String())).ReadAll()
	if err != nil || !slices.EqualFunc(records, expected, func(cells []string, row string) bool { return fmt.Sprintf("%s %q\n", cells[1], cells[0]) == row }) {
		t.Fatalf("encoding/csv read %q, %v; expected %q", records, err, expected)
	}
	text = []string{"", "\ufeff", "Report\n\n", "5\" disks, 2024\n"}[random.IntN(4)] + "name,number" + lineEnd + body.String()
	return strings.TrimSuffix(text, []string{"", lineEnd}[random.IntN(2)]), expected
}

func TestRowsAreIndependentOfSplit(t *testing.T) {
	printer := newRowPrinter(rejectNegative)
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			text, rows := generateRowFile(t, seed)
			t.Logf("%q", text)
			for split := int64(0); split < 64; split += 1 + split/6 {
				if split > 0 && int64(len(text))/split > 130 {
					continue
				}
				expectResults(t, printer, mr.Job{Split: split, Workers: 3}, text, strings.Join(rows, ""))
				expectResults(t, printer, mr.Job{Split: split, Workers: 3}, compressRows(text), strings.Join(rows, ""))
			}
			for limit := 1; limit <= len(rows)+1; limit++ {
				expectResults(t, printer, mr.Job{Split: 20, Limit: limit}, text, strings.Join(rows[:min(limit, len(rows))], ""))
			}
		})
	}
}

// generateMisleadingCSV returns rows whose quoted cells hold valid and invalid records.
func generateMisleadingCSV(rowCount int) (text, expected string) {
	text = "name,number\n"
	for number := range rowCount {
		name := strings.Repeat("x,1\n", 5) + []string{"y,-1\n", "y,2\n"}[number%2] + "z"
		text += fmt.Sprintf("\"%s\",%d\n", name, number)
		expected += formatRow(typedRow{name, number}) + "\n"
	}
	return text + "\"" + strings.Repeat("x,1\n", 40) + "\",0\n", expected + formatRow(typedRow{strings.Repeat("x,1\n", 40), 0}) + "\n"
}

func TestWrongGuessesWithCache(t *testing.T) {
	t.Chdir(t.TempDir())
	text, expected := generateMisleadingCSV(6)
	var callCount atomic.Int64
	printer := newRowPrinter(func(row *typedRow) error { callCount.Add(1); return rejectNegative(row) })
	expectOutput := func(text, expected string) {
		t.Helper()
		callCount.Store(0)
		if actual, err := runRowJob(t.Context(), printer, mr.Job{Split: 25, Workers: 3, Cache: "cache", Overwrite: true}, text); err != nil || actual != expected {
			t.Fatalf("got %q, %v; expected %q", actual, err, expected)
		}
	}
	expectOutput(text, expected)
	expectOutput(text, expected)
	expectOutput(strings.Replace(text, "z\",3", "w\",3", 1), strings.Replace(expected, "y,2\\nz\"\n4", "y,2\\nw\"\n4", 1))
	body := strings.Repeat("1,2\n", 40)
	expectOutput("name,number\n"+body, strings.Repeat("2 \"1\"\n", 40))
	expectOutput("number,name\n"+body, strings.Repeat("1 \"2\"\n", 40))
	expectOutput("number,name\n"+body, strings.Repeat("1 \"2\"\n", 40))
	if count := callCount.Load(); count >= 20 {
		t.Errorf("an unchanged input caused %d calls of Map, expected fewer than 20", count)
	}
}

// runRowJob runs a in the working directory, and returns the concatenated results.
func runRowJob(ctx context.Context, a *mr.App, job mr.Job, text string) (results string, err error) {
	job.Inputs, job.Out = []string{"input"}, "out"
	if err := os.WriteFile("input", []byte(text), 0o666); err != nil {
		return "", err
	}
	summary, err := mr.Run(ctx, a, job)
	for index := 0; err == nil && index < len(summary.Files); index++ {
		var data []byte
		data, err = os.ReadFile(filepath.Join("out", summary.Files[index].Name))
		results += string(data)
	}
	return results, err
}

func TestWrongGuessesWithResume(t *testing.T) {
	text, expected := generateMisleadingCSV(4)
	for _, stopNumber := range []int{0, 3} {
		t.Chdir(t.TempDir())
		ctx, cancel := context.WithCancel(t.Context())
		job, lastCalls := mr.Job{Split: 25, Workers: 2}, make(chan struct{}, 1000)
		// One worker is held in an early task, while the other commits guesses after it.
		stopping := newRowPrinter(func(row *typedRow) error {
			if row.Number == stopNumber && strings.HasSuffix(row.Name, "\nz") {
				for range 20 {
					<-lastCalls
				}
				cancel()
			} else if row.Name == "x" {
				lastCalls <- struct{}{}
			}
			return nil
		})
		if _, err := runRowJob(ctx, stopping, job, text); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, expected context.Canceled", err)
		}
		cancel()
		if actual, err := runRowJob(t.Context(), newRowPrinter(func(*typedRow) error { return nil }), job, text); err != nil || actual != expected {
			t.Fatalf("got %q, %v; expected %q", actual, err, expected)
		}
	}
}

func TestBadRowsAreSkippedAndLocated(t *testing.T) {
	printer := newRowPrinter(rejectNegative)
	for _, c := range []struct{ text, skippedLines, errorLocation string }{
		{"title\nname,number\na,1\n\"x,5\ny\",-1\n\"p\nq\",bad\nb,2\nc,", "4 6 9", "input:4"},
		{`[{"name":"a","number":1},{"number":-1},` + "\n{\n\"number\":\"x\"},\n" + `{"name":"b","number":2},7]`, "1 2 4", "input:1"},
		{"name,number\na,1\n\"b\nb\",2\nc,\"3\nd,4\n", "", "input:5: column 3"},
		{"[{\"number\":1},\n{\"number\":2},", "", "input:2: column 1"},
	} {
		for _, text := range []string{c.text, compressRows(c.text)} {
			for _, split := range []int64{0, 1, 7, 16} {
				t.Chdir(t.TempDir())
				actual, err := runRowJob(t.Context(), printer, mr.Job{Split: split, SkipBad: 3}, text)
				if c.skippedLines == "" {
					if err == nil || !strings.Contains(err.Error(), c.errorLocation) {
						t.Fatalf("%q at split %d: got %v, expected an error at %s", c.text, split, err, c.errorLocation)
					}
					continue
				}
				skipped, _ := os.ReadFile("out/_SKIPPED")
				var lineNumbers []string
				for line := range strings.Lines(string(skipped)) {
					lineNumbers = append(lineNumbers, strings.Split(line, "\t")[1])
				}
				if err != nil || actual != "1 \"a\"\n2 \"b\"\n" || strings.Join(lineNumbers, " ") != c.skippedLines {
					t.Fatalf("%q at split %d: got %q, %v, skipped %q; expected lines %s skipped", c.text, split, actual, err, skipped, c.skippedLines)
				}
			}
		}
	}
}

func TestQuotedLineBreaksSurviveCRLineEnds(t *testing.T) {
	for _, name := range []string{"a\rb", "a\nb", "a\"\r\nb"} {
		text := "name,number\r\"" + strings.ReplaceAll(name, `"`, `""`) + "\",1\rc,2\r"
		utf16 := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
		for _, encoded := range []string{text, utf16, compressRows(text)} {
			expectResults(t, newRowPrinter(rejectNegative), mr.Job{Split: 5}, encoded, formatRow(typedRow{name, 1})+"\n2 \"c\"\n")
		}
	}
}

func TestGrowingCSVHasOnlyWholeRecords(t *testing.T) {
	const planned, first = "name,number\na,1\n\"b\n", "1 \"a\"\n"
	for _, c := range []struct {
		job                mr.Job
		appended, expected string
	}{
		{mr.Job{}, "c,5\n", first},
		{mr.Job{Split: 2}, "c\",2", first},
		{mr.Job{Split: 2}, "c\",2\nd,3\n", first + "2 \"b\\nc\"\n"},
		{mr.Job{Limit: 5}, "c,5\n", first},
	} {
		t.Chdir(t.TempDir())
		printer := newRowPrinter(rejectNegative)
		printer.Setup = func(*app.Task) error { // runs after the input is listed
			file, err := os.OpenFile("input", os.O_WRONLY, 0)
			if err == nil {
				_, err = file.WriteAt([]byte(c.appended), int64(len(planned)))
			}
			return errors.Join(err, file.Close())
		}
		if actual, err := runRowJob(t.Context(), printer, c.job, planned); err != nil || actual != c.expected {
			t.Errorf("after appending %q: got %q, %v; expected %q", c.appended, actual, err, c.expected)
		}
	}
}

func TestTotalOrderSamplesRows(t *testing.T) {
	sorter := &mr.App{TotalOrder: true, Typed: app.Funcs[*typedRow, int, string, int]{
		Map:    func(row *typedRow, emit func(int, string)) error { emit(row.Number, row.Name); return nil },
		Reduce: func(number int, _ iter.Seq[string], emit func(int)) error { emit(number); return nil },
	}}
	var table, array, expected strings.Builder
	for index := range 3000 {
		fmt.Fprintf(&table, "\"x,-1\ny\",%d\n", index*7%3000)
		fmt.Fprintf(&array, `,{"number":%d}`, index*7%3000)
		fmt.Fprintln(&expected, index)
	}
	for _, text := range []string{"title\nname,number\n" + table.String(), "[" + array.String()[1:] + "]"} {
		for _, encoded := range []string{text, compressRows(text)} {
			t.Chdir(t.TempDir())
			actual, err := runRowJob(t.Context(), sorter, mr.Job{Split: 9000, Reduces: 3}, encoded)
			first, _ := os.ReadFile("out/mr-out-0")
			if count := bytes.Count(first, []byte("\n")); err != nil || actual != expected.String() || count < 500 || count > 1500 {
				t.Fatalf("got %.100q, %v, with %d keys in partition 0; expected sorted keys, about 1000 in each", actual, err, count)
			}
		}
	}
}
