package loader

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/app"
)

// combiningApp lacks only Map. Its Reduce verifies the rows and names that Map has retained.
const combiningApp = `package main
import ("fmt"; "iter"; "runtime"; "sync")
type Task interface{ Param(string) string }
type Row struct { Name string; Number int }
var (
	group sync.WaitGroup
	rows  []*Row
	names []string
)
func Combine(a, b int) int { return a + b }
func Reduce(key string, values iter.Seq[int], emit func(string)) error {
	runtime.GC()
	for i, row := range rows {
		if *row != (Row{fmt.Sprint("k", i%3), i}) {
			return fmt.Errorf("retained row %d is %v", i, *row)
		}
	}
	for i, name := range names {
		if name != fmt.Sprint("k", i%3) {
			return fmt.Errorf("retained name %d is %q", i, name)
		}
	}
	for sum := range values {
		emit(fmt.Sprint(key, "=", sum))
	}
	return nil
}
`

func TestGeneratedLoopsPreserveResults(t *testing.T) {
	const rowCount = 30_000
	var input strings.Builder
	var sums [3]int
	input.WriteString("name,number\n")
	for i := range rowCount {
		fmt.Fprintf(&input, "k%d,%d\n", i%3, i)
		sums[i%3] += i
	}
	expected := fmt.Sprintf("k0=%d\nk1=%d\nk2=%d\n", sums[0], sums[1], sums[2])
	for name, test := range map[string]struct {
		taskParameter, body           string
		allowsRowReuse, emitsSerially bool
	}{
		"retained row":    {"", "rows = append(rows, row); emit(row.Name, row.Number)", false, true},
		"retained string": {"t Task,", `names = append(names, row.Name); emit(row.Name+t.Param("unset"), row.Number)`, true, true},
		"concurrent emit": {"", "name := row.Name; group.Go(func() { emit(name, 1) }); emit(name, row.Number-1); group.Wait()", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDirectory(t, map[string]string{"in.csv": input.String(), "job.go": fmt.Sprintf(
				"%s\nconst %s = 0\nfunc Map(%s row *Row, emit func(string, int)) error { %s; return nil }", combiningApp, newUniqueName(), test.taskParameter, test.body)})
			a, err := resolveAndOpen(t, "job.go")
			if err != nil {
				t.Fatal(err)
			}
			if funcs := a.Typed.(*app.TypedFuncs); funcs.AllowsRowReuse != test.allowsRowReuse || funcs.EmitsSerially != test.emitsSerially || funcs.PairOperations.StageRows == nil {
				t.Errorf("AllowsRowReuse is %t, EmitsSerially %t and StageRows %p; expected %t, %t and a function",
					funcs.AllowsRowReuse, funcs.EmitsSerially, funcs.PairOperations.StageRows, test.allowsRowReuse, test.emitsSerially)
			}
			// With one map task, no attempt runs concurrently with another that appends to the app's variables.
			if _, err := mr.Run(t.Context(), a, mr.Job{Inputs: []string{"in.csv"}, Out: "out", Workers: 1, Reduces: 1, Split: 1 << 30}); err != nil {
				t.Fatal(err)
			}
			if actual, err := os.ReadFile("out/mr-out-0"); string(actual) != expected {
				t.Errorf("got %q, %v; expected %q", actual, err, expected)
			}
		})
	}
}
