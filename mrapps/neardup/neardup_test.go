package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mrapps/internal/apptest"
)

func generateWords(r *rand.Rand, count int) (words []string) {
	for range count {
		words = append(words, fmt.Sprint("w", r.IntN(50_000)))
	}
	return words
}

func formatDocument(id int, words []string) string {
	return fmt.Sprintf(`{"id":%d,"text":%q}`+"\n", id, strings.Join(words, " "))
}

// computeJaccard returns the exact similarity of the sets of word 5-grams.
func computeJaccard(a, b []string) float64 {
	membership := map[string]int{}
	for index, words := range [][]string{a, b} {
		for end := 5; end <= len(words); end++ {
			membership[strings.Join(words[end-5:end], " ")] |= 1 << index
		}
	}
	commonCount := 0
	for _, sets := range membership {
		commonCount += sets / 3
	}
	return float64(commonCount) / float64(len(membership))
}

// findSurvivors runs the app on documents, and returns the survivor of each duplicate. It
// checks that the results are the other documents.
func findSurvivors(t *testing.T, documents [][]string) map[int]int {
	var input, expected strings.Builder
	for id, words := range documents {
		input.WriteString(formatDocument(id, words))
	}
	output, err := apptest.RunJob(t, apptest.LoadApp(t, "neardup.go"), mr.Job{}, input.String())
	if err != nil {
		t.Fatal(err)
	}
	survivors := map[int]int{}
	for line := range strings.Lines(output.ReadText(t, "duplicates")) {
		var duplicate, survivor int
		if _, err := fmt.Sscan(line, &duplicate, &survivor); err != nil {
			t.Fatal(err)
		}
		if _, isListed := survivors[duplicate]; isListed {
			t.Errorf("document %d is listed twice", duplicate)
		}
		survivors[duplicate] = survivor
	}
	for id, words := range documents {
		if _, isDuplicate := survivors[id]; !isDuplicate {
			expected.WriteString(formatDocument(id, words))
		}
	}
	if output.ReadText(t, "") != expected.String() {
		t.Error("the results differ from the documents that are not listed as duplicates")
	}
	return survivors
}

// The test prints its figures with -v. The similarities of its pairs spread from 0.3 to 1.
func TestPrecisionAndRecall(t *testing.T) {
	const pairCount, threshold = 2000, 0.7
	r := rand.New(rand.NewPCG(1, 1))
	var documents [][]string
	for range pairCount {
		original := generateWords(r, 20+r.IntN(300))
		edited := slices.Clone(original)
		for range r.IntN(1 + len(edited)/8) {
			edited[r.IntN(len(edited))] = "edited"
		}
		documents = append(documents, original, edited)
	}
	survivors := findSurvivors(t, documents)
	var similarCount, foundCount, correctCount, expectedCount float64
	for id := 0; id < len(documents); id += 2 {
		similarity := computeJaccard(documents[id], documents[id+1])
		survivor, isFound := survivors[id+1]
		if isFound && survivor != id || !isFound && similarity > 0.95 {
			t.Errorf("document %d, of similarity %.2f to the previous one, has the survivor %d (listed: %t)", id+1, similarity, survivor, isFound)
		}
		expectedCount += 1 - math.Pow(1-math.Pow(similarity, 8), 14)
		if isFound {
			foundCount++
		}
		if similarity >= threshold {
			if similarCount++; isFound {
				correctCount++
			}
		}
	}
	precision, recall := correctCount/float64(len(survivors)), correctCount/similarCount
	t.Logf("at a Jaccard similarity of %g: precision %.3f, recall %.3f; %g pairs found, %.0f expected", threshold, precision, recall, foundCount, expectedCount)
	if precision < 0.75 || recall < 0.85 || math.Abs(foundCount/expectedCount-1) > 0.1 {
		t.Error("expected a precision >= 0.75, a recall >= 0.85, and a number of pairs within 10% of that of independent hashes")
	}
}

// The ends of a chain have no word in common, and its documents are in random order.
func TestChainsAreOneComponentEach(t *testing.T) {
	const chainCount, chainLength, documentLength = 3, 250, 200
	r := rand.New(rand.NewPCG(2, 2))
	documents, chains := make([][]string, chainCount*chainLength), make([]int, chainCount*chainLength)
	for chain, ids := range slices.Collect(slices.Chunk(r.Perm(len(documents)), chainLength)) {
		words := generateWords(r, chainLength+documentLength)
		for start, id := range ids {
			documents[id], chains[id] = words[start:start+documentLength], chain
		}
	}
	survivors := findSurvivors(t, documents)
	for id, chain := range chains {
		survivor, isDuplicate := survivors[id]
		if expected := slices.Index(chains, chain); isDuplicate != (expected != id) || isDuplicate && survivor != expected {
			t.Fatalf("document %d has the survivor %d (listed: %t), expected %d", id, survivor, isDuplicate, expected)
		}
	}
}

func TestShortTextsAreComparedWhole(t *testing.T) {
	survivors := findSurvivors(t, [][]string{{"Über", "uns"}, {"uns", "über"}, {"über,", "UNS!"}, {"?"}, {"!"}, {"?"}, {}, {}})
	if actual, expected := fmt.Sprint(survivors), "map[2:0 5:3 7:6]"; actual != expected {
		t.Errorf("the survivors are %s, expected %s", actual, expected)
	}
}
