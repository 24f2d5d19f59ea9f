package status

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestSnapshotLine(t *testing.T) {
	sampleWorkers := []Worker{{}, {Gone: true}, {}}
	newRunningSnapshot := func(workers []Worker, phases ...Phase) Snapshot {
		return Snapshot{State: Running, Elapsed: 61, Workers: workers, Phases: phases}
	}
	for expected, s := range map[string]Snapshot{
		"waiting for a worker, 3s":              {State: Waiting, Elapsed: 3.2},
		"publishing, 1h01m":                     {State: Publishing, Elapsed: 3700},
		"1 worker, 2 retries, 0s so far":        {State: Running, Workers: sampleWorkers[:1], Retries: 2},
		"map 0/8 (0%), 2 workers, 1m01s so far": newRunningSnapshot(sampleWorkers, Phase{Name: "map", Tasks: 8, Running: 2}),
		"map 0/2,001 (49%), about 16m40s left, 2.4 MB read at 40 kB/s, 20 files, 2 workers, 1m01s so far": {
			State: Running, Elapsed: 61, Workers: sampleWorkers, Left: new(1000.0),
			Phases: []Phase{{Name: "map", Tasks: 2001, PhaseDetail: PhaseDetail{Progress: 0.499, BytesRead: 24e5, Rate: 4e4, Files: 20}}},
		},
		"3 Rank reduce 0/2 (0%), 2 workers, 1m01s so far":   newRunningSnapshot(sampleWorkers, Phase{Name: "3 Rank map", Tasks: 1, Done: 1}, Phase{Name: "3 Rank reduce", Tasks: 2}),
		"map 7/7 so far, 2 workers, 1m01s so far":           newRunningSnapshot(sampleWorkers, Phase{Name: "map", Tasks: 7, Done: 7, PhaseDetail: PhaseDetail{Growing: true}}),
		"map 1/2 (50%), waiting for a worker, 1m01s so far": newRunningSnapshot(sampleWorkers[1:2], Phase{Name: "map", Tasks: 2, Done: 1, PhaseDetail: PhaseDetail{Progress: 0.5}}),
	} {
		if actual := s.FormatLine(); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestSummaryLine(t *testing.T) {
	s := Summary{Inputs: 1, Seconds: 0.5, Files: []File{{Bytes: 600}, {Bytes: 600}}, Phases: []Phase{{Name: "map", Tasks: 9, BytesIn: 643e6}}}
	plain := "1 input (643 MB) -> 2 result files (1.2 kB) in 0.50s"
	if actual := s.FormatLine(); actual != plain {
		t.Errorf("got %q, expected %q", actual, plain)
	}
	s.Retries, s.Backups, s.Skipped, s.Phases[0].Resumed, s.Phases[0].Cached = 1, 2, 3, 4, 5
	s.Counters = map[string]int64{"b\x1b\n": -1, "a": 7}
	expected := plain + `, 1 retry, 2 backups, 4 tasks resumed, 5 of 9 map tasks from the cache, 3 bad lines skipped (see _SKIPPED); a=7, b\x1b\n=-1`
	if actual := s.FormatLine(); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
	for i := range maxCounters {
		s.Counters[fmt.Sprintf("c%02d", i)] = 1
	}
	if actual := s.FormatLine(); !strings.HasSuffix(actual, "c09=1, and 2 more in _SUCCESS") {
		t.Errorf("got %q", actual)
	}
	if actual := s.FormatStdoutLine(); !strings.HasSuffix(actual, "c11=1") || strings.Contains(actual, "_S") || strings.Contains(actual, "result file") {
		t.Errorf("got %q, expected every counter and no file", actual)
	}
}

func TestRemoveColorCodes(t *testing.T) {
	for text, expected := range map[string]string{
		"\x1b[1;31merror\x1b[0m: 5m\x1b[m": "error: 5m", "\x1b[2Jm\x1b[": "\x1b[2Jm\x1b[", "": "",
	} {
		if actual := removeColorCodes(text); actual != expected {
			t.Errorf("removeColorCodes(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestFormatBytes(t *testing.T) {
	for n, expected := range map[int64]string{
		0: "0 B", 999: "999 B", 1000: "1.0 kB", 9949: "9.9 kB", 9951: "10 kB", 999_499: "999 kB", 999_500: "1.0 MB", math.MaxInt64: "9.2 EB",
	} {
		if actual := FormatBytes(n); actual != expected {
			t.Errorf("Bytes(%d) = %q, expected %q", n, actual, expected)
		}
	}
}
