// Bench times the variants of each workload, checks that their results are equal, and
// prints a Markdown table for each suite. Run it through make, which first
// builds bin/:
//
//	make bench                              everything
//	make bench BENCH='peers/sort wide'      one row and one suite
//	make bench BENCH='-shrink 50 -runs 1'   a smoke run
//	make bench BENCH=-help                  the flags and the rows
//
// Inputs are generated on first use, from seeded generators and Debian's packages
// linux-source-6.1 and dict-gcide, and are kept in $MR_BENCH_DIR, by default in the
// user's cache directory. Jobs run there too. It needs 11 GB, and 35 GB more while
// the memory suite runs. The peers (other programs that do the same work) are those
// of duckdb, mawk, rg and GNU's tools that are on PATH, Polars and datasketch if the
// python3 on PATH has them, ClickHouse if node finds the npm package chdb through NODE_PATH, and
// with -spark, spark-submit.
//
// Times are medians of interleaved runs of whole processes. Each run starts with its
// input in the page cache and ends when its results are synced. A peer that is much
// slower than another runs only once. CPU time is the sum over all processes. Peak
// memory is that of the largest process, and at least that of this program.
//
// The exit status is 1 if a run fails or gives wrong results. A missed target
// is only reported in the table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

func listSuites(spark bool) []suite {
	return []suite{newPeersSuite(spark), newRowsSuite(), newStagesSuite(), newSourcesSuite(), newWideSuite(), newFeaturesSuite(), newMemorySuite(), newFaultsSuite(), newCacheSuite(), newStreamingSuite(), newPythonSuite(), newBucketSuite(), newLiveSuite(), newGoSuite()}
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	runs := flag.Int("runs", 3, "take the median of `N` runs")
	shrink := flag.Float64("shrink", 1, "divide the size of generated inputs by `N`: 50 for a smoke run, 0.1 for ten times the size")
	inputsOnly := flag.Bool("inputs", false, "only generate the inputs, except those too large to cache")
	spark := flag.Bool("spark", false, "run Spark as a peer too")
	flag.Usage = printUsage

	var names []string
	for flag.Parse(); flag.NArg() > 0; flag.CommandLine.Parse(flag.Args()[1:]) {
		names = append(names, flag.Arg(0))
	}
	suites, err := selectSuites(listSuites(*spark), names)
	if *runs < 1 || *shrink <= 0 {
		err = errors.New("-runs and -shrink must be positive")
	}
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	h, err := newHarness(*runs, *shrink)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *inputsOnly {
		err = generateInputs(ctx, h, suites)
	} else {
		err = runSuites(ctx, h, suites)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func printUsage() {
	fmt.Fprint(os.Stderr, `usage: make bench BENCH='[flags] [SUITE | SUITE/ROW]...'

Compares the run time of workloads with other programs, checks the results and
prints Markdown tables. Inputs are cached in $MR_BENCH_DIR, by default in the
user's cache directory.

`)
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nSuites and their rows:")
	for _, s := range listSuites(false) {
		fmt.Fprintf(os.Stderr, "  %-9s", s.name)
		for i, r := range s.rows {
			if i > 0 && i%5 == 0 {
				fmt.Fprintf(os.Stderr, "\n%11s", "")
			}
			fmt.Fprint(os.Stderr, " ", r.name)
		}
		fmt.Fprintln(os.Stderr)
	}
}

// selectSuites returns the suites and rows in names, or all suites if names is empty.
func selectSuites(suites []suite, names []string) ([]suite, error) {
	if len(names) == 0 {
		return suites, nil
	}
	var selected []suite
	for _, name := range names {
		suiteName, rowName, oneRow := strings.Cut(name, "/")
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == suiteName })
		if i < 0 {
			return nil, fmt.Errorf("unknown suite %q: -help lists them", suiteName)
		}
		s := suites[i]
		s.rows = slices.DeleteFunc(slices.Clone(s.rows), func(r row) bool { return oneRow && r.name != rowName })
		if len(s.rows) == 0 {
			return nil, fmt.Errorf("unknown row %q: -help lists them", name)
		}
		if last := len(selected) - 1; last >= 0 && selected[last].name == s.name {
			selected[last].rows = append(selected[last].rows, s.rows...)
		} else {
			selected = append(selected, s)
		}
	}
	return selected, nil
}

func newHarness(runs int, shrink float64) (*harness, error) {
	if _, err := os.Stat("scripts/bench"); err != nil {
		return nil, errors.New("scripts/bench not found: run this command from the repository root, as make bench does")
	}
	dir := os.Getenv("MR_BENCH_DIR")
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("finding a directory for the inputs: %w; set MR_BENCH_DIR", err)
		}
		dir = filepath.Join(cache, "mapreduce-bench")
	}
	if shrink != 1 {
		dir = filepath.Join(dir, fmt.Sprint("shrink-", shrink))
	}
	dir, dirErr := filepath.Abs(dir)
	root, rootErr := os.Getwd()
	if err := errors.Join(dirErr, rootErr); err != nil {
		return nil, err
	}
	return &harness{root: root, store: inputStore{dir, shrink}, runCount: runs}, os.MkdirAll(dir, 0o755)
}

func generateInputs(ctx context.Context, h *harness, suites []suite) error {
	for _, s := range suites {
		for _, r := range s.rows {
			if slices.ContainsFunc(r.variants, variant.hasTransientInput) {
				continue
			}
			if _, err := h.prepareEntries(ctx, r); errors.Is(err, errUnavailable) {
				log.Printf("skipping %s/%s: %v", s.name, r.name, err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// runSuites runs every row, even after a failure, and returns an error that lists the
// failed rows.
func runSuites(ctx context.Context, h *harness, suites []suite) error {
	fmt.Printf("%s/%s, %d cores, %s, -runs %d, -shrink %g\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), h.runCount, h.store.sizeDivisor)
	var failed []string
	for _, s := range suites {
		printHeader(os.Stdout, s)
		for _, r := range s.rows {
			entries, err := h.measureRow(ctx, r)
			switch {
			case ctx.Err() != nil:
				return errors.New("interrupted")
			case errors.Is(err, errUnavailable):
				log.Printf("skipping %s/%s: %v", s.name, r.name, err)
			case err != nil:
				printLine(os.Stdout, r.name, "**FAILED**", "", "", "", "", "", "**no**")
				log.Printf("%s/%s: %v", s.name, r.name, err)
				failed = append(failed, s.name+"/"+r.name)
			default:
				printRow(os.Stdout, r.name, entries)
			}
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("FAILED: %s", strings.Join(failed, " "))
	}
	return nil
}
