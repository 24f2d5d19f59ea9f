//go:build !amd64 || noasm

package simd

func frameRecords(f *CSVFramer, row, index int) (nextRow, nextIndex int) {
	return frameRecordsGo(f, row, index)
}

func copyStrings(c *CSVColumn, row int, buffer []byte) (nextRow, usedSize int) {
	return copyStringsGo(c, row, buffer)
}

func parseFloats(c *CSVColumn, row int, mark byte, excludedFractionDigits int) int {
	return parseFloatsGo(c, row, mark, excludedFractionDigits)
}
