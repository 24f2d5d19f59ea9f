package main

// A round reads the links once, and does not shuffle them: the ranks are a side input, which
// takes 12 bytes for each page in each worker.

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math"
	"strconv"

	"mapreduce/mr"
	"mapreduce/mr/app"
)

const (
	damping   = 0.85 // probability of following a link instead of jumping to a random page
	maxRounds = 200  // damping^200 is near the precision of float64
	// counterScale converts a sum of ranks to a counter, whose total over all rounds must fit an int64.
	counterScale = 1e16
)

// Ranks describes each page of a block.
type Ranks struct {
	Block      int
	LinkCounts []uint32
	Shares     []float64 // the rank, divided by any links
}

func (r *Ranks) getRank(page int) float64 {
	return r.Shares[page] * float64(max(r.LinkCounts[page], 1))
}

// A Result is one line of output.
type Result struct {
	Page string
	Rank float64
}

// computePageRank writes "PAGE RANK" lines into job.Out for the "FROM TO" lines of
// job.Inputs. It stops when a round changes the ranks by less than tolerance in total.
func computePageRank(ctx context.Context, job mr.Job, tolerance float64) (rounds int64, _ error) {
	job.Params = map[string]string{"tolerance": fmt.Sprint(tolerance)}
	readGraph := func(a mr.App) []mr.StageInput { return []mr.StageInput{{From: "Graph", App: a}} }
	ranks := []app.SideInput{app.NewSideInput("Ranks", loadRanks)}
	summary, err := mr.Run(ctx, &mr.App{ID: "pagerank", Drive: driveRounds, Stages: []mr.Stage{
		{Name: "Sources", Inputs: []mr.StageInput{{App: mr.App{Typed: app.Funcs[[]byte, int, []byte, Part]{Map: parseLink, Reduce: numberSources}}}}},
		{Name: "Graph", Inputs: []mr.StageInput{{From: "Sources", App: mr.App{
			SortValues: true, Typed: app.Funcs[*Part, int, Part, Part]{Map: groupByBlock, ReduceWithTask: numberTargets},
		}}}},
		{Name: "Ranks", Inputs: readGraph(mr.App{Typed: app.MapOnly[*Part, Ranks]{MapWithTask: initializeRanks}})},
		{Name: "Round", Output: "Ranks", SideInputs: ranks, Inputs: readGraph(mr.App{
			Typed: app.Funcs[*Part, int, []float64, Ranks]{MapWithTask: sumShares, ReduceWithTask: updateRanks},
		})},
		{Name: "Results", SideInputs: ranks, Inputs: readGraph(mr.App{Typed: app.MapOnly[*Part, Result]{MapWithTask: emitResults}})},
	}}, job)
	if err != nil {
		return 0, err
	}
	return summary.Counters["updates"] / max(summary.Counters["pages"], 1), nil
}

func driveRounds(d mr.Driver) error {
	d.RunStage("Sources")
	d.RunStage("Graph")
	d.DeleteDataset("Sources")
	pageCount := float64(d.GetCounter("Graph", "pages"))
	d.SetParam("initial rank", fmt.Sprint(1/pageCount))
	d.RunStage("Ranks")
	// The rank of pages without links is distributed uniformly.
	dangling := float64(d.GetCounter("Ranks", "dangling")) / counterScale
	for rounds, change := 0, 1.0; pageCount > 0 && change >= getFloatParam(d, "tolerance"); rounds++ {
		if rounds == maxRounds {
			return fmt.Errorf("the ranks still change by %.2g after %d iterations: increase -tolerance", change, maxRounds)
		}
		d.SetParam("minimum rank", fmt.Sprint((1-damping+damping*dangling)/pageCount))
		d.RunStage("Round")
		change, dangling = float64(d.GetCounter("Round", "change"))/counterScale, float64(d.GetCounter("Round", "dangling"))/counterScale
	}
	d.RunStage("Results")
	return nil
}

// getFloatParam returns a parameter that this program has formatted.
func getFloatParam(source interface{ Param(name string) string }, name string) float64 {
	value, _ := strconv.ParseFloat(source.Param(name), 64)
	return value
}

func loadRanks(blocks iter.Seq[*Ranks]) (*[blockCount]Ranks, error) {
	var all [blockCount]Ranks
	for ranks := range blocks {
		all[ranks.Block] = *ranks
	}
	return &all, nil
}

func getRanks(t *mr.Task) *[blockCount]Ranks { return t.GetSideInput("Ranks").(*[blockCount]Ranks) }

// newRanks returns the ranks of a block, and counts those of its pages without links.
func newRanks(t *mr.Task, block int, linkCounts []uint32, getRank func(page int) float64) Ranks {
	ranks, dangling := Ranks{block, linkCounts, make([]float64, len(linkCounts))}, 0.0
	for page, linkCount := range linkCounts {
		if ranks.Shares[page] = getRank(page) / float64(max(linkCount, 1)); linkCount == 0 {
			dangling += ranks.Shares[page]
		}
	}
	t.Count("dangling", int64(dangling*counterScale))
	return ranks
}

func initializeRanks(t *mr.Task, part *Part, emit func(Ranks)) error {
	if rank := getFloatParam(t, "initial rank"); !part.HasLinks {
		emit(newRanks(t, part.Block, part.LinkCounts, func(int) float64 { return rank }))
	}
	return nil
}

// sumShares emits for each page of a block the rank that the links of part carry to it.
func sumShares(t *mr.Task, part *Part, emit func(int, []float64)) error {
	if ranks := getRanks(t); part.HasLinks {
		sums := make([]float64, len(ranks[part.Block].Shares))
		for index, source := range part.Sources {
			sums[part.Targets[index]] += ranks[source%blockCount].Shares[source/blockCount]
		}
		emit(part.Block, sums)
	}
	return nil
}

func updateRanks(t *mr.Task, block int, partialSums iter.Seq[[]float64], emit func(Ranks)) error {
	old, minimum, change := &getRanks(t)[block], getFloatParam(t, "minimum rank"), 0.0
	received := make([]float64, len(old.Shares))
	for sums := range partialSums {
		for page, sum := range sums {
			received[page] += sum
		}
	}
	emit(newRanks(t, block, old.LinkCounts, func(page int) float64 {
		rank := minimum + damping*received[page]
		change += math.Abs(rank - old.getRank(page))
		return rank
	}))
	t.Count("updates", int64(len(received)))
	t.Count("change", int64(change*counterScale))
	return nil
}

func emitResults(t *mr.Task, part *Part, emit func(Result)) error {
	for page, name := range bytes.Fields(part.Names) {
		emit(Result{string(name), getRanks(t)[part.Block].getRank(page)})
	}
	return nil
}
