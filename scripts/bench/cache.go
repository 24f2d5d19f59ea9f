package main

// newCacheSuite measures -cache with a CPU-bound Map on 100 log files.
func newCacheSuite() suite {
	var (
		logs            = newGeneratedInput("events", 400e6, 100, generateJSONLog)
		matchesBaseline = compareWithBaseline(digestLineSequence)
		uncached        = variant{name: "no cache", run: newScriptRunner("mrrun -out out events.so in/*")}.withApp("events")
		firstRun        = variant{name: "first run with -cache", run: newScriptRunner("mrrun -out out -cache cache events.so in/*")}.withApp("events")
		// The input of the setup run has one extra line, so a stale cache hit fails the check.
		rerun = variant{name: "rerun with one file changed", run: newScriptRunner("mrrun -out out -cache cache events.so logs/*"), setup: `
			mkdir logs
			cp in/* logs
			head -n 1 in/part-00000 >>logs/part-00050
			mrrun -out earlier -cache cache events.so logs/*
			cp in/part-00050 logs`}.withApp("events")
	)
	return suite{"cache", "A ratio is that run's wall time divided by that of the row's first run.", []row{
		{name: "first-run", input: logs, variants: []variant{uncached, firstRun.withCheck(matchesBaseline).withTarget(getWallSeconds, newUpperBound(1.15))}},
		{name: "rerun", input: logs, variants: []variant{rerun, firstRun.withCheck(matchesBaseline).withTarget(getWallSeconds, newLowerBound(10))}},
	}}
}
