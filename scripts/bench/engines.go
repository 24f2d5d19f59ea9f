package main

import (
	"fmt"
	"strings"
)

// newPolarsPeers returns a variant for each engine of Polars, since the faster one depends on
// the query. scriptFormat has a %s for the engine.
func newPolarsPeers(scriptFormat string, check resultCheck) (peers []variant) {
	for _, engine := range []string{"streaming", "in-memory"} {
		peer := newPeerVariant("Polars, "+engine, "python3", fmt.Sprintf(scriptFormat, engine), check)
		peer.requiredPythonModule = "polars"
		peers = append(peers, peer)
	}
	return peers
}

// newClickHousePeer returns a variant that writes the result of query to outputPath, in the
// ClickHouse format outputFormat.
func newClickHousePeer(query, outputPath, outputFormat string, check resultCheck) variant {
	const script = "node \"$ROOT/scripts/bench/clickhouse_peer.js\" <<'END'\ninsert into function file('%s', '%s') %s\nEND"
	peer := newPeerVariant("ClickHouse", "node", fmt.Sprintf(script, outputPath, outputFormat, query), check)
	peer.requiredNodeModule = "chdb"
	return peer
}

// A textQuery is a workload of the peers suite for each query engine.
type textQuery struct {
	polarsName string // in polars_text_peer.py
	duckDB     string // its columns are separated by spaces
	clickHouse string // one column, the line
	digest     digestFunc
}

// listPeers returns a variant for each engine, followed by others.
func (q textQuery) listPeers(others ...variant) []variant {
	check := compareWithBaseline(q.digest)
	peers := newPolarsPeers(`python3 -B "$ROOT/scripts/bench/polars_text_peer.py" %s `+q.polarsName, check)
	peers = append(peers, newDuckDBVariant(q.duckDB, q.digest), newClickHousePeer(q.clickHouse, "out/rows", "RawBLOB", check))
	return append(peers, others...)
}

const clickHouseLines = `file('in/*', 'LineAsString', 'line String')`

var (
	wordCountQuery = textQuery{
		polarsName: "wc", duckDB: buildDuckDBWordCount(`[\pL\pM]+`), digest: digestLineSet,
		clickHouse: `select concat(w, ' ', count(), '\n') from ` + clickHouseLines + ` array join extractAll(line, '[\\pL\\pM]+') as w group by w order by w`,
	}
	wordPairsQuery = textQuery{
		polarsName: "wordpairs", digest: digestLineSet,
		duckDB: `select a || ' ' || b p, count(*) from (select unnest(w[:-2]) a, unnest(w[2:]) b
			from (select [x for x in string_split(l, ' ') if x <> ''] w from ` + duckLines + `)) group by p order by p`,
		clickHouse: `select concat(p, ' ', count(), '\n') from (select arrayFilter(x -> x != '', splitByChar(' ', line)) w from ` + clickHouseLines + `)
			array join arrayMap((a, b) -> concat(a, ' ', b), arrayPopBack(w), arrayPopFront(w)) as p group by p order by p`,
	}
	logStatsQuery = textQuery{
		polarsName: "logstats", digest: digestLineSet,
		duckDB: `select column0, sum(column7) from read_csv('in/*', header=false, delim=' ', quote='"') group by 1 order by 1`,
		clickHouse: `select concat(client, ' ', sum(toInt64(substringIndex(line, ' ', -1))), '\n') from ` + clickHouseLines + `
			group by substringIndex(line, ' ', 1) as client order by client`,
	}
	sortQuery = textQuery{
		polarsName: "sort", digest: digestLineSequence,
		duckDB:     `select l from ` + duckLines + ` order by l`,
		clickHouse: `select concat(line, '\n') from ` + clickHouseLines + ` order by line`,
	}
	joinQuery = textQuery{
		polarsName: "join", digest: digestLineSet,
		duckDB: `select concat_ws(E'\t', k, l.v, r.v) from read_csv('in/left', ` + duckTableOptions + `) l
			join read_csv('in/right', ` + duckTableOptions + `) r using (k)`,
		clickHouse: `select concat(r.k, '\t', l.v, '\t', r.v, '\n') from file('in/right', 'TSVRaw', 'k String, v String') r
			join file('in/left', 'TSVRaw', 'k String, v String') l on l.k = r.k`,
	}
)

const duckTableOptions = `header=false, auto_detect=false, delim=E'\t', quote='', escape='', columns={'k': 'VARCHAR', 'v': 'VARCHAR'}`

// A rowQuery is a workload of the rows suite for each query engine.
type rowQuery struct {
	polarsName         string // in polars_peer.py
	duckDB, clickHouse string
}

func (q rowQuery) listPeers() []variant {
	const duckDBScript = "duckdb -bail <<'END'\nset preserve_insertion_order = false;\ncopy (%s) to 'out/rows.csv' (format csv, header true);\nEND"
	return append(newPolarsPeers(`python3 "$ROOT/scripts/bench/polars_peer.py" %s `+q.polarsName+` in/* out/rows.csv`, compareCSVWithBaseline),
		newPeerVariant("DuckDB", "duckdb", fmt.Sprintf(duckDBScript, q.duckDB), compareCSVWithBaseline),
		newClickHousePeer(q.clickHouse, "out/rows.csv", "CSVWithNames", compareCSVWithBaseline))
}

// newCSVQuery returns the query that selects aggregates of floatColumn by keyColumn, from a
// file with header. The other columns are strings.
func newCSVQuery(polarsName, header, keyColumn, floatColumn, aggregates string) rowQuery {
	var columns []string
	for name := range strings.SplitSeq(header, ",") {
		columnType := "VARCHAR"
		if name == floatColumn {
			columnType = "DOUBLE"
		}
		columns = append(columns, fmt.Sprintf("'%s': '%s'", name, columnType))
	}
	buildQuery := func(scan string) string {
		return fmt.Sprintf("select %s, %s from %s group by 1", keyColumn, aggregates, scan)
	}
	return rowQuery{
		polarsName,
		buildQuery(`read_csv('in/*', auto_detect=false, header=true, delim=',', quote='"', escape='"', columns={` + strings.Join(columns, ", ") + "})"),
		buildQuery(fmt.Sprintf("file('in/*', 'CSVWithNames', '%s String, %s Float64')", keyColumn, floatColumn)),
	}
}
