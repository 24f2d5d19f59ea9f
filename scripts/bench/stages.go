package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
)

// newStagesSuite compares the shipped apps of several stages with their peers.
func newStagesSuite() suite {
	newDuckDBPeer := func(name, query string) variant {
		const script = `duckdb -bail <<'END'
			set preserve_insertion_order = false;
			create view documents as from read_ndjson('in/*', columns={'id': 'BIGINT', 'text': 'VARCHAR'});
			copy (%s) to 'out/documents.jsonl' (format json);` + "\nEND"
		return newPeerVariant(name, "duckdb", fmt.Sprintf(script, query), compareWithBaseline(digestDocumentIDs))
	}
	newPythonPeer := func(module string, check resultCheck) variant {
		peer := newPeerVariant(module, "python3", `python3 "$ROOT/scripts/bench/dedup_peer.py" `+module+` in/* out/documents.jsonl`, check)
		peer.requiredPythonModule = module
		return peer
	}
	return suite{"stages", "A ratio is that run's wall time divided by ours: above 1, ours is faster. The peers of dedup keep neither the order nor the original lines.", []row{
		{name: "dedup", input: newGeneratedInput("duplicate-documents", 236e6, 1, generateDuplicateDocuments), variants: requireSpeedup(newMrrunVariant("dedup"), 2,
			newDuckDBPeer("DuckDB, by text", `select min(id) id, text from documents group by text`),
			newDuckDBPeer("DuckDB, by SHA-256", `from documents where id in (select min(id) from documents group by sha256(text))`),
			newPythonPeer("polars", compareWithBaseline(digestDocumentIDs)))},
		{name: "minhash", input: newGeneratedInput("duplicate-documents-24M", 24e6, 1, generateDuplicateDocuments), variants: requireSpeedup(newMrrunVariant("neardup"), 20,
			newPythonPeer("datasketch", compareDocumentCounts))},
		newPagerankRow(),
	}}
}

// generateDuplicateDocuments generates documents of 2,360 bytes on average. A tenth repeat an
// earlier text, and a tenth do so with one word of 100 changed.
func generateDuplicateDocuments(r *rand.Rand) lineGenerator {
	getID := newCounter()
	return func(b []byte) []byte {
		id, kind := getID(), r.IntN(10)
		seed := id
		if kind < 2 {
			seed = r.Uint64N(id + 1)
		}
		words := rand.New(rand.NewPCG(seed, 0))
		b = append(appendInteger(b, `{"id":`, int(id)), `,"text":"`...)
		for index := range 100 + words.IntN(460) {
			word := words.IntN(50_000)
			if kind == 1 && r.IntN(100) == 0 {
				word++
			}
			if b = append(appendName(b, "", word, 2, 10), ' '); index%40 == 39 {
				b = append(b, `\n`...)
			}
		}
		return append(b, `"}`...)
	}
}

// digestDocumentIDs digests the set of the first members of JSON objects.
func digestDocumentIDs(dir string) (uint64, error) {
	return foldLines(dir, func(sum uint64, line []byte) uint64 {
		id, _, _ := bytes.Cut(line, []byte(","))
		return sum + hashBytes(id)
	})
}

// compareDocumentCounts accepts what two random hash functions may give.
func compareDocumentCounts(t *trial) error {
	return t.runScript(`actual=$(cat out/* | wc -l) expected=$(cat ../0/out/mr-out-* | wc -l)
		difference=$((actual - expected))
		[ "${difference#-}" -le $((5 + expected / 200)) ] || { echo "WRONG RESULTS: $actual documents, expected about $expected"; exit 1; }`)
}
