package csvrow

import (
	"bytes"
	"slices"

	"mapreduce/mr/internal/simd"
)

// segmentSize is the number of bytes whose tokens are held on the stack.
const segmentSize = 4 << 10

// FindLastRecordEnd returns the index after the last LF outside quotes in data,
// which starts at a record boundary, or 0 if there is none.
func (h *Header) FindLastRecordEnd(data []byte) (end int) {
	firstQuote := bytes.IndexByte(data, '"')
	if firstQuote < 0 {
		firstQuote = len(data)
	}
	end = bytes.LastIndexByte(data[:firstQuote], '\n') + 1
	var buffer [segmentSize + simd.TokenSlack]uint32
	tokenizer := simd.CSVTokenizer{Delimiter: h.Delimiter}
	for start := end; start < len(data); start += segmentSize {
		segment := data[start:min(start+segmentSize, len(data))]
		for _, token := range slices.Backward(tokenizer.AppendTokens(buffer[:0], segment, 0)) {
			if segment[token] == '\n' {
				end = start + int(token) + 1
				break
			}
		}
	}
	return end
}

// GuessRecordStart returns the probable index after the first LF outside quotes in window, or -1.
//
// The first LF is either outside quotes or inside. The text after it is
// tokenized under both hypotheses, and the one with fewer anomalies is chosen.
func (h *Header) GuessRecordStart(window []byte) int {
	start := bytes.IndexByte(window, '\n') + 1
	if start == 0 {
		return -1
	}
	text := window[start:]
	if bytes.IndexByte(text, '"') < 0 {
		return start
	}
	outsideAnomalies, _ := h.countAnomalies(text, false)
	if outsideAnomalies == 0 {
		return start
	}
	insideAnomalies, firstRecordEnd := h.countAnomalies(text, true)
	// One anomaly fewer is no evidence if cells such as 5" occur under both hypotheses.
	if firstRecordEnd == 0 || outsideAnomalies <= insideAnomalies+min(insideAnomalies, 1) {
		return start
	}
	return start + firstRecordEnd
}

// countAnomalies returns a weighted count of the malformed records and of the
// unquoted cells that end with a quote, and the index after the first record.
func (h *Header) countAnomalies(text []byte, startsInQuotes bool) (count, firstRecordEnd int) {
	const malformedWeight, bareQuoteWeight = 4, 1
	tokenizer := simd.CSVTokenizer{Delimiter: h.Delimiter}
	if startsInQuotes {
		tokenizer.EnterQuotedCell()
	}
	var buffer [segmentSize + simd.TokenSlack]uint32
	recordStart, cellStart, cellCount := 0, 0, 0
	for start := 0; start < len(text); start += segmentSize {
		for _, token := range tokenizer.AppendTokens(buffer[:0], text[start:min(start+segmentSize, len(text))], start) {
			b, isPartial := text[token], startsInQuotes && recordStart == 0
			cell, isQuoted := unquoteCell(text[cellStart:token])
			if b != h.Delimiter && b != '\n' {
				count += malformedWeight
			} else if !isQuoted && bytes.HasSuffix(cell, []byte(`"`)) && (cellStart > 0 || !startsInQuotes) {
				count += bareQuoteWeight
			}
			cellStart, cellCount = int(token)+1, cellCount+1
			if b != '\n' {
				continue
			}
			if isPartial {
				firstRecordEnd = cellStart
			}
			isTooShort := cellCount < len(h.Names) && !isPartial && !isBlankRecord(text[recordStart:token], h.Delimiter)
			if isTooShort || cellCount > h.cellCount && len(cell) > 0 {
				count += malformedWeight
			}
			recordStart, cellCount = cellStart, 0
		}
	}
	return count, firstRecordEnd
}
