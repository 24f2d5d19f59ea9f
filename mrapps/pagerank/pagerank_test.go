package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mapreduce/mr"
)

type link struct{ from, to string }

// runPowerIteration is the reference implementation: 300 iterations of the power
// method.
func runPowerIteration(links []link) map[string]float64 {
	degree := map[string]float64{}
	for _, l := range links {
		degree[l.from]++
		degree[l.to] += 0
	}
	n := float64(len(degree))
	rank := map[string]float64{}
	for page := range degree {
		rank[page] = 1 / n
	}
	for range 300 {
		jump := 1 - damping
		for page, r := range rank {
			if degree[page] == 0 {
				jump += damping * r
			}
		}
		next := map[string]float64{}
		for page := range rank {
			next[page] = jump / n
		}
		for _, l := range links {
			next[l.to] += damping * rank[l.from] / degree[l.from]
		}
		rank = next
	}
	return rank
}

func computeRanks(t *testing.T, text string) (map[string]float64, error) {
	out := t.TempDir()
	job := mr.Job{Inputs: []string{"-"}, Stdin: strings.NewReader(text), Out: out, Reduces: 2}
	if _, err := computePageRank(t.Context(), job, 1e-7); err != nil {
		return nil, err
	}
	ranks := map[string]float64{}
	paths, _ := filepath.Glob(filepath.Join(out, "mr-out-*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(content)) {
			var page string
			var rank float64
			if _, err := fmt.Sscan(line, &page, &rank); err != nil {
				return nil, err
			}
			ranks[page] += rank
		}
	}
	return ranks, nil
}

func TestAgreesWithPowerIteration(t *testing.T) {
	graphs := map[string][]link{
		"no links":                nil,
		"dangling":                {{"a", "b"}, {"a", "=c"}, {"b", "=c"}},
		"self-loop and duplicate": {{"a", "a"}, {"a", "b"}, {"a", "b"}, {"b", "c"}, {"c", "a"}},
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 { // a third of the pages have no links
		graphs["random"] = append(graphs["random"], link{fmt.Sprint(r.IntN(60)), fmt.Sprint(r.IntN(90))})
	}
	for index := range 20_000 { // the links of a hub fill several parts
		graphs["hub"] = append(graphs["hub"], link{"hub", fmt.Sprint(index % 10)}, link{fmt.Sprint(index % 7), "hub"})
	}
	for name, links := range graphs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := "# from to\n\n"
			for _, l := range links {
				text += l.from + "\t" + l.to + "\n"
			}
			actual, err := computeRanks(t, text)
			expected := runPowerIteration(links)
			if err != nil || len(actual) != len(expected) {
				t.Fatalf("got %d pages and the error %v, expected %d pages", len(actual), err, len(expected))
			}
			for page := range expected {
				if !(math.Abs(actual[page]-expected[page]) < 1e-6) {
					t.Errorf("%s has the rank %g, expected %g", page, actual[page], expected[page])
				}
			}
		})
	}
}

func TestMalformedLinkErrorHasLineNumber(t *testing.T) {
	if _, err := computeRanks(t, "a b\na b c\n"); err == nil || !strings.Contains(err.Error(), "-:2: link has 3 fields") {
		t.Errorf("got the error %v", err)
	}
}
