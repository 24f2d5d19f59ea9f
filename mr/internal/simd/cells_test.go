package simd

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// generateCSVText returns padded text, most of whose records have two cells, and its tokens.
func generateCSVText(random *rand.Rand) (text []byte, tokens []uint32) {
	generateCell := func() string {
		alphabet := []string{"0123456789", "0123456789.", "09.,-", "a!\" \r\xff/:", "ab"}[random.IntN(5)]
		cell := make([]byte, random.IntN([]int{5, 10, 80}[random.IntN(3)]))
		for i := range cell {
			cell[i] = alphabet[random.IntN(len(alphabet))]
		}
		return []string{string(cell), string(cell), "-" + string(cell), `"` + string(cell) + `"`}[random.IntN(4)]
	}
	padding := strings.Repeat("\x00", CellPadding)
	text = []byte(padding)
	for range 60 {
		text = append(text, generateCell()+[]string{";", ";", ";", ";", ";;", ""}[random.IntN(6)]+generateCell()+"\r\n"[random.IntN(2):]...)
	}
	tokenizer := CSVTokenizer{Delimiter: ';'}
	tokens = tokenizer.AppendTokens([]uint32{CellPadding - 1}, text[CellPadding:], CellPadding)
	for len(tokens) > 1 && text[tokens[len(tokens)-1]] != '\n' {
		tokens = tokens[:len(tokens)-1]
	}
	return append(text, padding...), tokens
}

func TestFrameRecordsMatchesPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text, tokens := generateCSVText(random)
		actual := CSVFramer{Text: unsafe.Pointer(&text[0]), Tokens: tokens, Delimiter: ';', CellCount: 2, Limit: int(tokens[len(tokens)-1]) + 1, Origin: -5}
		expected := actual
		actual.RowTokens, actual.Spans = make([]uint32, 4), make([][2]int, 4)
		expected.RowTokens, expected.Spans = make([]uint32, 4), make([][2]int, 4)
		for index := range tokens {
			row, nextIndex := actual.FrameRecords(index%3, index)
			expectedRow, expectedIndex := frameRecordsGo(&expected, index%3, index)
			if row != expectedRow || nextIndex != expectedIndex || !slices.Equal(actual.Spans, expected.Spans) || !slices.Equal(actual.RowTokens, expected.RowTokens) {
				t.Fatalf("text %q, index %d: %d, %d, %v, expected %d, %d, %v", text, index, row, nextIndex, actual.Spans, expectedRow, expectedIndex, expected.Spans)
			}
		}
	}
}

// cellBuffer keeps the buffer of CopyStrings reachable from the heap.
var cellBuffer = new([]byte)

func TestColumnKernelsMatchPortableTwins(t *testing.T) {
	type fields struct {
		text      string
		floatBits uint64
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		text, tokens := generateCSVText(random)
		var rowTokens []uint32
		for index := range len(tokens) - 1 {
			rowTokens = append(rowTokens, uint32(index))
		}
		for row := range rowTokens {
			rowCount := min(row+1+random.IntN(12), len(rowTokens))
			actual, expected := make([]fields, rowCount), make([]fields, rowCount)
			newColumn := func(field unsafe.Pointer) *CSVColumn {
				return &CSVColumn{unsafe.Pointer(&text[0]), unsafe.Pointer(&tokens[0]), rowTokens[:rowCount], field, unsafe.Sizeof(fields{})}
			}
			*cellBuffer = make([]byte, random.IntN(300))
			stringEnd, size := newColumn(unsafe.Pointer(&actual[0].text)).CopyStrings(row, *cellBuffer)
			expectedStringEnd, expectedSize := copyStringsGo(newColumn(unsafe.Pointer(&expected[0].text)), row, make([]byte, len(*cellBuffer)))
			mark, excluded := ".,"[random.IntN(2)], []int{-1, 3}[random.IntN(2)]
			floatEnd := newColumn(unsafe.Pointer(&actual[0].floatBits)).ParseFloats(row, mark, excluded)
			expectedFloatEnd := parseFloatsGo(newColumn(unsafe.Pointer(&expected[0].floatBits)), row, mark, excluded)
			for i := floatEnd; i < rowCount; i++ {
				actual[i].floatBits = 0
			}
			if stringEnd != expectedStringEnd || size != expectedSize || floatEnd != expectedFloatEnd || !slices.Equal(actual, expected) {
				t.Fatalf("text %q: rows end at %d and %d, expected %d and %d; fields %v, expected %v",
					text[tokens[rowTokens[row]]:], stringEnd, floatEnd, expectedStringEnd, expectedFloatEnd, actual[row:], expected[row:])
			}
		}
	}
}
