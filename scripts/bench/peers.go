package main

import (
	"fmt"
	"slices"
)

const joinArguments = "-param left=in/left -param right=in/right join"

const grepPattern = `'spin_lock_irq(save)?\('`

func newAccessLogInput() *input { return newGeneratedInput("log", 819e6, 1, generateZipfLog) }
func newRandomRecordsInput() *input {
	return newGeneratedInput("records", 1e9, 1, newRecordFactory("", base64Alphabet))
}

// newPeersSuite compares mrrun, with default flags, with tuned invocations of other
// programs.
func newPeersSuite(withSpark bool) suite {
	var (
		ascii   = compareWithBaseline(newWordCountDigest(isASCIILetter))
		trMawk  = newPeerVariant("parallel tr + mawk (ASCII only)", "mawk", buildWordCountScript(), ascii)
		sparkWC = newSparkVariant("wc", digestLineSet)
		gnuGrep = "grep -ahE " + grepPattern
	)
	rows := []row{
		{name: "wc", input: newKernelInput(), variants: requireSpeedup(newMrrunVariant("wc").withWorkerPeak(), 6, wordCountQuery.listPeers(trMawk, sparkWC)...)},
		{name: "wc-prose", input: newProseInput(), variants: requireSpeedup(newMrrunVariant("wc"), 6, wordCountQuery.listPeers(trMawk, sparkWC)...)},
		{name: "wc-small", input: newBooksInput(), countRounds: multiplyRunsByFive, variants: requireSpeedup(newMrrunVariant("wc"), 2, wordCountQuery.listPeers(
			newPeerVariant("tr + sort + uniq -c (ASCII only)", "tr", `cat in/* | tr -cs A-Za-z '\n' | sort | uniq -c >out/counts`, ascii),
			trMawk, sparkWC)...)},
		{name: "wc-classic", input: newKernelInput(), variants: requireSpeedup(newMrrunVariant("wcclassic"), 1, newDuckDBVariant(buildDuckDBWordCount(`\pL+`), digestLineSet))},
		{name: "word-pairs", input: newDictionaryInput(), variants: requireSpeedup(newMrrunVariant("wordpairs.so").withApp("wordpairs"), 3, wordPairsQuery.listPeers()...)},
		{name: "logstats", input: newAccessLogInput(), variants: requireSpeedup(newMrrunVariant("logstats"), 3, logStatsQuery.listPeers(
			newPeerVariant("mawk", "mawk", `mawk '{ sum[$1] += $10 } END { for (c in sum) printf "%s %.0f\n", c, sum[c] }' in/* >out/sums`, compareWithBaseline(digestLineSet)),
			newSparkVariant("logstats", digestLineSet))...)},
		{name: "sort", input: newRandomRecordsInput(), variants: append(requireSpeedup(newMrrunVariant("sort").withWorkerPeak(), 4, sortQuery.listPeers(
			newPeerVariant("GNU sort", "sort", `sort --parallel=$CORES -S 4G -T . -o out/sorted in/*`, compareWithBaseline(digestLineSequence)),
			newSparkVariant("sort", digestLineSequence))...),
			newIOOnlyVariant("read, write, sync", `dd bs=1M if=in/part-00000 of=out/copy`),
			newIOOnlyVariant("the same through one more file", `dd bs=1M if=in/part-00000 of=between; dd bs=1M if=between of=out/copy; rm between`))},
		{name: "join", input: newNarrowJoinInput(), variants: requireSpeedup(newMrrunVariant(joinArguments), 2, joinQuery.listPeers()...)},
		{name: "grep", input: newKernelInput(), countRounds: multiplyRunsByFive, variants: append(requireSpeedup(newMrrunVariant("-param pattern="+grepPattern+" grep"), 1,
			newPeerVariant("GNU grep", "grep", gnuGrep+" in/* >out/lines", compareWithBaseline(digestLineSequence)),
			newPeerVariant("GNU grep, a process per core", "grep", buildPerCoreScript(gnuGrep+" $files >out/$core || [ $? = 1 ]"), compareWithBaseline(digestLineSet)),
			newPeerVariant("ripgrep", "rg", "rg -aIN "+grepPattern+" in/* >out/lines", compareWithBaseline(digestLineSet))),
			newIOOnlyVariant("read, write, sync", buildPerCoreScript(`cat $files >/dev/null`)+`cat ../0/out/mr-out-* >out/lines`))},
		{name: "commands", input: newKernelQuarterInput(), variants: requireSpeedup(
			variant{name: "mrrun, two mawk scripts", run: newScriptRunner(awkScripts + `mrrun -out out -mapper "$mapper" -reducer "$reducer" in/*`)}, 1.6,
			newPeerVariant("mapper, sort, reducer in a pipe", "mawk", awkScripts+`cat in/* | eval "$mapper" | sort --parallel=$CORES -S 4G -T . | eval "$reducer" >out/counts`, compareWithBaseline(digestLineSet)))},
	}
	for i := range rows {
		rows[i].variants = slices.DeleteFunc(rows[i].variants, func(s variant) bool { return s.requiredProgram == sparkSubmit && !withSpark })
	}
	return suite{"peers", "A ratio is that run's wall time divided by mrrun's: above 1, mrrun is faster.", rows}
}

