package main

import (
	"fmt"
	"path/filepath"
)

// newPythonSuite compares Python apps with multiprocessing.Pool and dask.bag, which run the same functions.
func newPythonSuite() suite {
	const wordPairs, purchases, amounts = "mrapps/wordpairs/wordpairs.py", "scripts/bench/python/purchases.py", "scripts/bench/python/amounts.py"
	// Two copies of the dictionary in 8 files, 80 MB.
	prose := newDerivedInput("prose-80M", newProseInput(), func(m *inputBuilder, paths []string) error {
		for _, path := range paths[:2] {
			if err := m.runCommand(m.dir, "split", "-d", "-n", "l/4", path, filepath.Base(path)+"-"); err != nil {
				return err
			}
		}
		return nil
	})
	orders := &input{name: "quoted-orders-8-files", generate: func(m *inputBuilder) error {
		for i := range corpusFileCount {
			if err := newTableInput("", formatPartName(i), orderHeader, 200e6/corpusFileCount, generateOrders).generate(m); err != nil {
				return err
			}
		}
		return nil
	}}
	return suite{"python", "A ratio is that run's wall time divided by mrrun's: above 1, mrrun is faster.", []row{
		newPythonRow("word-pairs", prose, wordPairs),
		newPythonRow("jsonl-filter", newGeneratedInput("nested-events-8-files", 400e6, corpusFileCount, newEventFactory(false)), purchases),
		newPythonRow("csv-aggregate", orders, amounts),
		newPythonRow("small-files", newSmallFilesInput(prose), wordPairs),
	}}
}

func newPythonRow(name string, in *input, appPath string) row {
	newPeer := func(name, engine string, factor float64) variant {
		script := fmt.Sprintf(`python3 "$ROOT/scripts/bench/python/peer.py" %s "$ROOT/%s" in out/results`, engine, appPath)
		peer := newPeerVariant(name, "python3", script, compareWithBaseline(digestLineSet))
		peer.target = newLowerBound(factor)
		return peer
	}
	dask := newPeer("dask.bag", "dask", 5)
	dask.requiredPythonModule = "dask.bag"
	mrrun := variant{name: "mrrun " + filepath.Base(appPath), requiredProgram: "python3", run: newScriptRunner(`mrrun -out out "$ROOT/` + appPath + `" in/`)}
	return row{name: name, input: in, variants: []variant{mrrun, newPeer("multiprocessing.Pool", "pool", 2), dask}}
}
