package main

import (
	"fmt"
	"math/rand/v2"
)

// duckDBPagerank runs as many rounds as the baseline did. It numbers the pages first, which
// makes a round much faster.
const duckDBPagerank = `rounds=$(jq '.counters | .updates / .pages' ../0/out/_SUCCESS)
{
	echo "set preserve_insertion_order = false;
	create table named as from read_csv('in/*', header=false, delim=' ', auto_detect=false, columns={'source': 'VARCHAR', 'target': 'VARCHAR'});
	create table pages as select (row_number() over ())::integer id, name, sum(n) as degree
		from (select source as name, 1 n from named union all select target, 0 from named) group by name;
	create table links as select s.id as source, t.id as target from named join pages s on source = s.name join pages t on target = t.name;
	set variable n = (select count(*) from pages);
	create table ranks as select id, degree::integer as degree, 1 / getvariable('n') as rank from pages;"
	for round in $(seq "$rounds"); do
		echo "create or replace table ranks as select id, degree, 0.85 * coalesce(received, 0) +
			(0.15 + 0.85 * (select coalesce(sum(rank), 0) from ranks where degree = 0)) / getvariable('n') as rank
		from ranks left join (select target as id, sum(share) received
			from links join (select id as source, rank / degree as share from ranks where degree > 0) using (source) group by 1) using (id);"
	done
	echo "copy (select name, rank from ranks join pages using (id)) to 'out/ranks' (header false, delimiter ' ');"
} | duckdb -bail`

// newPagerankRow ranks 500,000 pages with 5 million links.
func newPagerankRow() row {
	links := func(r *rand.Rand) lineGenerator {
		const pages = 500_000
		popular := newZipfSampler(r, pages)
		return func(b []byte) []byte { return fmt.Appendf(b, "p%d p%d", r.IntN(pages), popular()) }
	}
	// Ranks are floating point, so they are compared with a tolerance.
	checkRanks := func(t *trial) error {
		return t.runScript(`mawk '{ d[$1] += FILENAME ~ /^out/ ? $2 : -$2 }
			END { for (p in d) sum += d[p] < 0 ? -d[p] : d[p]
				if (sum > 1e-5) { print "WRONG RESULTS: the ranks differ by " sum " in all"; exit 1 } }' out/ranks ../0/out/mr-out-*`)
	}
	baseline := variant{name: "mrapps/pagerank", run: newScriptRunner(`"$ROOT/bin/bench/pagerank" -out out in/*`),
		setup: `go -C "$ROOT" build -o bin/bench/ ./mrapps/pagerank`}
	return row{name: "pagerank", countRounds: runOnce, input: newGeneratedInput("links-5M", 62e6, 2, links),
		variants: requireSpeedup(baseline, 2, newPeerVariant("DuckDB", "duckdb", duckDBPagerank, checkRanks))}
}
