package main

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// newFinishedTrial returns a trial whose input file contains in and whose result file
// contains out.
func newFinishedTrial(t *testing.T, in, out string) *trial {
	tr := &trial{dir: t.TempDir()}
	files := fstest.MapFS{"in/text": {Data: []byte(in)}, "out/text": {Data: []byte(out)}, "out/_SUCCESS": {Data: []byte("{}")}}
	if err := os.CopyFS(tr.dir, files); err != nil {
		t.Fatal(err)
	}
	return tr
}

func TestChecksRejectIncorrectResults(t *testing.T) {
	for _, c := range []struct {
		name, given  string // given is the input, and the baseline's results
		check        resultCheck
		right, wrong string
	}{
		{"sequence", "a\nb\n", compareWithBaseline(digestLineSequence), "a\nb\n", "b\na\n"},
		{"set", "a\nb\n", compareWithBaseline(digestLineSet), "b\na\n", "a\nb\nb\n"},
		{"set with nothing", "a\n", compareWithBaseline(digestLineSet), "a\n", ""},
		{"keys", "a 1\nb 2\n", compareWithBaseline(digestKeySet), "b 1 x\na 1 x\n", "a 1\nc 2\n"},
		{"ASCII words", "naïve 2\nna 1\n", compareWithBaseline(newWordCountDigest(isASCIILetter)), "  9 \n  3 na\n  2 ve\n", "  2 na\n  3 ve\n"},
		{"words", "я a, я\n", newWordCountCheck(), "a 1\nя 2\n", "a 2\nя 1\n"},
		{"order", "b\na\n", newSortCheck(), "a\nb\n", "b\na\n"},
		{"sorted lines", "b\na\na\n", newSortCheck(), "a\na\nb\n", "a\nb\n"},
		{"CSV floats", "k,v\na,0.3\nb,2\n", compareCSVWithBaseline, "key,value\nb,2.0\n\"a\",0.30000000000000004\n", "k,v\na,0.300001\nb,2\n"},
		{"CSV keys", "k,v\na,0\n", compareCSVWithBaseline, "k,v\na,0\n", "k,v\na,0\na,0\n"},
		{"CSV columns", "k,v,w\na,1,2\n", compareCSVWithBaseline, "k,v,w\na,1,2\n", "k,v,w\na,2,1\n"},
		{"CSV NaN", "k,v\na,1\n", compareCSVWithBaseline, "k,v\na,1\n", "k,v\na,NaN\n"},
		{"file hashes", "0f /in/a\n1e /in/b\n", compareWithBaseline(digestFileHashes), "1e  in/b\n0f  in/a\n", "1e  in/a\n0f  in/b\n"},
		{"totals", "a x 1\nb x 5\na x 2\n", newTotalsCheck(" ", parseLastNumber), "a 3\nb 5\n", "a 5\nb 3\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			try := func(results string) error {
				tr := newFinishedTrial(t, c.given, results)
				tr.baseline = newFinishedTrial(t, c.given, c.given)
				return c.check(tr)
			}
			if err := try(c.right); err != nil {
				t.Errorf("results %q: %v", c.right, err)
			}
			if err := try(c.wrong); !errors.Is(err, errWrongResults) {
				t.Errorf("results %q: error %v, expected wrong results", c.wrong, err)
			}
		})
	}
}

func newTimedEntry(s variant, seconds ...time.Duration) *entry {
	e := &entry{variant: s}
	for _, n := range seconds {
		e.samples = append(e.samples, sample{wallTime: n * time.Second, cpuTime: 2 * n * time.Second, peakMemory: 5e6})
	}
	return e
}

func TestTableComparesMediansWithTargets(t *testing.T) {
	var actual bytes.Buffer
	printRow(&actual, "row", []*entry{
		newTimedEntry(variant{name: "ours"}, 9, 1, 2),
		newTimedEntry(variant{name: "slow"}.withTarget(getWallSeconds, newLowerBound(2)), 3, 5),
		newTimedEntry(variant{name: "slower"}.withTarget(getWallSeconds, newUpperBound(2)), 5),
	})
	const expected = `| row | ours | 2.00 | 4.00 | 5 |  |  |  |
|  | slow | 4.00 | 8.00 | 5 | 2.00 | ≥ 2 | yes |
|  | slower | 5.00 | 10.00 | 5 | 2.50 | ≤ 2 | **no** |
`
	if actual.String() != expected {
		t.Errorf("got\n%swant\n%s", &actual, expected)
	}
}

func TestOnlySlowPeersAreExcludedFromLaterRounds(t *testing.T) {
	var names []string
	for _, e := range excludeSlowPeers([]*entry{
		newTimedEntry(variant{name: "ours"}, 99),
		newTimedEntry(variant{name: "rival", isPeer: true, target: newLowerBound(2)}, 10),
		newTimedEntry(variant{name: "close", isPeer: true, target: newLowerBound(2)}, 12),
		newTimedEntry(variant{name: "behind", isPeer: true, target: newLowerBound(2)}, 30),
		newTimedEntry(variant{name: "bystander", isPeer: true}, 1),
	}) {
		names = append(names, e.name)
	}
	if actual, expected := strings.Join(names, " "), "ours rival close bystander"; actual != expected {
		t.Errorf("contenders: %s, expected %s", actual, expected)
	}
}
