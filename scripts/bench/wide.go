package main

import (
	"crypto/rand"
	"net"
	"os"
	"strings"
)

// wideInputSize is the size of this suite's generated inputs, large enough that
// startup time is negligible.
const wideInputSize = 200e6

// newWideSuite detects large slowdowns: each row compares an atypical input, setting
// or launcher with a typical baseline.
func newWideSuite() suite {
	var (
		text            = newKernelQuarterInput()
		lines           = newGeneratedInput("records-200M", wideInputSize, 2, newRecordFactory("", base64Alphabet))
		logs            = newGeneratedInput("log-200M", wideInputSize, 2, generateZipfLog)
		wc              = newMrrunVariant("wc")
		sort            = newMrrunVariant("sort")
		stats           = newMrrunVariant("logstats")
		matchesBaseline = compareWithBaseline(digestLineSet)
		maxSlowdown     = newUpperBound(2.5)
	)
	// newSlowdownRow bounds the time per byte of candidate relative to baseline.
	newSlowdownRow := func(name string, baseline, candidate variant) row {
		return row{name: name, variants: []variant{baseline, candidate.withTarget(getSecondsPerByte, maxSlowdown)}}
	}
	newWordCountRow := func(name string, words generatorFactory) row {
		return newSlowdownRow(name, wc.withInput(text), wc.withInput(newGeneratedInput(name, wideInputSize, 2, words)).withCheck(newWordCountCheck()))
	}
	newSortRow := func(name string, records generatorFactory) row {
		return newSlowdownRow(name, sort.withInput(lines), sort.withInput(newGeneratedInput(name, wideInputSize, 2, records)).withCheck(newSortCheck()))
	}
	newLogStatsRow := func(name string, requests generatorFactory) row {
		return newSlowdownRow(name, stats.withInput(logs), stats.withInput(newGeneratedInput(name, wideInputSize, 2, requests)).withCheck(newTotalsCheck(" ", parseLastNumber)))
	}
	// newEquivalenceRow compares variants that must produce the results of baseline.
	// Their decompressed inputs have equal size, so it compares wall times.
	newEquivalenceRow := func(name string, in *input, t target, baseline variant, others ...variant) row {
		r := row{name: name, input: in, variants: []variant{baseline}}
		for _, s := range others {
			r.variants = append(r.variants, s.withCheck(matchesBaseline).withTarget(getWallSeconds, t))
		}
		return r
	}
	socket := newClusterVariant("", "wc")

	return suite{"wide", "A ratio is that run's wall time per byte of decompressed input divided by that of the row's first run.", []row{
		newWordCountRow("chinese", generateChinese),
		newWordCountRow("russian", generateRussian),
		newWordCountRow("long-keys", generateLongWords),
		newWordCountRow("distinct-words", generateDistinctWords),
		newLogStatsRow("distinct-clients", generateDistinctClientLog),
		newLogStatsRow("hot-client", addHotLine(generateZipfLog)),
		newSortRow("hot-line", addHotLine(newRecordFactory("", base64Alphabet))),
		newSortRow("common-prefix", newRecordFactory(strings.Repeat("/long/path", 8), base64Alphabet)),
		newSortRow("sorted", generateSortedRecords),
		newSortRow("quotes-and-bad-utf8", newRecordFactory("", specialByteAlphabet)),
		newEquivalenceRow("gzip", text, maxSlowdown, wc, wc.withInput(newGzipInput(text))),
		// Pass the directory, because expanding 20,000 names would measure the shell.
		newEquivalenceRow("small-files", text, maxSlowdown, wc, variant{name: "mrrun wc", run: newScriptRunner("mrrun -out out wc in/")}.withInput(newSmallFilesInput(text))),
		newEquivalenceRow("reduces-wc", text, newUpperBound(1.5), wc, newMrrunVariant("-reduces 1 wc"), newMrrunVariant("-reduces 1000 wc")),
		newEquivalenceRow("reduces-sort", lines, newUpperBound(1.5), sort, newMrrunVariant("-reduces 1 sort"), newMrrunVariant("-reduces 1000 sort")),
		newEquivalenceRow("no-combiner", text, maxSlowdown, wc, newMrrunVariant("nocombine.so").withApp("nocombine")),
		newSlowdownRow("indexer", newMrrunVariant("wcclassic").withInput(text), newMrrunVariant("indexer").withInput(text).withCheck(compareWithBaseline(digestKeySet))),
		newSlowdownRow("join", sort.withInput(lines), newMrrunVariant(joinArguments).withCheck(checkJoin).withInput(newJoinInput())),
		newEquivalenceRow("ways-to-run", newKernelInput(), maxSlowdown, wc, socket, newLibraryVariant(""),
			variant{name: "mrrun wc.go, built before", run: newScriptRunner(`mrrun -out out "$ROOT/mrapps/wc/wc.go" in/*`),
				setup: `echo a | mrrun -out first "$ROOT/mrapps/wc/wc.go" -`}),
		newEquivalenceRow("tcp", newKernelInput(), newUpperBound(1.1), socket, variant{name: "the same over TCP", run: runOverTCP}),
		newEquivalenceRow("two-workers", newKernelInput(), newLowerBound(1.8), newMrrunVariant("-workers 2 wc"), newMrrunVariant("-workers 1 wc")),
		newEquivalenceRow("key-ranges", text, newLowerBound(1.7),
			newMrrunVariant("-workers 2 -reduces 1 nocombine.so").withApp("nocombine"), newMrrunVariant("-workers 1 -reduces 1 nocombine.so").withApp("nocombine")),
		newEquivalenceRow("key-ranges-join", newNarrowJoinInput(), target{},
			newMrrunVariant("-workers 2 -reduces 1 "+joinArguments), newMrrunVariant("-workers 1 -reduces 1 "+joinArguments)),
		{name: "fixed-cost", input: newGeneratedInput("one-line", 1, 1, generateHalfMillionWords), countRounds: multiplyRunsByFive, variants: []variant{wc}},
	}}
}

func runOverTCP(t *trial) error {
	if err := os.WriteFile(t.resolvePath("key"), []byte(rand.Text()+rand.Text()), 0o600); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	t.env = append(t.env, "MR_ADDR="+listener.Addr().String(), "MR_KEY_FILE="+t.resolvePath("key"))
	if err := listener.Close(); err != nil {
		return err
	}
	t.restartClock()
	return newClusterVariant("", "wc").run(t)
}
