package mr_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/app"
	"mapreduce/mr/internal/typecodec"
)

type typedRow struct {
	Name   string
	Number int
}

// runOnText runs a on one file, and returns the concatenated results.
func runOnText(t *testing.T, a *mr.App, job mr.Job, text string) (string, error) {
	t.Helper()
	directory := t.TempDir()
	job.Inputs, job.Out = []string{filepath.Join(directory, "input")}, filepath.Join(directory, "out")
	if err := os.WriteFile(job.Inputs[0], []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := mr.Run(t.Context(), a, job); err != nil {
		return "", err
	}
	var results []byte
	for index := 0; ; index++ {
		data, err := os.ReadFile(filepath.Join(job.Out, "mr-out-"+strconv.Itoa(index)))
		if err != nil {
			return string(results), nil
		}
		results = append(results, data...)
	}
}

func expectResults(t *testing.T, a *mr.App, job mr.Job, text, expected string) {
	t.Helper()
	if actual, err := runOnText(t, a, job, text); err != nil || actual != expected {
		t.Fatalf("got %.300q, %v; expected %.300q", actual, err, expected)
	}
}

// generateTypedRows returns CSV with keys of every length class, and the numbers of each key.
func generateTypedRows(seed uint64) (text string, numbers map[string][]int) {
	random, builder := rand.New(rand.NewPCG(seed, 0)), new(strings.Builder)
	numbers = map[string][]int{}
	builder.WriteString("number,name\n")
	for keyCount := 1 << (seed * 4); builder.Len() < 600<<10; {
		key := random.IntN(keyCount)
		name, number := strings.Repeat("k", key%20)+strconv.Itoa(key), random.IntN(2000)-1000
		if random.IntN(20_000) == 0 {
			name = strings.Repeat("long", 1<<(9+2*seed))
		}
		numbers[name] = append(numbers[name], number)
		fmt.Fprintf(builder, "%d,%s\n", number, name)
	}
	return builder.String(), numbers
}

func TestTypedCombineFoldsInInputOrder(t *testing.T) {
	type span struct{ First, Last, Count int }
	flat := app.Funcs[*typedRow, string, span, struct{}]{
		Map: func(row *typedRow, emit func(string, span)) error {
			emit(row.Name, span{row.Number, row.Number, 1})
			return nil
		},
		Combine: func(a, b span) span { return span{a.First, b.Last, a.Count + b.Count} },
	}
	growing := app.Funcs[*typedRow, string, []int, string]{
		Map: func(row *typedRow, emit func(string, []int)) error {
			reused := []int{row.Number}
			emit(row.Name, reused)
			reused[0] = 0
			return nil
		},
		Combine: func(a, b []int) []int { return append(a, b...) },
		Reduce: func(name string, values iter.Seq[[]int], emit func(string)) error {
			emit(fmt.Sprint(name, slices.Collect(values)))
			return nil
		},
	}
	optimized, err := flat.Inspect() // as the loader binds it
	if err != nil {
		t.Fatal(err)
	}
	optimized.AllowsRowReuse, optimized.EmitsSerially = true, true
	for seed := range uint64(5) {
		text, numbers := generateTypedRows(seed)
		var spans, lists strings.Builder
		for _, name := range slices.Sorted(maps.Keys(numbers)) {
			list := numbers[name]
			fmt.Fprintln(&spans, name, list[0], list[len(list)-1], len(list))
			fmt.Fprintln(&lists, fmt.Sprint(name, [][]int{list}))
		}
		job := mr.Job{Reduces: 1, Split: 250 << 10, Memory: 1 << (20 + seed%2*6), Workers: 1}
		expectResults(t, &mr.App{Typed: flat}, job, text, spans.String())
		expectResults(t, &mr.App{Typed: optimized}, job, text, spans.String())
		expectResults(t, &mr.App{Typed: growing}, job, text, lists.String())
	}
}

func TestTypedKeysAndValuesSortByType(t *testing.T) {
	funcs := app.Funcs[string, int, float64, struct{}]{Map: func(line string, emit func(int, float64)) error {
		var key int
		var value float64
		_, err := fmt.Sscan(line, &key, &value)
		emit(key, value)
		return err
	}}
	a := &mr.App{Typed: funcs, SortValues: true, TotalOrder: true}
	expectResults(t, a, mr.Job{Reduces: 2}, "10 1\n9 10\n-3 0\n9 9.5\n9 -1\n", "-3 0\n9 -1\n9 9.5\n9 10\n10 1\n")
}

func TestTypedEmitIsSafeForConcurrentUse(t *testing.T) {
	funcs := app.Funcs[[]byte, []byte, int, struct{}]{
		Map: func(line []byte, emit func([]byte, int)) error {
			emitMany := func() {
				for range 5000 {
					emit(line, 1)
				}
			}
			var group sync.WaitGroup
			group.Go(emitMany)
			group.Go(emitMany)
			emitMany()
			group.Wait()
			return nil
		},
		Combine: func(a, b int) int { return a + b },
	}
	expectResults(t, &mr.App{Typed: funcs}, mr.Job{Reduces: 1}, "a\nb\na\n", "a 30000\nb 15000\n")
}

func TestTypedRowsSpanBlocks(t *testing.T) {
	funcs := app.MapOnly[*typedRow, int]{Map: func(row *typedRow, emit func(int)) error {
		emit(len(row.Name) + row.Number)
		return nil
	}}
	text := "title\n\nname,number\n" + strings.Repeat(`"`+strings.Repeat("x\n", 50_000)+"\",1\n", 9)
	expectResults(t, &mr.App{Typed: funcs}, mr.Job{Split: 1 << 30}, text, strings.Repeat("100001\n", 9))
}

func TestIntValuesSortNumerically(t *testing.T) {
	a := &mr.App{SortValues: true, IntValues: true, Map: func(task *mr.Task, line []byte) error {
		number, err := strconv.ParseInt(string(line), 10, 64)
		task.EmitInt([]byte("k"), number)
		return err
	}}
	expectResults(t, a, mr.Job{Reduces: 1}, "10\n-2\n9\n-11\n", "k -11\nk -2\nk 9\nk 10\n")
}

func TestInvalidTypedAppFails(t *testing.T) {
	unsupported := app.Funcs[string, map[int]int, int, int]{Map: func(string, func(map[int]int, int)) error { return nil }}
	if _, err := runOnText(t, &mr.App{Typed: unsupported}, mr.Job{}, "a\n"); !errors.Is(err, typecodec.ErrUnsupportedType) {
		t.Errorf("got %v, expected ErrUnsupportedType", err)
	}
	byValue := app.MapOnly[typedRow, int]{Map: func(typedRow, func(int)) error { return nil }}
	if err := (&mr.App{Typed: byValue}).Validate(); !errors.Is(err, app.ErrSignature) {
		t.Errorf("got %v, expected ErrSignature", err)
	}
}
