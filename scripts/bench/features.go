package main

import (
	"runtime"
)

const featureInputSize = 40e6

// newFeaturesSuite runs each feature through each launcher that has it. With -shrink 100 and
// -shrink 0.1 it shows the cost on a small input, and how time and memory grow.
func newFeaturesSuite() suite {
	words := newGeneratedInput("words-40M", featureInputSize, 1, generateHalfMillionWords)
	newEncodedRow := func(name, script string) row {
		encoded := newDerivedInput(words.name+"-"+name, words, func(m *inputBuilder, paths []string) error {
			return m.runCommand(m.dir, "sh", "-ec", script, "sh", paths[0])
		})
		r := row{name: name, input: encoded, variants: []variant{newMrrunVariant("wc").withInput(words)}}
		return r.addLaunchers(compareWithBaseline(digestLineSet), newMrrunVariant("wc"), newClusterVariant("", "wc"), newLibraryVariant(""), newLiveVariant("wc"))
	}
	const splitInput = `mkdir parts; split -n l/100 "$1" parts/; `
	// convertScript prints the results of flags as text.
	newOutputRow := func(name, flags, convertScript string) row {
		r := row{name: name, input: words, variants: []variant{newMrrunVariant("wc")}}
		return r.addLaunchers(newConvertedCheck(convertScript), newMrrunVariant(flags+" wc"), newClusterVariant(flags, "wc"), newLibraryVariant(flags))
	}
	newAppRow := func(name string, in *input, app string, check resultCheck, others ...variant) row {
		r := row{name: name, input: in, variants: []variant{newMrrunVariant(app)}}
		return r.addLaunchers(check, append([]variant{newClusterVariant("", app)}, others...)...)
	}
	// newTypedRow builds apps/app, and makes it the app of a row.
	newTypedRow := func(name string, in *input, app string, check resultCheck, others ...variant) row {
		r := newAppRow(name, in, app+".so", check, others...)
		for index, s := range r.variants {
			r.variants[index] = s.withPrebuiltApp(app)
		}
		return r
	}
	matchesLines, matchesKeys := compareWithBaseline(digestLineSet), compareWithBaseline(digestKeySet)
	events := newGeneratedInput("nested-events-40M", featureInputSize, 1, newEventFactory(false))
	documents := newGeneratedInput("duplicate-documents-40M", featureInputSize, 1, generateDuplicateDocuments)
	plain := row{name: "plain", input: words, variants: []variant{newMrrunVariant("wc")}}

	return suite{"features", "A ratio is that run's wall time divided by that of the row's first run.", []row{
		plain.addLaunchers(matchesLines, newClusterVariant("", "wc"), newLibraryVariant(""), newLiveVariant("wc"),
			variant{name: "mrrun from a pipe", run: newScriptRunner("cat in/* | mrrun -out out wc -")},
			variant{name: "mrrun -out -", run: newScriptRunner("mrrun -out - wc in/* >out/counts")}),
		newEncodedRow("gzip", `gzip -1 <"$1" >words.gz`),
		newEncodedRow("bzip2", `bzip2 -1 <"$1" >words.bz2`),
		newEncodedRow("xz", `xz -0 <"$1" >words.xz`),
		newEncodedRow("zstd", `zstd <"$1" >words.zst`),
		newEncodedRow("lz4", `lz4 <"$1" >words.lz4`),
		newEncodedRow("utf-16", `iconv -f UTF-8 -t UTF-16 "$1" >words.txt`),
		newEncodedRow("tar", splitInput+`tar -cf words.tar parts; rm -r parts`),
		newEncodedRow("zip", splitInput+`zip -q -1 -r words.zip parts; rm -r parts`),
		newOutputRow("csv-output", "-output-format csv", `tail -q -n +2 out/mr-out-* | tr , ' '`),
		newOutputRow("jsonl-output", "-output-format jsonl", `jq -r '"\(.key) \(.value)"' out/mr-out-*`),
		newOutputRow("gzip-output", "-compress gzip", "gzip -dc out/mr-out-*"),
		newOutputRow("zstd-output", "-compress zstd", "zstd -dc out/mr-out-*"),
		// The sum of floats depends on the launcher's splits.
		newTypedRow("jsonl-rows", events, "purchases", matchesKeys, newLiveVariant("purchases.so")),
		newTypedRow("csv-rows", newTableInput("quoted-orders-40M", "orders.csv", orderHeader, featureInputSize, generateOrders), "amounts", matchesKeys, newLiveVariant("amounts.so")),
		newTypedRow("whole-files", newSmallFilesInput(words), "duplicates", matchesLines),
		newAppRow("stages", documents, "dedup", matchesLines),
		newAppRow("python", events, `"$ROOT/scripts/bench/python/purchases.py"`, matchesKeys),
	}}
}

// addLaunchers returns r with variants that have check, and whose times are compared with the baseline's.
func (r row) addLaunchers(check resultCheck, variants ...variant) row {
	for _, s := range variants {
		r.variants = append(r.variants, s.withCheck(check).withTarget(getWallSeconds, target{}))
	}
	return r
}

// newConvertedCheck compares the lines that script prints with the baseline's results.
func newConvertedCheck(script string) resultCheck {
	return func(t *trial) error {
		if err := t.runScript(script + " >text; rm -r out; mkdir out; mv text out"); err != nil {
			return err
		}
		return compareWithBaseline(digestLineSet)(t)
	}
}

func newClusterVariant(flags, app string) variant {
	return variant{name: "mrcoordinator, an mrworker per core", run: func(t *trial) error {
		return t.startCluster(flags, runtime.NumCPU(), app).wait()
	}}
}

func newLibraryVariant(flags string) variant {
	return variant{name: "the library", run: newScriptRunner(`"$ROOT/bin/bench/library" ` + flags + ` out in/*`),
		setup: `CGO_ENABLED=0 go -C "$ROOT" build -o bin/bench/ ./scripts/bench/apps/library`}
}

func newLiveVariant(app string) variant {
	return variant{name: "mrlive, one sender", run: func(t *trial) error {
		return runLiveServer(t, app, newScriptRunner("mrlive send in/*; mrlive show -top 1"))
	}}
}
