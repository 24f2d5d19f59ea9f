// Soak runs real jobs while it sends SIGKILL, SIGSTOP and SIGTERM to their processes
// at random. It restarts each job until it succeeds, and compares results and
// counters with those of mrsequential. It signals only processes that it started,
// and their workers. It needs Linux, and the commands that make builds. With minio and
// rclone in PATH, each run whose seed is a multiple of 5 keeps its files in a bucket.
//
//	make soak SOAK='-runs 100'
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 500, "run `N` jobs")
	seed := flag.Uint64("seed", uint64(rand.Uint32()), "the `seed` of the first run, which determines its job and faults; later runs use consecutive seeds")
	parallel := flag.Int("parallel", 3*runtime.GOMAXPROCS(0), "run `N` jobs concurrently")
	bin := flag.String("bin", "bin", "the `directory` of the commands and plugins")
	flag.Parse()
	if flag.NArg() > 0 || *runs < 1 || *parallel < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := runSoakTest(ctx, *bin, *seed, *runs, *parallel); err != nil {
		log.Fatal("soak: ", err)
	}
}

func runSoakTest(ctx context.Context, bin string, firstSeed uint64, runs, parallel int) error {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "soak-")
	if err != nil {
		return err
	}
	defer os.Remove(root) // unless a failed run is kept in it
	defer os.RemoveAll(filepath.Join(root, inputDir))
	jobs, err := prepareJobs(bin, root)
	if err != nil {
		return err
	}

	server, err := startServer(root)
	if err != nil {
		return err
	} else if server != nil {
		defer server.Close()
	}

	startTime, total := time.Now(), statistics{faultCounts: map[string]int{}, failureCounts: map[failureKind]int{}}
	semaphore := make(chan struct{}, parallel)
	var wg sync.WaitGroup
	for seed := firstSeed; seed < firstSeed+uint64(runs) && ctx.Err() == nil; seed++ {
		semaphore <- struct{}{}
		wg.Go(func() {
			r := newRun(bin, root, seed, jobs, server)
			kind, err := r.execute(ctx, func() { <-semaphore })
			if ctx.Err() == nil {
				total.recordRun(r, kind, err)
			}
			if err == nil || ctx.Err() != nil {
				os.RemoveAll(r.dir)
			}
		})
	}
	wg.Wait()
	return total.printSummary(time.Since(startTime))
}

// A failureKind classifies why a run failed.
type failureKind string

const (
	wrongResult    failureKind = "wrong results"
	hang           failureKind = "hangs"
	resourceLeak   failureKind = "leaked processes or files"
	commandFailure failureKind = "failed commands"
)

type statistics struct {
	mu            sync.Mutex
	runCount      int
	faultCounts   map[string]int
	failureCounts map[failureKind]int
}

func (t *statistics) recordRun(r *run, p failureKind, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runCount++
	for _, fault := range r.injectedFaults {
		t.faultCounts[fault]++
	}
	outcome := "ok"
	if err != nil {
		t.failureCounts[p]++
		outcome = fmt.Sprintf("FAIL: %v; see %s", err, r.log.Name())
	}
	fmt.Printf("seed %d: %-9s %-13s %d faults, %d starts: %s\n", r.seed, r.job.name, r.driver, len(r.injectedFaults), r.startCount, outcome)
}

// printSummary prints the totals, and returns an error if any run failed.
func (t *statistics) printSummary(elapsed time.Duration) error {
	fmt.Printf("\n%6d runs in %v\n", t.runCount, elapsed.Round(time.Second))
	for _, fault := range slices.Sorted(maps.Keys(t.faultCounts)) {
		fmt.Printf("%6d %s\n", t.faultCounts[fault], fault)
	}
	for _, p := range []failureKind{wrongResult, hang, resourceLeak, commandFailure} {
		fmt.Printf("%6d %s\n", t.failureCounts[p], p)
	}
	if len(t.failureCounts) > 0 {
		return errors.New("some runs failed: repeat one with -seed N -runs 1, though its timing will differ")
	}
	return nil
}
