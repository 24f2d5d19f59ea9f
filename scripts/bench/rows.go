package main

import (
	"strings"
)

// newRowsSuite compares typed apps on CSV and JSON Lines with DuckDB, Polars and ClickHouse.
func newRowsSuite() suite {
	const variationSize = 200e6
	var (
		events       = newTableInput("nested-events", "events.jsonl", "", 569e6, newEventFactory(false))
		zstdEvents   = newCompressedInput(events, "zstd", ".zst")
		gzipEvents   = newCompressedInput(events, "gzip", ".gz")
		fewerEvents  = newTableInput("nested-events-200M", "events.jsonl", "", variationSize, newEventFactory(false))
		shuffled     = newTableInput("shuffled-events", "events.jsonl", "", variationSize, newEventFactory(true))
		documents    = newTableInput("escaped-documents", "documents.jsonl", "", variationSize, generateDocuments)
		orders       = newTableInput("quoted-orders", "orders.csv", orderHeader, 409e6, generateOrders)
		measurements = newTableInput("measurements", "measurements.csv", measurementHeader, 565e6, generateMeasurements)
		wideRows     = newTableInput("wide-rows", "wide.csv", buildWideHeader(), variationSize, generateWideRows)
		millionKeys  = newTableInput("million-keys", "amounts.csv", millionKeysHeader, variationSize, generateMillionKeys)

		purchases     = newCSVOutputVariant("", "purchases")
		amounts       = newCSVOutputVariant("", "amounts")
		igzip         = newCSVOutputVariant("-decoder 'igzip -dc'", "purchases")
		purchasePeers = purchasesQuery.listPeers()
		gunzip        = newIOOnlyVariant("compress/gzip alone", `"$ROOT/bin/bench/gunzip" <in/events.jsonl.gz`)
	)
	igzip.requiredProgram = "igzip"
	gunzip.setup = `go -C "$ROOT" build -buildvcs=false -o bin/bench/ ./scripts/bench/apps/gunzip`
	gunzip.target = newLowerBound(0.87) // mrrun takes at most 15% longer

	newRow := func(name string, in *input, baseline variant, factor float64, peers []variant, others ...variant) row {
		return row{name: name, input: in, variants: append(requireSpeedup(baseline, factor, peers...), others...)}
	}
	newAmountPeers := func(header string) []variant {
		return newCSVQuery("amounts", header, "category", "amount", "sum(amount)").listPeers()
	}
	return suite{"rows", "A ratio is that run's wall time divided by mrrun's: above 1, mrrun is faster.", []row{
		newRow("jsonl", events, purchases, 2, purchasePeers),
		newRow("jsonl-zstd", zstdEvents, purchases, 1.2, purchasePeers, newIOOnlyVariant("zstd alone", "zstd -dc in/* >/dev/null")),
		newRow("jsonl-igzip", gzipEvents, igzip, 2, purchasePeers, newIOOnlyVariant("igzip alone", "igzip -dc in/* >/dev/null")),
		// The peers have no target here; they verify the results.
		newRow("jsonl-gzip", gzipEvents, purchases, 0, purchasePeers, gunzip),
		newRow("quoted-csv", orders, amounts, 2, newAmountPeers(orderHeader)),
		newRow("stations", measurements, newMrrunVariant("-output-format csv stations"), 3,
			newCSVQuery("stations", measurementHeader, "station", "temperature", "min(temperature), avg(temperature), max(temperature)").listPeers()),
		newRow("wide-rows", wideRows, amounts, 1, newAmountPeers(buildWideHeader())),
		newRow("long-strings", documents, newCSVOutputVariant("", "textbytes"), 1, textBytesQuery.listPeers()),
		newRow("key-order", shuffled, purchases, 1, purchasePeers),
		newRow("all-fields", fewerEvents, newCSVOutputVariant("", "allfields"), 1, allFieldsQuery.listPeers()),
		newRow("million-keys", millionKeys, amounts, 1, newAmountPeers(millionKeysHeader)),
	}}
}

// Each query declares only the fields that the app of the same name declares.
var (
	purchasesQuery = rowQuery{"purchases", `select "user".country, sum("order".amount) from read_ndjson('in/*', columns={
		'type': 'VARCHAR', 'user': 'STRUCT(country VARCHAR)', 'order': 'STRUCT(amount DOUBLE)'})
		where type = 'purchase' group by 1`,
		`select user.country, sum("order".amount) from file('in/*', 'JSONEachRow',
		'type String, user Tuple(country String), "order" Tuple(amount Float64)') where type = 'purchase' group by 1`}

	textBytesQuery = rowQuery{"textbytes", `select source, sum(strlen(text)) from read_ndjson('in/*', columns={'source': 'VARCHAR', 'text': 'VARCHAR'}) group by 1`,
		`select source, sum(length(text)) from file('in/*', 'JSONEachRow', 'source String, text String') group by 1`}

	allFieldsQuery = rowQuery{"allfields", `select "user".country, sum(strlen(time) + strlen(type) + strlen(trace) + strlen(agent) + strlen("user".name)
		+ strlen(request.method) + strlen(request.path) + strlen("order".currency)
		+ coalesce(list_sum([strlen(tag) for tag in tags]), 0)::BIGINT
		+ id + "user".id + request.status + request.bytes + "order".amount)
		from read_ndjson('in/*', columns={
		'id': 'BIGINT', 'time': 'VARCHAR', 'type': 'VARCHAR', 'trace': 'VARCHAR', 'agent': 'VARCHAR', 'tags': 'VARCHAR[]',
		'user': 'STRUCT(id BIGINT, name VARCHAR, country VARCHAR)',
		'request': 'STRUCT(method VARCHAR, path VARCHAR, status BIGINT, bytes BIGINT)',
		'order': 'STRUCT(amount DOUBLE, currency VARCHAR)'}) group by 1`,
		`select user.country, sum(length(time) + length(type) + length(trace) + length(agent) + length(user.name)
		+ length(request.method) + length(request.path) + length("order".currency) + arraySum(tag -> length(tag), tags)
		+ id + user.id + request.status + request.bytes + "order".amount)
		from file('in/*', 'JSONEachRow', 'id Int64, time String, type String, trace String, agent String, tags Array(String),
		user Tuple(id Int64, name String, country String), request Tuple(method String, path String, status Int64, bytes Int64),
		"order" Tuple(amount Float64, currency String)') group by 1`}
)

// newCSVOutputVariant returns a variant that runs apps/app with flags and writes CSV.
func newCSVOutputVariant(flags, app string) variant {
	return newMrrunVariant(strings.TrimSpace(flags + " -output-format csv " + app + ".so")).withPrebuiltApp(app)
}
