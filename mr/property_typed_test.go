package mr

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/mrtest"
)

type eventRow struct {
	Name   string
	Level  int8
	Amount float64 `json:"total_amount"` // a multiple of 1/4, so that sums are exact
	Rating *int
	Time   time.Time
	Tags   []string
	Record []byte `mr:"record"`
}

type eventKey struct {
	IsRated bool
	Name    string
	Levels  [2]int8
}

type eventSummary struct {
	Tags   []string // the first few, in input order
	Rating *int     // the last one
	Time   time.Time
	Amount float64
}

type eventResult[Key, Value any] struct {
	Key        Key
	Values     []Value
	ValueCount int
}

func generateTypedApp(d *randomSource) *App {
	return pickOne(d,
		func() *App { return generateAppWithKey(d, func(row *eventRow) string { return row.Name }) },
		func() *App { return generateAppWithKey(d, func(row *eventRow) []byte { return row.Record }) },
		func() *App { return generateAppWithKey(d, func(row *eventRow) int8 { return row.Level }) },
		func() *App {
			return generateAppWithKey(d, func(row *eventRow) float64 { return row.Amount * float64(row.Level%2) })
		},
		func() *App { return generateAppWithKey(d, func(row *eventRow) time.Time { return row.Time }) },
		func() *App {
			return generateAppWithKey(d, func(row *eventRow) eventKey {
				return eventKey{row.Rating != nil, row.Name, [2]int8{row.Level % 2, -row.Level}}
			})
		},
		func() *App {
			return &App{Typed: app.MapOnly[*eventRow, eventRow]{Map: func(row *eventRow, emit func(eventRow)) error { emit(*row); return nil }}}
		},
		func() *App {
			return &App{Typed: app.Funcs[string, int, string, any]{
				Map:     func(line string, emit func(int, string)) error { emit(len(line)-60, line); return nil },
				Combine: func(a, b string) string { return max(a, b) },
			}}
		},
	)()
}

func generateAppWithKey[Key any](d *randomSource, getKey func(*eventRow) Key) *App {
	if d.drawBool(0.4) {
		return generatePairApp(d, getKey, func(row *eventRow) float64 { return row.Amount }, func(a, b float64) float64 { return a + b })
	}
	return generatePairApp(d, getKey,
		func(row *eventRow) eventSummary { return eventSummary{row.Tags, row.Rating, row.Time, row.Amount} },
		func(a, b eventSummary) eventSummary {
			tags := append(a.Tags, b.Tags...)
			return eventSummary{append([]string{}, tags[:min(len(tags), 5)]...), b.Rating, a.Time, a.Amount + b.Amount}
		})
}

func generatePairApp[Key, Value any](d *randomSource, getKey func(*eventRow) Key, getValue func(*eventRow) Value, combine func(a, b Value) Value) *App {
	funcs := app.Funcs[*eventRow, Key, Value, eventResult[Key, Value]]{MapWithTask: func(t *Task, row *eventRow, emit func(Key, Value)) error {
		t.Count(filepath.Base(t.File()), int64(len(row.Record)))
		for range row.Level & 3 {
			emit(getKey(row), getValue(row))
		}
		return nil
	}}
	if d.drawBool(0.5) {
		funcs.Combine = combine
	}
	if d.drawBool(0.6) {
		funcs.Reduce = func(key Key, values iter.Seq[Value], emit func(eventResult[Key, Value])) error {
			all := slices.Collect(values)
			emit(eventResult[Key, Value]{key, all, len(all)})
			return nil
		}
	}
	return &App{Typed: funcs, SortValues: funcs.Combine == nil && d.drawBool(0.5), TotalOrder: d.drawBool(0.3)}
}

