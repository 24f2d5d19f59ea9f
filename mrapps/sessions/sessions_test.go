package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mrapps/internal/apptest"
)

func TestEntryPagesAreRanked(t *testing.T) {
	const log = `ann - - [04/Mar/2025:10:00:01 +0000] "GET /news?page=2 HTTP/1.1" 200 1
ann - - [04/Mar/2025:09:00:00 +0000] "GET /shop HTTP/1.1" 200 1 "-" "curl"
ann - - [04/Mar/2025:09:00:00 +0000] "GET /logo.png HTTP/1.1" 200 1

ann - - [04/Mar/2025:10:30:00 +0100] "GET /cart HTTP/1.1" 200 1
bob - B [x] [04/Mar/2025:09:10:00 +0000] "GET /shop" 200 1
eve - - [04/Mar/2025:09:10:00 +0000] "-" 408 - "-" "-"
eve - - [04/Mar/2025:09:1
`
	const otherLog = `cat - - [04/Mar/2025:09:10:00 +0000] "GET /about HTTP/1.1" 200 1`
	output, err := apptest.RunJob(t, apptest.LoadApp(t, "sessions.go"), mr.Job{Params: map[string]string{"output": "sessions"}}, log, otherLog)
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := output.ReadText(t, ""), "/shop 2\n/about 1\n/news 1\n"; actual != expected {
		t.Errorf("the results are %q, expected %q", actual, expected)
	}
	if expected := map[string]int64{"sessions": 4, "malformed lines": 2}; !maps.Equal(output.Counters, expected) {
		t.Errorf("the counters are %v, expected %v", output.Counters, expected)
	}
	sessions := slices.Sorted(strings.Lines(output.ReadText(t, "sessions")))
	if expected := "ann 2025-03-04T09:00:00Z 2025-03-04T09:30:00Z 3 /shop\n"; len(sessions) != 4 || sessions[0] != expected {
		t.Errorf("the sessions are %q, expected 4, the first of them %q", sessions, expected)
	}
}