// requireSpeedup returns baseline followed by peers, each with the target that
// baseline is faster by factor.
func requireSpeedup(baseline variant, factor float64, peers ...variant) []variant {
	for i := range peers {
		peers[i].target = newLowerBound(factor)
	}
	return append([]variant{baseline}, peers...)
}

func newPeerVariant(name, requiredProgram, script string, c resultCheck) variant {
	return variant{name: name, requiredProgram: requiredProgram, isPeer: true, run: newScriptRunner(script), check: c, measure: getWallSeconds}
}

// newIOOnlyVariant returns a variant that only copies the row's data, as a lower bound
// on its time.
func newIOOnlyVariant(name, script string) variant {
	return variant{name: "floor: " + name, run: newScriptRunner(script), measure: getWallSeconds}
}

const duckLines = `read_csv('in/*', header=false, columns={'l':'VARCHAR'}, delim=E'\x01', quote='', escape='', auto_detect=false, strict_mode=false, new_line='\n')`

func newDuckDBVariant(query string, d digestFunc) variant {
	const script = "duckdb -bail <<'END'\ncopy (%s) to 'out/rows' (format csv, header false, delimiter ' ', quote '', escape '');\nEND"
	return newPeerVariant("DuckDB", "duckdb", fmt.Sprintf(script, query), compareWithBaseline(d))
}

const sparkSubmit = "spark-submit"

func newSparkVariant(job string, d digestFunc) variant {
	const script = `SPARK_LOCAL_IP=127.0.0.1 spark-submit --master "local[$CORES]" --driver-memory 4g \
		--conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=$((2 * CORES)) "$ROOT/scripts/bench/spark.py" `
	return newPeerVariant("Spark", sparkSubmit, script+job, compareWithBaseline(d))
}

// buildPerCoreScript returns a script that runs command concurrently, once per core,
// with the core index in $core and that core's input files in $files.
func buildPerCoreScript(command string) string {
	return `
		set -- in/*
		core=0
		while [ $core -lt $CORES ] && [ $core -lt $# ]; do
			files= i=0
			for f; do
				[ $((i % CORES)) != $core ] || files="$files $f"
				i=$((i + 1))
			done
			{ ` + command + `; } &
			pids="$pids $!" core=$((core + 1))
		done
		for pid in $pids; do wait $pid; done
	`
}

// buildWordCountScript returns a script that counts words on each core and then sums
// the counts.
func buildWordCountScript() string {
	const printAll = `END { for (w in n) print w, n[w] }`
	return buildPerCoreScript(`cat $files | tr -cs A-Za-z '\n' | mawk '{ n[$0]++ } `+printAll+`' >counts-$core`) +
		`mawk 'NF == 2 { n[$1] += $2 } ` + printAll + `' counts-* | sort >out/counts`
}

// awkScripts sets $mapper and $reducer to the commands of a word count.
const awkScripts = `
	mapper='mawk -f "$ROOT/scripts/bench/apps/mapper.awk"'
	reducer='mawk -f "$ROOT/scripts/bench/apps/reducer.awk"'
`

func buildDuckDBWordCount(wordPattern string) string {
	return `select w, count(*) from (select unnest(regexp_extract_all(l, '` + wordPattern + `')) w from ` + duckLines + `) group by w order by w`
}