func generateEvent(d *randomSource) (row eventRow) {
	fragments := []string{"a", "b", "é", " ", "!", ",", ";", "|", "\t", `"`, `\`, "{", "=1", fmt.Sprint(d.drawInt(500)), "\n", "\r\n", "\"\n\""}
	for range d.drawInt(4) {
		row.Name += pickOne(d, fragments...)
	}
	row.Level, row.Amount = int8(d.drawInt(pickOne(d, 4, 256))), float64(d.drawInt(8000)-4000)/4
	row.Time = time.Unix(int64(d.drawInt(40)-20)*1800, 0).In(pickOne(d, time.UTC, time.FixedZone("", 3600)))
	if d.drawBool(0.5) {
		row.Rating = new(d.drawInt(20) - 10)
	}
	for range d.drawInt(3) {
		row.Tags = append(row.Tags, pickOne(d, fragments...))
	}
	return row
}

// generateEventFile returns CSV or JSON Lines with an undeclared column, in a random column order.
func generateEventFile(d *randomSource, rowCount int) string {
	isCSV, delimiter, lineEnd := d.drawBool(0.6), pickOne(d, ",", ";", "\t", "|"), pickOne(d, "\n", "\r\n")
	names := []string{"name", "LEVEL", "total_amount", "Rating", "time", "tags", "unused"}
	for i := range names {
		j := d.drawInt(i + 1)
		names[i], names[j] = names[j], names[i]
	}
	var lines []string
	if isCSV {
		lines = append(pickOne(d, nil, []string{"Events of 1970", ""}), strings.ReplaceAll(strings.Join(names, delimiter), "_", " "))
	}
	for range rowCount {
		row := generateEvent(d)
		values := map[string]any{
			"name": row.Name, "LEVEL": row.Level, "total_amount": row.Amount, "Rating": row.Rating, "tags": row.Tags,
			"time": row.Time.Format(pickOne(d, time.RFC3339, time.DateTime)), "unused": generateEvent(d).Name,
		}
		var cells []string
		for _, name := range names {
			encoded, _ := json.Marshal(values[name]) // all types have an encoding
			if isCSV {
				cells = append(cells, formatCell(d, values[name], string(encoded), delimiter))
			} else {
				cells = append(cells, fmt.Sprintf("%q:%s%s", name, pickOne(d, "", " "), encoded))
			}
		}
		if isCSV {
			lines = append(lines, strings.Join(cells, delimiter))
		} else {
			lines = append(lines, "{"+strings.Join(cells, ",")+"}")
		}
		if d.drawBool(0.02) {
			lines = append(lines, "")
		}
	}
	return strings.Join(lines, lineEnd) + pickOne(d, "", lineEnd)
}

// formatCell returns the CSV cell of value, whose JSON is text.
func formatCell(d *randomSource, value any, text, delimiter string) string {
	switch value := value.(type) {
	case string:
		text = value
	case float64:
		if delimiter != "," && d.drawBool(0.5) {
			text = strings.ReplaceAll(text, ".", ",")
		}
	default:
		text = strings.TrimPrefix(text, "null")
	}
	if strings.ContainsAny(text, delimiter+"\"\n") || d.drawBool(0.1) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return pickOne(d, "", "", "", " ") + text
}

func writeEventFiles(t *testing.T, d *randomSource, directory string) (inputs []mrtest.Input, totalSize int) {
	for i := range 1 + d.drawInt(3) {
		in := mrtest.Input{Name: filepath.Join(directory, fmt.Sprint("events", i)), Text: generateEventFile(d, d.drawInt(pickOne(d, 2, 30, 1000)))}
		content := []byte(pickOne(d, "", "", "\ufeff") + in.Text)
		if d.drawBool(0.2) {
			content = compressWithGzip(t, content)
		}
		requireNoError(t, os.WriteFile(in.Name, content, 0o666))
		inputs, totalSize = append(inputs, in), totalSize+max(len(in.Text), 4096)
	}
	return inputs, totalSize
}

func compressWithGzip(t *testing.T, content []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	writer.Write(content)
	requireNoError(t, writer.Close())
	return compressed.Bytes()
}

func TestRandomTypedJobs(t *testing.T) {
	forEachSeed(t, 120, func(t *testing.T, seed uint64) {
		d, directory := newRandomSource(seed, "typed"), t.TempDir()
		a := generateTypedApp(d)
		inputs, size := writeEventFiles(t, d, directory)
		options := mrtest.Job{Inputs: inputs, MapOnly: d.drawBool(0.1), OutputFormat: pickOne(d, "text", "csv", "tsv", "jsonl", "excel"), Top: pickOne(d, 0, 0, 0, 7)}
		expected, err := mrtest.Run(t.Context(), a, options)
		requireNoError(t, err)

		for _, partitionCount := range []int{1, pickOne(d, 2, 3, 11)} {
			var actual strings.Builder
			job := Job{
				Inputs: []string{directory}, Out: "-", Stdout: &actual, MapOnly: options.MapOnly, OutputFormat: options.OutputFormat, Top: options.Top,
				Reduces: partitionCount, Workers: 1 + d.drawInt(4), Memory: pickOne[int64](d, 1, 100<<10, 1<<20, 0),
				Split: pickOne(d, 0, int64(size/100+d.drawInt(size>>d.drawInt(6)))),
			}
			t.Logf("%T: %d partitions, %d workers, memory %d, split %d", a.Typed, job.Reduces, job.Workers, job.Memory, job.Split)
			summary, err := Run(t.Context(), a, job)
			requireNoError(t, err)
			if !maps.Equal(summary.Counters, expected.Counters) {
				t.Fatalf("got the counters %v, expected %v", summary.Counters, expected.Counters)
			}
			if partitionCount == 1 || a.TotalOrder || job.MapOnly || job.Top > 0 || !program.GetTraits(a).HasReduce {
				expectText(t, actual.String(), expected.Output)
			} else {
				expectText(t, sortResultLines(actual.String()), sortResultLines(expected.Output))
			}
		}
	})
}

func sortResultLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
