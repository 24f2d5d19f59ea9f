package check

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mapreduce/mr"
)

// newTableJob returns a job on two files, each a header and rows of a key, an integer
// and a fraction.
func newTableJob(t *testing.T) mr.Job {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"a.tsv", "b.tsv"} {
		text := "key\t0\t0\n"
		for range 60 {
			text += fmt.Sprintf("k%d\t%d\t%g\n", r.IntN(6), r.IntN(1000), r.Float64()*100)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return mr.Job{Inputs: []string{dir}, Split: 1 << 20}
}

func emitRow(t *mr.Task, line []byte) error {
	f := bytes.Fields(line)
	t.Emit(f[0], f[1])
	return nil
}

// newFilterApp is an app that emits the rows that keep picks.
func newFilterApp(keep func(t *mr.Task, line string) bool) *mr.App {
	return &mr.App{Map: func(t *mr.Task, line []byte) error {
		if !keep(t, string(line)) {
			return nil
		}
		return emitRow(t, line)
	}}
}

// A reduceFunc is the Reduce of an [mr.App].
type reduceFunc = func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error

func addIntegers(a, b int64) int64 { return a + b }

// newAggregatingReduce returns a Reduce that emits f of the sum and the number of values.
func newAggregatingReduce(f func(sum, n int64) int64) reduceFunc {
	return func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error {
		var sum, n int64
		for value := range values {
			v, _ := strconv.ParseInt(string(value), 10, 64)
			sum, n = sum+v, n+1
		}
		t.EmitInt(key, f(sum, n))
		return nil
	}
}

const (
	cutColumns        = "cut -f1,2"
	awkSum            = `awk '{s[$1]+=$2} END {for (k in s) print k "\t" s[k]}'`
	awkMean           = `awk '{s[$1]+=$2; n[$1]++} END {for (k in s) print k "\t" s[k]/n[k]}'`
	awkWithoutLastKey = `awk 'BEGIN {print "totals"} $1!=k {if (NR>1 && s>600) print k, s; k=$1; s=0} {s+=$2}'`
	pySet             = `python3 -S -c 'import sys; print(*{l.rstrip() for l in sys.stdin}, sep="\n")'`
	pyLists           = `python3 -S -c '
import sys, itertools
for k, g in itertools.groupby((l.split() for l in sys.stdin), lambda f: f[0]): print(k, *{f[1] for f in g})'`
)

func TestFindingsMatchDefects(t *testing.T) {
	var file, section string
	var files int
	seen := map[string]bool{}
	count := func(_ string, values []string) string { return strconv.Itoa(len(values)) }
	for name, c := range map[string]struct {
		app      *mr.App
		expected []Kind
	}{
		"sum":               {&mr.App{Map: emitRow, Combine: addIntegers}, nil},
		"sum, summed again": {&mr.App{Map: emitRow, Combine: addIntegers, Reduce: newAggregatingReduce(func(s, _ int64) int64 { return s })}, nil},
		"reduce that expects one value": {&mr.App{Map: emitRow, Combine: addIntegers, Reduce: func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error {
			t.Emit(key, slices.Collect(values)[0])
			return nil
		}}, nil},
		"concatenation": {&mr.App{Map: emitRow, CombineBytes: func(a, b []byte) ([]byte, error) { return append(a, b...), nil }}, nil},
		"sum of each block": {&mr.App{Blocks: true, Combine: addIntegers, Map: func(t *mr.Task, block []byte) error {
			t.EmitInt(nil, int64(len(block)))
			return nil
		}}, nil},
		"classic":                {&mr.App{ClassicMap: func(name, _ string) []mr.KeyValue { return []mr.KeyValue{{Key: name}} }, ClassicReduce: count}, nil},
		"sums in the mapper":     {&mr.App{Mapper: awkSum, Combiner: awkSum, Reducer: awkSum}, nil},
		"fractions":              {&mr.App{Mapper: "cut -f1,3", Combiner: awkSum, Reducer: awkSum}, nil},
		"mean without combiner":  {&mr.App{Mapper: cutColumns, Reducer: awkMean}, nil},
		"reducer of one total":   {&mr.App{Mapper: cutColumns, Reducer: "wc -l"}, nil},
		"reducer that drops key": {&mr.App{Mapper: "cut -f1", Reducer: `uniq | sed 's/.*/1/'`}, nil},
		"python in hash order":   {&mr.App{Mapper: pySet, Reducer: pyLists}, nil},

		"random filter":  {newFilterApp(func(*mr.Task, string) bool { return rand.IntN(2) == 0 }), []Kind{Nondeterministic}},
		"process id":     {&mr.App{Mapper: `sed "s/^/$$/"`}, []Kind{Nondeterministic}},
		"classic number": {&mr.App{ClassicMap: func(string, string) []mr.KeyValue { files++; return []mr.KeyValue{{Key: fmt.Sprint(files)}} }}, []Kind{Nondeterministic}},
		"header": {newFilterApp(func(t *mr.Task, _ string) (same bool) {
			same, file = file == t.File(), t.File()
			return same
		}), []Kind{SplitDependent}},
		"seen before": {newFilterApp(func(_ *mr.Task, line string) (isNew bool) {
			isNew, seen[line] = !seen[line], true
			return isNew
		}), []Kind{SplitDependent}},
		"sections": {newFilterApp(func(_ *mr.Task, line string) bool {
			if strings.HasPrefix(line, "key") || strings.HasPrefix(line, "k0") {
				section = line
			}
			return strings.HasPrefix(section, "k0")
		}), []Kind{SplitDependent}},
		"first of each block":  {&mr.App{Blocks: true, Map: emitRow}, []Kind{SplitDependent}},
		"awk header":           {&mr.App{Mapper: "awk 'NR>1'"}, []Kind{SplitDependent}},
		"mean of means":        {&mr.App{Map: emitRow, Combine: func(a, b int64) int64 { return (a + b) / 2 }}, []Kind{BadCombiner}},
		"mean of the one fold": {&mr.App{Map: emitRow, Combine: addIntegers, Reduce: newAggregatingReduce(func(s, n int64) int64 { return s / n })}, []Kind{BadCombiner}},
		"awk mean of means":    {&mr.App{Mapper: cutColumns, Combiner: awkMean, Reducer: awkMean}, []Kind{BadCombiner}},
		"lost key":             {&mr.App{Mapper: cutColumns, Reducer: awkWithoutLastKey}, []Kind{LostKey}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath("python3"); err != nil && strings.HasPrefix(name, "python") {
				t.Skip("python3 is not installed")
			}
			report, err := Run(t.Context(), c.app, newTableJob(t))
			var actual []Kind
			for _, f := range report.Findings {
				actual = append(actual, f.Kind)
				if t.Log(f.Text); strings.Count(f.Text, "\n") > 14 {
					t.Error("the example is not small")
				}
			}
			if err != nil || !slices.Equal(actual, c.expected) || report.CountDefects() != len(c.expected) {
				t.Errorf("got the kinds %v and the error %v, expected %v", actual, err, c.expected)
			}
		})
	}
}

func TestWholeFilesMakeHeaderHarmless(t *testing.T) {
	job := newTableJob(t)
	job.Split = 0
	report, err := Run(t.Context(), &mr.App{Mapper: "tail -n +2"}, job)
	if err != nil || len(report.Findings) != 1 || report.CountDefects() != 0 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestBadLines(t *testing.T) {
	setups, errBadLine := 0, errors.New("bad line")
	a := &mr.App{
		Setup: func(*mr.Task) error { setups++; return nil },
		Map: func(t *mr.Task, line []byte) error {
			if bytes.HasPrefix(line, []byte("key")) {
				return errBadLine
			}
			return emitRow(t, line)
		},
	}
	job := newTableJob(t)
	if _, err := Run(t.Context(), a, job); !errors.Is(err, errBadLine) {
		t.Errorf("got the error %v", err)
	}
	job.SkipBad = 2
	if report, err := Run(t.Context(), a, job); err != nil || report.Lines != 120 || report.Findings != nil || setups != 2 {
		t.Errorf("got %+v and %v, after %d calls of Setup in two checks", report, err, setups)
	}
}
