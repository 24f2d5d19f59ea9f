package check

import (
	"reflect"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

// A pair is what a map emits.
type pair struct {
	key, value           string
	typedKey, typedValue reflect.Value // of a typed app; key and value are then for display
	isFromSecondTask     bool          // it comes from the second of two map tasks
}

func parsePairs(out output) (pairs []pair) {
	for _, line := range out {
		key, value, _ := strings.Cut(line, "\t")
		pairs = append(pairs, pair{key: key, value: value})
	}
	return pairs
}

func formatPairs(pairs []pair) (lines output) {
	for _, p := range pairs {
		lines = append(lines, p.key+"\t"+p.value)
	}
	return lines
}

// groupByKey returns the pairs of each key, which must be adjacent.
func groupByKey(pairs []pair) [][]pair {
	return groupAdjacent(pairs, func(a, b pair) bool { return a.key == b.key })
}

// collectMapOutput returns what the map emits for lines, sorted by key. It omits those
// of a classic app, which has neither a combiner nor a reducer command.
func (c *checker) collectMapOutput(lines []line) (pairs []pair, err error) {
	switch a := c.app; {
	case c.isMapOnly():
	case c.isCommandApp():
		var out output
		out, err = c.runMap(lines, false)
		pairs = parsePairs(out)
		slices.SortStableFunc(pairs, func(a, b pair) int { return strings.Compare(a.key, b.key) })
	case a.ClassicMap == nil:
		_, err = c.runApp(collectPairs(removeCombiner(a), &pairs), buildInputs(lines, false), false)
	}
	return pairs, err
}

// runAfterMap runs the steps after the map of a, with pairs as the map output.
func (c *checker) runAfterMap(a app.App, pairs []pair) (output, error) {
	if c.isCommandApp() {
		a.Mapper = "cat"
		return c.runApp(a, []mrtest.Input{{Name: "the pairs", Text: strings.Join(append(formatPairs(pairs), ""), "\n")}}, false)
	}
	return c.runApp(replaceMap(a, pairs), []mrtest.Input{{Name: "the pairs", Text: "\n"}}, false)
}

// computeResult returns the result of a job whose one map task has emitted pairs.
func (c *checker) computeResult(pairs []pair) (output, error) { return c.runAfterMap(c.app, pairs) }

// runCombiner returns the output of a map task's combiner for pairs.
func (c *checker) runCombiner(pairs []pair) (combined []pair, _ error) {
	a := c.app
	if c.isCommandApp() {
		a.Reducer = ""
		out, err := c.runAfterMap(a, pairs)
		return parsePairs(out), err
	}
	_, err := c.runAfterMap(collectPairs(a, &combined), pairs)
	return combined, err
}

// runReduce returns the output of a reduce task for pairs. It calls a Go combiner, but not
// a combiner command.
func (c *checker) runReduce(pairs []pair) (output, error) {
	a := c.app
	a.Combiner = ""
	return c.runAfterMap(a, pairs)
}

// probeReduce returns any error of the steps after the map, and sets c.hasUnorderedOutput if their
// output varies between runs.
func (c *checker) probeReduce(pairs []pair) error {
	first, err := c.computeResult(pairs)
	for i := 0; i < 3 && err == nil && !c.hasUnorderedOutput; i++ {
		var again output
		again, err = c.computeResult(pairs)
		c.hasUnorderedOutput = !c.isSameResult(first, again)
	}
	return err
}
