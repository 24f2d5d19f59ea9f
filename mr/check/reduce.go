package check

import (
	"cmp"
	"slices"
)

// checkCombiner divides the values of each key between two map tasks in several ways,
// and looks for one that changes the result.
func (c *checker) checkCombiner(pairs []pair) *Finding {
	if c.app.Combine == nil && c.app.CombineBytes == nil && c.app.Combiner == "" && !(c.isTypedApp() && c.funcs.Combine.IsValid()) {
		return nil
	}
	for _, getFirstTaskSize := range []func(n int) int{func(int) int { return 1 }, func(n int) int { return (n + 1) / 2 }} {
		for _, group := range groupByKey(pairs) {
			for i := range group {
				group[i].isFromSecondTask = i >= getFirstTaskSize(len(group))
			}
		}
		if f := findMinimalExample(c.ctx, pairs, c.checkGroupingIndependence); f != nil {
			return f
		}
	}
	if c.app.Reduce != nil || c.isTypedApp() && c.funcs.Reduce.IsValid() {
		return findMinimalExample(c.ctx, pairs, c.checkReduceOfCombinedValue)
	}
	return nil
}

// checkGroupingIndependence compares the answer for pairs as they are with that for pairs
// that two map tasks have combined.
func (c *checker) checkGroupingIndependence(pairs []pair) *Finding {
	plain, expectedHeading := output(nil), "combined in one map task, the result is"
	var err error
	if c.app.Reducer != "" {
		plain, err = c.runReduce(pairs)
	}
	if c.app.Reducer != "" && err == nil {
		expectedHeading = "without the combiner, the result is"
	} else if plain, err = c.computeResult(pairs); err != nil { // a reducer may read only what its combiner prints
		return nil
	}

	var example string
	var combined []pair
	for _, isSecondTask := range []bool{false, true} {
		task := slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.isFromSecondTask != isSecondTask })
		if len(task) == 0 {
			continue
		}
		heading := "a map task emits"
		if example != "" {
			heading = "and another"
		}
		example += formatSection(heading, formatPairs(task))
		if task, err = c.runCombiner(task); err != nil {
			break
		}
		combined = append(combined, task...)
	}
	var actual output
	if err == nil {
		actual, err = c.runReduce(combined)
	}
	if err != nil {
		actual = formatFailure(err)
	} else if c.isSameResult(plain, actual) {
		return nil
	}
	return newFinding(BadCombiner, "The combiner changes the answer.",
		"It must not matter how values are grouped. For an average, combine sums and counts, and divide when you reduce.",
		example, formatComparison(expectedHeading, plain, "combined in each task, it is", actual))
}

// checkReduceOfCombinedValue tests for a Reduce that expects all values of a key, as if there were no
// combiner, and gives another result for the combined value.
func (c *checker) checkReduceOfCombinedValue(pairs []pair) *Finding {
	folded, err := c.computeResult(pairs)
	if err != nil {
		return nil
	}
	a := removeCombiner(c.app)
	plain, err := c.runAfterMap(a, pairs)
	if err != nil || c.isSameResult(plain, folded) {
		return nil
	}
	// A Reduce that correctly expects one value takes the first, the last, or each.
	for _, selectValues := range []valueSelector{
		func(int) (start, end int) { return 0, 1 },
		func(valueCount int) (start, end int) { return valueCount - 1, valueCount },
		func(valueCount int) (start, end int) { return 0, valueCount },
	} {
		if out, err := c.runAfterMap(reducePerValue(a, selectValues), pairs); err != nil || c.isSameResult(plain, out) {
			return nil
		}
	}
	return newFinding(BadCombiner, "The combiner changes the answer.",
		"With a combiner, Reduce gets one value for each key: their fold. Put all that it needs, such as a count, in that value.",
		formatSection("a map task emits", formatPairs(pairs)), formatComparison("without the combiner, the result is", plain, "with it", folded))
}

// checkReducer tries a few keys, because a reducer may correctly print nothing for some.
func (c *checker) checkReducer(pairs []pair) *Finding {
	if c.app.Reducer == "" {
		return nil
	}
	pairs, err := c.runCombiner(pairs)
	keys := groupByKey(pairs)
	if err != nil || len(keys) == 0 {
		return nil
	}
	if len(keys) == 1 {
		keys = append(keys, []pair{{key: pairs[0].key + "0", value: pairs[0].value}})
	}
	keys, last := keys[:len(keys)-1], keys[len(keys)-1]
	slices.SortStableFunc(keys, func(a, b []pair) int { return cmp.Compare(len(b), len(a)) })
	for _, i := range slices.Compact([]int{0, len(keys) / 2, len(keys) - 1}) {
		if f := findMinimalExample(c.ctx, slices.Concat(keys[i], last), c.checkLastKey); f != nil {
			return f
		}
	}
	return nil
}

// checkLastKey tests the pairs of two keys. A reducer that loses its last prints the
// same for either alone, such as nothing or a heading, and more for both.
func (c *checker) checkLastKey(pairs []pair) *Finding {
	keys := groupByKey(pairs)
	if len(keys) != 2 {
		return nil
	}
	first, errFirst := c.runReduce(keys[0])
	second, errSecond := c.runReduce(keys[1])
	both, errBoth := c.runReduce(pairs)
	isNew := func(line string) bool { return !slices.Contains(first, line) }
	if cmp.Or(errFirst, errSecond, errBoth) != nil || !first.equals(second) || len(first.subtract(both)) > 0 || !slices.ContainsFunc(both, isNew) {
		return nil
	}
	return newFinding(LostKey, "The reducer loses its last key.",
		"It prints a key when the next one begins. Print once more at the end of the input.",
		formatSection("given", formatPairs(keys[0])), formatSection("it prints", first),
		formatSection("but given", formatPairs(pairs)), formatSection("it prints", both))
}
