//go:build !noasm

package simd

import "math"

func copyStrings(c *CSVColumn, row int, buffer []byte) (nextRow, usedSize int) {
	if hasTokenKernels {
		return copyStringsAVX2(c, row, buffer)
	}
	return copyStringsGo(c, row, buffer)
}

func parseFloats(c *CSVColumn, row int, mark byte, excludedFractionDigits int) int {
	if hasTokenKernels {
		row = parseFloatsAVX2(c, row, mark^'0', excludedFractionDigits, &floatKernelConstants)
		if row+4 <= len(c.RowTokens) {
			return row
		}
	}
	return parseFloatsGo(c, row, mark, excludedFractionDigits)
}

// floatConstants holds the vector operands of parseFloatsAVX2.
type floatConstants struct {
	carriageReturn, minus, eight, sixtyFour, lowByte  [4]uint64
	zeroDigits, nines, ones                           [4]uint64
	tens, hundreds, tenThousand, twoToThe52, minusOne [4]uint64
	powersOfTen                                       [8]uint32
}

var floatKernelConstants = func() floatConstants {
	repeat := func(lane uint64) [4]uint64 { return [4]uint64{lane, lane, lane, lane} }
	const eachByte = 0x0101010101010101
	return floatConstants{
		carriageReturn: repeat('\r'), minus: repeat('-'), eight: repeat(8), sixtyFour: repeat(64), lowByte: repeat(0xFF),
		zeroDigits: repeat('0' * eachByte), nines: repeat(9 * eachByte), ones: repeat(eachByte),
		tens: repeat(0x010A010A010A010A), hundreds: repeat(0x0001006400010064), tenThousand: repeat(10000),
		twoToThe52: repeat(math.Float64bits(1 << 52)), minusOne: repeat(math.MaxUint64), powersOfTen: shortPowersOfTen,
	}
}()

// frameRecords needs no vector instruction. It is in assembly because the
// compiler spills the variables of its loop.
//
//go:noescape
func frameRecords(f *CSVFramer, row, index int) (nextRow, nextIndex int)

// The caller keeps buffer on the heap, as CopyStrings requires.
//
//go:noescape
func copyStringsAVX2(c *CSVColumn, row int, buffer []byte) (nextRow, usedSize int)

// parseFloatsAVX2 parses groups of four rows, and stops before an incomplete group.
//
//go:noescape
func parseFloatsAVX2(c *CSVColumn, row int, markXorZero byte, excludedFractionDigits int, constants *floatConstants) int
