package main

import "math/rand/v2"

// newMemorySuite runs jobs whose data is much larger than the workers' memory budget.
func newMemorySuite() suite {
	newScalingRow := func(name string, s variant, maxSlowdown float64, newCheck func() resultCheck, smallInput, largeInput *input) row {
		s = s.withWorkerPeak()
		return row{name: name, countRounds: runOnce, variants: []variant{
			s.withInput(smallInput).withCheck(newCheck()),
			s.withInput(markTransient(largeInput)).withCheck(newCheck()).withTarget(getSecondsPerByte, newUpperBound(maxSlowdown)),
		}}
	}
	oneKey := func(r *rand.Rand) lineGenerator { return generateTableRows(r, 100, func() uint64 { return 1 }) }
	newSizeCheck := func() resultCheck {
		return newTotalsCheck("\t", func(value []byte) uint64 { return uint64(len(value)) })
	}

	return suite{"memory", "A ratio is the wall time per byte divided by that at a tenth of the size. Each variant runs once.", []row{
		newScalingRow("sort", newMrrunVariant("sort"), 1.3, newSortCheck,
			newRandomRecordsInput(), newGeneratedInput("records-10G", 10e9, 1, newRecordFactory("", base64Alphabet))),
		// Values are 86 bytes of each line's 100.
		newScalingRow("one-key", newMrrunVariant("valuebytes.so").withApp("valuebytes"), 1.5, newSizeCheck,
			newGeneratedInput("values-200M", 233e6, 1, oneKey), newGeneratedInput("values-2G", 2330e6, 1, oneKey)),
	}}
}
