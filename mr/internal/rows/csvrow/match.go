package csvrow

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/rows/schema"
	"mapreduce/mr/internal/simd"
)

// appendNormalized appends name, case-folded and without whitespace, underscores and byte-order marks.
func appendNormalized(normalized []byte, name string) []byte {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '\ufeff' || unicode.IsSpace(r) }) {
		normalized = schema.AppendFolded(normalized, []byte(part))
	}
	return normalized
}

// A candidate is one row under one delimiter.
type candidate struct {
	Header
	text      []byte
	line      int
	duplicate string
	hasCR     bool
}

// isBetterThan prefers more matching columns, then more cells.
func (c *candidate) isBetterThan(other *candidate) bool {
	return other == nil || cmp.Or(len(c.columns)-len(other.columns), len(c.Names)-len(other.Names)) > 0
}

// matchRow returns the best candidate for the row at head[start:].
func (f *HeaderFinder) matchRow(head []byte, start int, allowedDelimiters string, isFinal bool) (best *candidate, err error) {
	for i, delimiter := range []byte(allowedDelimiters) {
		row, err := splitRow(head, start, delimiter, isFinal)
		if err != nil {
			return nil, err
		}
		if i > 0 && row.cellCount < 2 {
			continue
		}
		if f.matchColumns(row); row.isBetterThan(best) {
			best = row
		}
	}
	return best, nil
}

// splitRow splits the row at head[start:] into Names. A malformed row has no cells.
func splitRow(head []byte, start int, delimiter byte, isFinal bool) (*candidate, error) {
	row := &candidate{Header: Header{Delimiter: delimiter, DataOffset: start}}
	tokenizer := simd.CSVTokenizer{Delimiter: delimiter}
	var tokens []uint32
	for line := range bytes.Lines(head[start:]) {
		tokens = tokenizer.AppendTokens(tokens, line, row.DataOffset)
		row.DataOffset += len(line)
		if row.line++; !tokenizer.IsInQuotedCell() || row.line == maxHeaderLines {
			break
		}
	}
	hasLineFeed := head[row.DataOffset-1] == '\n'
	if !isFinal && (!hasLineFeed || tokenizer.IsInQuotedCell() && row.line < maxHeaderLines) {
		return nil, ErrHeadTooShort
	}
	row.text = bytes.TrimRight(head[start:row.DataOffset], "\r\n")
	if !hasLineFeed {
		tokens = append(tokens, uint32(row.DataOffset))
	}
	isInvalid := func(token uint32) bool {
		return int(token) < len(head) && head[token] != delimiter && head[token] != '\n'
	}
	if tokenizer.IsInQuotedCell() || slices.ContainsFunc(tokens, isInvalid) {
		return row, nil
	}
	row.cellCount, row.Names = len(tokens), make([]string, 0, len(tokens))
	for _, token := range tokens {
		name, isQuoted := unquoteCell(head[start:token])
		if isQuoted {
			name = appendUnescaped(nil, name)
		} else if bytes.IndexByte(name, '\r') >= 0 {
			row.hasCR = true
		}
		row.Names, start = append(row.Names, string(bytes.TrimSpace(name))), int(token)+1
	}
	for len(row.Names) > 0 && row.Names[len(row.Names)-1] == "" {
		row.Names = row.Names[:len(row.Names)-1]
	}
	return row, nil
}

// matchColumns gives each field the column whose name matches it most closely.
func (f *HeaderFinder) matchColumns(row *candidate) {
	type match struct {
		rank, index int
		isTied      bool
	}
	matches := make([]match, len(f.schema.Fields))
	var buffer [64]byte
	for index, name := range row.Names {
		for _, i := range f.fieldIndexes[string(appendNormalized(buffer[:0], name))] {
			if rank := rankMatch(name, f.schema.Fields[i].Name); rank > matches[i].rank {
				matches[i] = match{rank: rank, index: index}
			} else if rank == matches[i].rank {
				matches[i].isTied = true
			}
		}
	}
	for i, field := range f.schema.Fields {
		if matches[i].isTied {
			row.duplicate = field.Name
		}
		if matches[i].rank > 0 {
			row.columns = append(row.columns, column{matches[i].index, field, selectNumberStyle(field, row.Delimiter)})
		}
	}
	slices.SortStableFunc(row.columns, func(a, b column) int { return a.index - b.index })
	row.rowSize = f.schema.Row.Size
}

// rankMatch ranks two names whose normalized forms are equal.
func rankMatch(columnName, fieldName string) int {
	switch {
	case columnName == fieldName:
		return 3
	case strings.EqualFold(columnName, fieldName):
		return 2
	}
	return 1
}

// selectNumberStyle never depends on data rows, so all splits of a file agree.
// Spreadsheets write semicolons in the locales that group thousands with points.
func selectNumberStyle(field *schema.Field, delimiter byte) scalar.NumberStyle {
	switch {
	case field.DecimalMark == ',':
		return scalar.DecimalComma
	case field.DecimalMark == '.' || delimiter == ',':
		return scalar.DecimalPoint
	case delimiter == ';':
		return scalar.EitherMark
	}
	return scalar.PreferPoint
}
