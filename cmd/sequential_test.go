package cmd_test

import "testing"

const (
	weatherCSV     = "Weather\r\ntemperature;station\r\n1,5;\"New\r\nYork\"\r\n4;Oslo\r\n"
	weatherJSON    = `{"station":"Oslo","temperature":-2,"wind":NaN}` + "\n"
	weatherResults = "New\r\nYork 1.5 1.5 1.5\nOslo -2 1 4\n"
)

func newWeatherEnvironment(t *testing.T) *testEnvironment {
	return newTestEnvironment(t, map[string]string{"a.csv": weatherCSV, "b.jsonl": weatherJSON, "bad": "station,temperature\n\"a\nb\",1\nc,warm\n"})
}

func TestSequentialMatchesEngineForEachOption(t *testing.T) {
	env := newWeatherEnvironment(t)
	env.expectOutput("mrsequential -out - stations a.csv b.jsonl", weatherResults)
	env.expectOutput("mkdir in; gzip -c a.csv > in/a.csv.gz; cp b.jsonl in/_b.jsonl; tar -cf all.tar a.csv b.jsonl", "")
	for _, arguments := range []string{
		"-output-format excel stations all.tar",
		"-output-format jsonl -top 1 stations in b.jsonl",
		"-hidden -include '*.jsonl' -format jsonl stations in",
		"-decoder 'sed s/Oslo/Bergen/' -limit 2 stations b.jsonl b.jsonl a.csv",
		"-output-format csv -top 3 -limit 2 wc a.csv",
		"-format raw -mapper cksum in",
	} {
		env.expectOutput("mrrun -reduces 1 -out - "+arguments+" > expected; test -s expected; mrsequential -out - "+arguments+" | cmp - expected", "")
	}
	env.expectOutput("mrsequential -out results -output-format tsv -compress gzip stations b.jsonl; gzip -dc results/mr-out-0.tsv.gz",
		"Station\tMin\tMean\tMax\nOslo\t-2.0\t-2.0\t-2.0\n")
	env.expectOutput("seq 200000 > numbers; { mrsequential -out - sort numbers && touch succeeded; } | head -1; test -e succeeded", "1\n")
	env.startCommand("mrsequential -out - stations bad").expectExitCode(1).expectStderrOnce(`bad:4, "c,warm": column 2 ("temperature")`)
}

func TestQuotedCRIsKeptInAFileWithCRLineEnds(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"mac.csv": "station,temperature\r\"a\rb\",1\r"})
	const expected = "a\rb 1 1 1\n"
	env.expectOutput("mrrun -out - stations mac.csv", expected)
	env.expectOutput("mrsequential -out - stations mac.csv", expected)
	env.expectOutput("mrworker -step map stations < mac.csv | mrworker -step reduce stations", expected)
	server := env.startCommand("exec mrlive serve stations")
	env.expectOutput("mrlive send mac.csv; mrlive show; mrlive stop", expected)
	server.expectExitCode(0)
}

func TestCheckStepAndLiveTakeTypedApps(t *testing.T) {
	env := newWeatherEnvironment(t)
	env.expectOutput("mrrun -check stations a.csv b.jsonl", "").expectStderrOnce("no mistakes found in a sample (lines: 3, files: 2)")
	env.expectOutput("for file in a.csv b.jsonl; do mrworker -step map stations < $file; done | sort | mrworker -step reduce stations", weatherResults)

	for _, line := range []string{"mrlive send a.csv", "mrlive send < b.jsonl"} {
		server := env.startCommand("exec mrlive serve -state state stations")
		env.expectOutput(line+"; mrlive stop", "")
		server.expectExitCode(0)
	}
	server := env.startCommand("exec mrlive serve -state state stations")
	env.expectOutput("mrlive show; mrlive show -top 1; mrlive stop", weatherResults+"Oslo -2 1 4\n")
	server.expectExitCode(0)
}
