package csvrow

import "bytes"

// GetColumnIndexes returns the index of the cell of each declared column, by its field's name.
func (h *Header) GetColumnIndexes() map[string]int {
	indexes := make(map[string]int, len(h.columns))
	for _, c := range h.columns {
		indexes[c.field.Name] = c.index
	}
	return indexes
}

// RemoveColumns returns a copy of h under which a [Parser] validates records, but decodes no cell.
func (h *Header) RemoveColumns() *Header {
	stripped := *h
	stripped.columns = nil
	return &stripped
}

// HasUnnamedCells reports whether the header row ends in empty cells.
func (h *Header) HasUnnamedCells() bool { return h.cellCount > len(h.Names) }

// CutCell returns the text of the first cell of record, which a [Parser] has validated, and the
// remaining cells. text is part of record, or else is appended to buffer.
func (h *Header) CutCell(record, buffer []byte) (text, rest []byte) {
	if len(record) > 0 && record[0] > '"' { // neither quoted nor padded at its start
		if end := bytes.IndexByte(record, h.Delimiter); end > 0 && record[end-1] > ' ' {
			return record[:end], record[end+1:]
		}
	}
	start := 0
	for start < len(record) && (record[start] == ' ' || record[start] == '\r') && record[start] != h.Delimiter {
		start++
	}
	end, isQuoted := start, start < len(record) && record[start] == '"'
	for end < len(record) && record[end] == '"' { // a doubled quote is two adjacent quoted parts
		end += 2 + bytes.IndexByte(record[end+1:], '"')
	}
	quotedEnd := end
	for end < len(record) && record[end] != h.Delimiter {
		end++
	}
	if rest = record[min(end+1, len(record)):]; !isQuoted {
		return trimPadding(record[start:end]), rest
	}
	if text = record[start+1 : max(quotedEnd-1, start+1)]; bytes.IndexByte(text, '"') >= 0 {
		text = appendUnescaped(buffer, text)
	}
	return text, rest
}
