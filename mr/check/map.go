package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// runMap returns what the map step prints for lines, whole or split.
func (c *checker) runMap(lines []line, split bool) (output, error) {
	return c.runApp(c.app, buildInputs(lines, split), true)
}

// filterBadLines returns the lines that the job would not skip as bad.
func (c *checker) filterBadLines(lines []line) ([]line, error) {
	_, err := c.runMap(lines, false)
	if err == nil || !c.isPerRecordApp() {
		return lines, err
	}
	var good []line
	for _, l := range lines {
		if _, err := c.runMap([]line{l}, false); err == nil {
			good = append(good, l)
		} else if c.job.SkipBad == 0 {
			// The cause alone, since the line's number in the sample would mislead.
			return nil, fmt.Errorf("the line %.*q of %s, which -skip-bad would skip: %w",
				maxExampleWidth, strings.TrimSuffix(l.text, "\n"), l.file, errors.Unwrap(err))
		}
	}
	_, err = c.runMap(good, false)
	return good, err
}

// getRepeatCount returns how often the map runs on the same lines. One random bit goes
// undetected with probability 2^(1-n) in n runs, and many lines give many bits.
func (c *checker) getRepeatCount(lines []line) int {
	if c.isCommandApp() || len(lines) > 100 {
		return 3
	}
	return 24
}

// checkDeterminism tests whether the map gives the same pairs each time it runs.
func (c *checker) checkDeterminism(lines []line) *Finding {
	outs := make([]output, c.getRepeatCount(lines))
	for i := range outs {
		var err error
		if outs[i], err = c.runMap(lines, false); err != nil {
			return nil
		}
	}
	other := slices.IndexFunc(outs, func(o output) bool { return !o.equals(outs[0]) })
	if other < 0 || c.isCommandApp() && c.reducesToSameResult(outs[0], outs[other]) {
		return nil
	}
	example := formatSample(lines, false) + formatComparison("the map first gives", outs[0], "and then", outs[other])
	isStableAfterFirstRun := !slices.ContainsFunc(outs[1:], func(o output) bool { return !o.equals(outs[1]) })
	if isStableAfterFirstRun && !c.isCommandApp() {
		return newStatefulMapFinding(example)
	}
	return newFinding(Nondeterministic, "The map is not deterministic: the same input gives other pairs when it is mapped again.",
		"Any task may run twice. Derive each pair from its line: not from random numbers, the time, or a count of calls.", example)
}

func newStatefulMapFinding(example string) *Finding {
	return newFinding(SplitDependent, "The map depends on where splits fall: it keeps state between calls.",
		"A worker gets splits of the input in any order. Keep nothing from one call of Map to the next.", example)
}

// reducesToSameResult reports whether two outputs of a mapper command give equal results.
func (c *checker) reducesToSameResult(a, b output) bool {
	x, errX := c.computeResult(parsePairs(a))
	y, errY := c.computeResult(parsePairs(b))
	return errX == nil && errY == nil && c.isSameResult(x, y)
}

// checkSplits splits the sample in several ways, and looks for one that changes the
// result.
func (c *checker) checkSplits(lines []line) *Finding {
	// The lengths are odd, so that a split falls inside a record of two or four lines.
	lengths := []int{len(lines)/3 | 1, len(lines)/7 | 1}
	switch {
	case c.app.Format == "raw" && c.isCommandApp():
		return nil // each file has a process of its own
	case c.app.ClassicMap != nil || c.isWholeFileApp():
		return findMinimalExample(c.ctx, lines, c.checkOrderIndependence)
	case c.isPerRecordApp():
		lengths = append(lengths, 1) // too many processes for a command
	}
	for _, length := range lengths {
		for i := range lines {
			lines[i].splitIndex = i / length
		}
		if f := findMinimalExample(c.ctx, lines, c.checkSplitIndependence); f != nil {
			return f
		}
		if c.isPerRecordApp() {
			if f := findMinimalExample(c.ctx, lines, c.checkOrderIndependence); f != nil {
				return f
			}
		}
	}
	return nil
}

// checkSplitIndependence tests whether lines give the same result unsplit and split. Their pairs
// may differ, since a map may aggregate within its split.
func (c *checker) checkSplitIndependence(lines []line) *Finding {
	whole, err := c.runApp(c.app, buildInputs(lines, false), false)
	if err != nil {
		return nil
	}
	split, err := c.runApp(c.app, buildInputs(lines, true), false)
	if err != nil {
		split = formatFailure(err)
	} else if c.isSameResult(whole, split) || c.hasSameMapOutput(lines) {
		return nil
	}
	example := formatSample(lines, true) + formatComparison("unsplit, the result is", whole, "split, it is", split)
	if c.isCommandApp() && c.job.Split == 0 {
		f := newFinding(SplitDependent, "Note: the mapper depends on where splits fall, so it needs whole files.",
			"It gets them in this job. Do not add -split.", example)
		f.Harmless = true
		return f
	}
	return newFinding(SplitDependent, "The map depends on where splits fall.",
		"A split can start at any line. Map each line on its own, and identify a header by its text, not by its position.", example)
}

// hasSameMapOutput reports whether the map output is equal unsplit and split, in which case the
// reduce step caused the difference.
func (c *checker) hasSameMapOutput(lines []line) bool {
	whole, errWhole := c.runMap(lines, false)
	split, errSplit := c.runMap(lines, true)
	return errWhole == nil && errSplit == nil && whole.equals(split)
}

// checkOrderIndependence tests for state that a Go map function keeps between splits: it maps the
// splits in order, and then in reverse.
func (c *checker) checkOrderIndependence(lines []line) *Finding {
	inputs := buildInputs(lines, true)
	c.runApp(c.app, inputs, true) // so that the app's state comes from these lines
	forwards, err := c.runApp(c.app, inputs, true)
	if err != nil {
		return nil
	}
	slices.Reverse(inputs)
	backwards, err := c.runApp(c.app, inputs, true)
	if err != nil {
		backwards = formatFailure(err)
	}
	if forwards.equals(backwards) {
		return nil
	}
	return newStatefulMapFinding(formatSample(lines, true) + formatComparison("in this order, the map gives", forwards, "with the last split first", backwards))
}
