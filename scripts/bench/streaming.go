package main

import (
	"fmt"
	"math/rand/v2"
)

// newStreamingSuite compares mrstreaming with the pipeline by which people try a Hadoop
// Streaming job on one machine.
func newStreamingSuite() suite {
	const (
		wordCount = `mrstreaming -input in -output out -overwrite -files "$ROOT/scripts/bench/apps/mapper.awk,$ROOT/scripts/bench/apps/reducer.awk" \
			-mapper 'mawk -f mapper.awk' -reducer 'mawk -f reducer.awk'`
		secondarySort = `mrstreaming -D stream.num.map.output.key.fields=2 \
			-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
			-D mapreduce.partition.keycomparator.options='-k1,1 -k2,2nr' -input in -output out -overwrite -mapper cat -reducer cat`
		sortCommand = `sort --parallel=$CORES -S 4G -T .`
	)
	scores := func(r *rand.Rand) lineGenerator {
		return func(b []byte) []byte {
			return fmt.Appendf(b, "user%d\t%d\t%016x", r.IntN(100_000), r.Int64N(1e15), r.Uint64())
		}
	}
	matchesBaseline := compareWithBaseline(digestLineSequence)
	return suite{"streaming", "A ratio is that run's wall time divided by mrstreaming's, which has Hadoop's default of one reducer.", []row{
		{name: "hadoop-wc", input: newKernelQuarterInput(), variants: requireSpeedup(variant{name: "mrstreaming, two mawk scripts", run: newScriptRunner(wordCount)}, 1,
			newPeerVariant("mapper, sort, reducer in a pipe", "mawk", awkScripts+`cat in/* | eval "$mapper" | `+sortCommand+` | eval "$reducer" >out/counts`, matchesBaseline))},
		{name: "hadoop-keys", input: newGeneratedInput("scores", 200e6, 4, scores), variants: requireSpeedup(variant{name: "mrstreaming, -k1,1 -k2,2nr", run: newScriptRunner(secondarySort)}, 1,
			newPeerVariant("cat, sort, cat in a pipe", "sort", `cat in/* | `+sortCommand+` -k1,1 -k2,2nr | cat >out/sorted`, matchesBaseline))},
	}}
}
