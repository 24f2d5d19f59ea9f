package mrtest

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/typecodec"
)

type measurement struct {
	Station     string
	Temperature float64
}

type total struct {
	Count int64
	Sum   float64
}

type mean struct {
	Station string
	Mean    float64
}

var meanApp = app.App{Typed: app.Funcs[*measurement, string, total, mean]{
	Map: func(row *measurement, emit func(string, total)) error {
		emit(row.Station, total{1, row.Temperature})
		return nil
	},
	Combine: func(a, b total) total { return total{a.Count + b.Count, a.Sum + b.Sum} },
	ReduceWithTask: func(t *app.Task, station string, values iter.Seq[total], emit func(mean)) error {
		for value := range values {
			emit(mean{station, value.Sum / float64(value.Count)})
		}
		return nil
	},
}}

// newConstantApp returns an app that emits each of keys with each of values, and sorts the values.
func newConstantApp[Key, Value any](keys []Key, values ...Value) app.App {
	return app.App{SortValues: true, Typed: app.Funcs[string, Key, Value, any]{Map: func(_ string, emit func(Key, Value)) error {
		for _, key := range keys {
			for _, value := range values {
				emit(key, value)
			}
		}
		return nil
	}}}
}

func TestOptionsAndAppForms(t *testing.T) {
	const csvText, jsonText = "title\ntemperature;station\n1,5;\"b\r\nc\"\n4;a\n", `{"station":"a","temperature":-2}`
	type point struct {
		isSet bool
		x     int8
	}
	noon, negativeZero := time.Date(2024, 1, 1, 12, 0, 0, 0, time.FixedZone("CET", 3600)), math.Copysign(0, -1)
	reusedSlice := app.App{Typed: app.Funcs[[]byte, int, []int, any]{Map: func(line []byte, emit func(int, []int)) error {
		value := []int{len(line)}
		emit(0, value)
		value[0] = -1
		return nil
	}}}
	lengths := app.App{Typed: app.MapOnly[string, int]{Map: func(line string, emit func(int)) error { emit(len(line)); return nil }}}
	lastByte := app.App{MapFile: func(t *app.Task, file io.Reader) error {
		section, last := file.(*io.SectionReader), make([]byte, 1)
		_, err := section.ReadAt(last, section.Size()-1)
		t.Emit([]byte(t.File()), fmt.Appendf(nil, "%q", last))
		return err
	}}
	for name, test := range map[string]struct {
		app      app.App
		options  Job
		texts    []string
		expected string
	}{
		"rows":           {meanApp, Job{OutputFormat: "csv"}, []string{csvText, "", jsonText}, "Station,Mean\na,1.0\n\"b\r\nc\",1.5\n"},
		"limited rows":   {meanApp, Job{Limit: 2, Top: 1}, []string{csvText + "\"unclosed", "no header"}, "a 4\n"},
		"map-only pairs": {meanApp, Job{MapOnly: true, OutputFormat: "jsonl"}, []string{jsonText}, `{"key":"a","Count":1,"Sum":-2.0}` + "\n"},
		"typed lines":    {lengths, Job{Limit: 3}, []string{"abc\r\n\n", "a\nab"}, "3\n0\n1\n"},
		"reused slice":   {reusedSlice, Job{}, []string{"ab\nc"}, "0 [2]\n0 [1]\n"},
		"struct keys":    {newConstantApp([]point{{true, -1}, {false, 10}, {false, 9}}, ""), Job{}, []string{"\n"}, "false 9 \nfalse 10 \ntrue -1 \n"},
		"float keys":     {newConstantApp([]float64{negativeZero, -1, math.NaN(), 0}, 1), Job{}, []string{"\n"}, "NaN 1\n-1 1\n0 1\n0 1\n"},
		"times":          {newConstantApp([]time.Time{noon}, noon), Job{}, []string{"\n"}, "2024-01-01T11:00:00Z 2024-01-01T12:00:00+01:00\n"},
		"sorted slices":  {newConstantApp([]int{0}, []int{10}, []int{9, 1}, []int{9}), Job{}, []string{"\n"}, "0 [9]\n0 [9,1]\n0 [10]\n"},

		"whole files":     {lastByte, Job{Limit: 2}, []string{"x\ny\r", "\xff", "z"}, "a \"\\r\"\nb \"\\xff\"\n"},
		"raw mapper":      {app.App{Mapper: "tr '\\r' R; echo", Format: "raw"}, Job{MapOnly: true}, []string{"x\r\ny"}, "xR\ny\n"},
		"limited mapper":  {app.App{Mapper: "echo start; cat"}, Job{MapOnly: true, Limit: 1}, []string{"x\ny\n", "z"}, "start\nx\n"},
		"integer values":  {app.App{Map: emitPair, Reduce: listValues, SortValues: true, IntValues: true}, Job{}, []string{"k=10\nk=9\nk=-1"}, "k -1;9;10;\n"},
		"top of pairs":    {app.App{Map: emitPair}, Job{Top: 4}, []string{"z=inf\nc=9\ny=\nb=9 x\na=1e1"}, "a 1e1\nb 9 x\nc 9\ny\n"},
		"top of integers": {app.App{Map: emitPair}, Job{Top: 1}, []string{"a=" + strconv.Itoa(1<<60) + "\nb=" + strconv.Itoa(1<<60+1)}, "b 1152921504606846977\n"},
		"integer column":  {app.App{Map: emitPair, Combine: addIntegers}, Job{OutputFormat: "jsonl"}, []string{"k=1"}, `{"key":"k","value":1}` + "\n"},
		"pairs as CSV":    {app.App{Mapper: "cat", Reducer: "cat"}, Job{OutputFormat: "csv"}, []string{"a,b\t1"}, "key,value\n\"a,b\",1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			test.options.Inputs = newJob(test.texts...).Inputs
			if actual, err := Run(t.Context(), &test.app, test.options); err != nil || actual.Output != test.expected {
				t.Errorf("got %q, %v; expected %q", actual.Output, err, test.expected)
			}
		})
	}
}

func TestTypedErrors(t *testing.T) {
	for _, test := range []struct {
		app            app.App
		text, position string
		expected       error
	}{
		{meanApp, "station,temperature\n\"a\nb\",1\nc,\"2\n", "a:4", rows.ErrUnclosedQuote},
		{meanApp, "station,temperature\n\"a\nb\",1\nc,warm\n", `a:4, "c,warm": column 2 ("temperature"), value "warm"`, scalar.ErrNotNumber},
		{meanApp, "station,temperature\na,NaN\n", "Mean", resultformat.ErrUnrepresentable},
		{newConstantApp([]*int{}, 0), "", "key", typecodec.ErrUnsupportedType},
	} {
		job := newJob(test.text)
		job.OutputFormat = "jsonl"
		if _, err := Run(t.Context(), &test.app, job); !errors.Is(err, test.expected) || !strings.Contains(err.Error(), test.position) {
			t.Errorf("got %v, expected %v at %s", err, test.expected, test.position)
		}
	}
}

func TestConcurrentTypedEmitLosesNothing(t *testing.T) {
	a := &app.App{Typed: app.Funcs[string, string, int64, any]{Combine: addIntegers, Map: func(line string, emit func(string, int64)) error {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 5000 {
					emit(line, 1)
				}
			})
		}
		group.Wait()
		return nil
	}}}
	if result, err := Run(t.Context(), a, newJob("k\n")); err != nil || result.Output != "k 40000\n" {
		t.Errorf("got %+v, %v; expected 40000 pairs", result, err)
	}
}
