package plainrows

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"mapreduce/mr/internal/rows"
)

const (
	maxTitleLines  = 1000 // before the header
	maxHeaderLines = 32   // of a header with quoted line breaks
)

// A header is a row of a CSV file, under one delimiter, matched with the fields of a row type.
type header struct {
	delimiter  string
	names      []string // without empty trailing cells
	cellCount  int      // with them
	columns    []column // by ascending index
	dataOffset int

	hasCR    bool             // in an unquoted cell
	mismatch rows.HeaderError // the missing and duplicate columns
}

// A column maps the cell at index to a field.
type column struct {
	index int
	field field
}

var delimiterHint = regexp.MustCompile(`^[" \r]*sep=([^" \r\n\x00\x{80}-\x{10FFFF}])[" \r]*(\n|$)`)

// findHeader returns the first row of text that has a column for every field, or nil if
// all rows are blank.
func findHeader(text string, fields []field) (*header, error) {
	delimiters, offset, lineNumber := []string{",", ";", "\t", "|"}, 0, 1
	if match := delimiterHint.FindStringSubmatch(text); match != nil {
		delimiters, offset, lineNumber = match[1:2], len(match[0]), 2
	}
	var closest *header
	for ; offset < len(text) && lineNumber <= maxTitleLines+1; lineNumber++ {
		line := takeLines(text[offset:], 1)
		if strings.Trim(line, ",;\t| \r\n") != "" {
			var candidates []*header
			for _, delimiter := range delimiters {
				if h := matchHeader(text, offset, delimiter, fields); len(candidates) == 0 || h.cellCount > 1 {
					h.mismatch.Line = lineNumber
					candidates = append(candidates, h)
				}
			}
			switch best := slices.MaxFunc(candidates, compareHeaders); {
			case best.cellCount > 0 && best.mismatch.Missing == nil:
				return best.validateColumns()
			case closest == nil || compareHeaders(best, closest) > 0 && (len(best.columns) > len(closest.columns) || len(closest.names) < 2):
				closest = best
			}
		}
		offset += len(line)
	}
	switch {
	case closest != nil:
		closest.mismatch.Duplicate = ""
	case offset < len(text):
		closest = matchHeader("", 0, ",", fields)
	default:
		return nil, nil
	}
	return nil, &closest.mismatch
}

// compareHeaders orders by the number of matched columns, and then of names.
func compareHeaders(a, b *header) int {
	return cmp.Or(cmp.Compare(len(a.columns), len(b.columns)), cmp.Compare(len(a.names), len(b.names)))
}

func (h *header) validateColumns() (*header, error) {
	switch {
	case h.hasCR:
		return nil, rows.ErrCRLineEndings
	case h.mismatch.Duplicate != "":
		return nil, &h.mismatch
	}
	return h, nil
}

// matchHeader reads the row at offset as a header. A malformed row has no cells.
func matchHeader(text string, offset int, delimiter string, fields []field) *header {
	cells, size, err := readCells(takeLines(text[offset:], maxHeaderLines), delimiter)
	if err != nil {
		cells, size = nil, len(takeLines(text[offset:], 1))
	}
	h := &header{delimiter: delimiter, cellCount: len(cells), dataOffset: offset + size}
	h.mismatch.Header = trimLineEnd(text[offset : offset+min(size, 1000)])
	for _, c := range cells {
		h.names = append(h.names, strings.TrimSpace(c.text))
		h.hasCR = h.hasCR || !c.isQuoted && strings.Contains(c.text, "\r")
	}
	for len(h.names) > 0 && h.names[len(h.names)-1] == "" {
		h.names = h.names[:len(h.names)-1]
	}
	for _, f := range fields {
		if f.isRecord {
			continue
		}
		indexes := findColumns(h.names, f.name)
		if len(indexes) == 0 {
			h.mismatch.Missing = append(h.mismatch.Missing, f.name)
			continue
		}
		if h.columns = append(h.columns, column{indexes[0], f}); len(indexes) > 1 {
			h.mismatch.Duplicate = f.name
		}
	}
	slices.SortStableFunc(h.columns, func(a, b column) int { return a.index - b.index })
	return h
}

// findColumns returns the indexes of the names that match fieldName most closely.
func findColumns(names []string, fieldName string) (indexes []int) {
	for _, isMatch := range []func(a, b string) bool{
		func(a, b string) bool { return a == b },
		strings.EqualFold,
		func(a, b string) bool { return strings.EqualFold(removeSeparators(a), removeSeparators(b)) },
	} {
		for i, name := range names {
			if isMatch(name, fieldName) {
				indexes = append(indexes, i)
			}
		}
		if indexes != nil {
			break
		}
	}
	return indexes
}

func removeSeparators(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '\ufeff' || unicode.IsSpace(r) }), "")
}
