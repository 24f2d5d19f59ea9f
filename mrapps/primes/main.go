// Primes prints the sum of the primes below a limit, which it finds by trial
// division on every core. It is an example of package pool.
//
//	go run ./mrapps/primes 2000000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"mapreduce/mr/pool"
)

func main() { os.Exit(runCommand(os.Args[1:], os.Stdout, os.Stderr)) }

// runCommand parses args, prints the sum to stdout and returns the exit status.
func runCommand(args []string, stdout, stderr io.Writer) int {
	var opts pool.Options
	flags := flag.NewFlagSet("primes", flag.ContinueOnError)
	flags.IntVar(&opts.Workers, "workers", 0, "run on `N` goroutines (default one for each core)")
	flags.IntVar(&opts.Tasks, "tasks", 0, "divide the numbers into `N` tasks (default 1024)")
	flags.IntVar(&opts.Queue, "queue", 0, "let `N` tasks wait for a goroutine (default 1024)")
	interleaved := flags.Bool("interleaved", false, "assign the numbers to tasks round-robin instead of in contiguous ranges")
	showTimes := flags.Bool("times", false, "print the time of each step to stderr")
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintf(stderr, "usage: primes [flags] LIMIT\nPrints the sum of the primes below LIMIT, a whole number up to %d.\n", uint32(math.MaxUint32))
		flags.PrintDefaults()
	}

	err := flags.Parse(args)
	limitArg := flags.Arg(0)
	if err == nil && flags.NArg() > 0 {
		err = flags.Parse(flags.Args()[1:]) // flags may also follow the limit
	}
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	limit, err := strconv.ParseUint(limitArg, 10, 32)
	if err != nil || flags.NArg() > 0 {
		flags.Usage()
		return 2
	}
	if *interleaved {
		opts.Assignment = pool.Interleaved
	}

	sum, times, err := sumPrimes(context.Background(), int(limit), opts)
	if err == nil {
		_, err = fmt.Fprintln(stdout, sum)
	}
	if err != nil {
		fmt.Fprintln(stderr, "primes:", err)
		return 1
	}
	if *showTimes {
		fmt.Fprintf(stderr, "map %v, reduce %v, merge %v, elapsed %v\n", times.Map, times.Reduce, times.Merge, times.Elapsed)
	}
	return 0
}
