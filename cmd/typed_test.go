package cmd_test

import "testing"

// retainingApp redeclares predeclared names and imports of the adapter, and retains its rows.
const retainingApp = `package main // the imports of the adapter precede this comment

import "iter"

const SortValues = true

type Task interface {
	Param(name string) string
	Count(name string, n int64)
}
type Row struct {
	Station     string
	Temperature float64
}
type Emit func(station string, temperature float64)

var unsafe, atomic, any, min, max, new, FuncValue int
var first *Row

func Map(t Task, row *Row, emit Emit) error {
	if first == nil {
		first = row
	}
	t.Count("rows", 1)
	emit(first.Station, row.Temperature)
	return nil
}

func Reduce(t Task, station string, values iter.Seq[float64], emit func(string)) error {
	for range values {
		emit(t.Param("prefix") + station)
		break
	}
	return nil
}
`

func TestStationsReadsCSVAndJSON(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{
		"a.csv":   "Temperature;Station\n1,5;Oslo\n-4;\"La Paz\"\n",
		"b.jsonl": `{"station":"Oslo","temperature":2.5}` + "\n" + `{"station":"Rome"}` + "\n",
		"bad.csv": "station,temperature\nOslo,1\nOslo,warm\nOslo,3\n",
	})
	env.expectOutput("mrrun -out both -reduces 1 stations a.csv b.jsonl; cat both/mr-out-*", "La Paz -4 -4 -4\nOslo 1.5 2 2.5\nRome 0 0 0\n")
	env.expectOutput("mrrun -out pairs -reduces 0 stations a.csv; cat pairs/mr-out-*", "Oslo 1.5 1.5 1.5 1\nLa Paz -4 -4 -4 1\n")
	env.expectOutput("mrrun -out skipped -skip-bad 1 stations bad.csv; cat skipped/mr-out-*", "Oslo 1 2 3\n")
	env.startCommand("mrrun -out failed stations bad.csv").expectExitCode(1).expectStderrOnce(`bad.csv:3: column 2 ("temperature"), value "warm"`)
}

func TestBuildAddsTheAdapter(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"job.go": retainingApp, "notes.txt": "text\n"})
	env.expectOutput(`mrrun -build job.so job.go; mrrun -build job.so job.go
		(echo station,temperature; seq 5000 | sed 's/$/,1/') >in.csv
		mrrun -out out -workers 1 -param prefix=s job.so in.csv; cat out/mr-out-*`, "s1\n")
	env.startCommand("mrrun -build notes.txt job.go").expectExitCode(2).expectStderrOnce("is not a Go plugin")
	env.expectOutput("cat notes.txt", "text\n")
}

func TestMismatchedTypesFailAtLoad(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"job.go": `package main
func Map(line string, emit func(string, int)) error { return nil }
func Combine(a, b int64) int64 { return a + b }`})
	env.startCommand("mrrun -build job.so job.go").expectExitCode(2).expectStderrOnce("expected func Combine(a, b int) int")
}
