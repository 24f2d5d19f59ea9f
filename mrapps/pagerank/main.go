// Pagerank ranks the pages of a graph, whose links are lines of "FROM TO". It
// shows the library running a job whose driver repeats a stage until it converges.
//
//	go run ./mrapps/pagerank -out ranks links.txt
//	sort -k2,2gr ranks/mr-out-* | head
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"

	"mapreduce/mr"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pagerank: ")
	out := flag.String("out", "ranks", "write the results to `DIR`, replacing earlier results")
	tolerance := flag.Float64("tolerance", 1e-6, "stop when an iteration changes the ranks by less than this `FRACTION` in total")
	flag.Parse()

	err := runCommand(mr.Job{Inputs: flag.Args(), Out: *out, Overwrite: true}, *tolerance)
	if errors.Is(err, mr.ErrUsage) {
		log.Print(err)
		os.Exit(2)
	} else if err != nil {
		log.Fatal(err)
	}
}

// runCommand runs job until it ends or the user interrupts it.
func runCommand(job mr.Job, tolerance float64) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	rounds, err := computePageRank(ctx, job, tolerance)
	if err == nil {
		log.Printf("converged in %d iterations; the ranks are in %s", rounds, job.Out)
	}
	return err
}
