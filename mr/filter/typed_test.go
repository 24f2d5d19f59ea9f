package filter_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/filter"
	"mapreduce/mr/internal/typecodec"
	"mapreduce/mr/mrtest"
)

type itemRow struct {
	Name  string
	Count int
}

type itemKey struct {
	Sign int
	Name []byte
}

type itemFuncs = app.Funcs[*itemRow, itemKey, itemRow, itemRow]

func emitItem(row *itemRow, emit func(itemKey, itemRow)) error {
	emit(itemKey{row.Count % 2, []byte(row.Name)}, *row)
	return nil
}

func generateItems(random *rand.Rand) string {
	text := "name,count\n"
	for range 2000 {
		name := ""
		for range random.IntN(3) {
			name += []string{"\t", "\n", "\r\n", "\x00", "\x1f", "0a", " ", "\x7f", "\xff", "é"}[random.IntN(10)]
		}
		text += fmt.Sprintf("\"%s\",%d\n", name, random.IntN(200)-100)
	}
	return text
}

func TestTypedPairsSurviveSortedLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	job := mrtest.Job{Inputs: []mrtest.Input{{Text: generateItems(random)}, {Text: generateItems(random)}}}
	for name, a := range map[string]*app.App{
		"Combine": {Typed: itemFuncs{Map: emitItem, Combine: func(a, b itemRow) itemRow { return itemRow{a.Name, a.Count + b.Count} }}},
		"SortValues": {SortValues: true, Typed: itemFuncs{Map: emitItem, Reduce: func(_ itemKey, values iter.Seq[itemRow], emit func(itemRow)) error {
			for value := range values {
				emit(value)
			}
			return nil
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			var lines []string
			for _, in := range job.Inputs {
				lines = slices.AppendSeq(lines, strings.Lines(mustRunFilter(t, a, filter.Map, in.Text)))
			}
			slices.Sort(lines)
			for _, line := range lines {
				if strings.Count(line, "\t") != 1 || strings.ContainsFunc(line, func(r rune) bool { return r == '\r' || r == 0 || r > 0x7f }) {
					t.Fatalf("got the line %q, expected ASCII with one tab", line)
				}
			}
			// Reducing ranges of keys separately shows that the sorted lines are in key order.
			middle := len(lines) / 2
			for key, _, _ := strings.Cut(lines[middle], "\t"); strings.HasPrefix(lines[middle], key+"\t"); {
				middle++
			}
			actual := mustRunFilter(t, a, filter.Reduce, strings.Join(lines[:middle], "")) + mustRunFilter(t, a, filter.Reduce, strings.Join(lines[middle:], ""))
			if expected, err := mrtest.Run(t.Context(), a, job); err != nil || actual != expected.Output {
				t.Errorf("got %.300q, expected %.300q; error %v", actual, expected.Output, err)
			}
			if _, err := runFilter(t, a, filter.Reduce, "plain\ttext\n"); !errors.Is(err, typecodec.ErrCorrupt) {
				t.Errorf("reducing other text: got %v, expected %v", err, typecodec.ErrCorrupt)
			}
		})
	}
}

func TestEachArchiveMemberHasItsOwnHeader(t *testing.T) {
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	for i, text := range []string{"name,count\na,1\n", "count;name\n2;b\n"} {
		writer.WriteHeader(&tar.Header{Name: fmt.Sprint(i), Size: int64(len(text))})
		io.WriteString(writer, text)
	}
	writer.Close()
	a := &app.App{Typed: app.MapOnly[*itemRow, itemRow]{Map: func(row *itemRow, emit func(itemRow)) error { emit(*row); return nil }}}
	if actual, expected := mustRunFilter(t, a, filter.Map, archive.String()), "a 1\nb 2\n"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestIntegerValuesAreSortedNumerically(t *testing.T) {
	a := &app.App{Map: splitAtSpace, Reduce: joinValues, SortValues: true, IntValues: true}
	if actual, expected := mustRunFilter(t, a, filter.Reduce, "k\t10\nk\t9\nk\t-1\n"), "k -1,9,10,\n"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestWholeFileAppHasNoMapStep(t *testing.T) {
	a := &app.App{MapFile: func(*app.Task, io.Reader) error { return nil }}
	if err := (filter.Filter{App: a, Step: filter.Map}).Validate(); err == nil {
		t.Error("a whole-file app was accepted")
	}
}
