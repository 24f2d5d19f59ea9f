package check

import "mapreduce/mr/mrtest"

// checkPythonCombiners runs a Python app on inputs, and returns its error, or else a mistake of a combiner.
func (c *checker) checkPythonCombiners(inputs []mrtest.Input, limit int) (*Finding, error) {
	if c.job.MapOnly {
		return nil, nil
	}
	example, err := mrtest.FindPythonCombinerMistake(c.ctx, &c.app, mrtest.Job{Inputs: inputs, Params: c.job.Params, Files: c.job.Files, Limit: limit})
	if example == "" {
		return nil, err
	}
	return newFinding(BadCombiner, "The combiner changes the answer.",
		"It must not matter how values are grouped. For an average, combine sums and counts, and divide when you reduce.", example), nil
}
