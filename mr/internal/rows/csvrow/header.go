package csvrow

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/rows/schema"
)

const (
	// maxTitleLines is the number of lines that may precede the header.
	maxTitleLines = 1000
	// maxHeaderLines is the number of lines that a header with quoted line breaks may span.
	maxHeaderLines = 32
	// delimiters lists the detected delimiters in order of preference.
	delimiters = ",;\t|"
)

var (
	// ErrHeadTooShort reports that the result depends on bytes after the given prefix of the file.
	ErrHeadTooShort = errors.New("more bytes of the file are needed to detect its format")
	// ErrCRLineEndings reports a header that is not followed by LF or CRLF.
	ErrCRLineEndings = errors.New("lines end in CR alone, expected LF or CRLF")
)

// A HeaderError reports a CSV file without a usable header row.
type HeaderError struct {
	Missing   []string // the fields for which Header has no column
	Duplicate string   // or the field for which it has several
	Header    string   // the row that matches the most fields, truncated
	Line      int      // its 1-based line number
}

func (e *HeaderError) Error() string {
	if e.Duplicate != "" {
		return fmt.Sprintf("CSV header %q on line %d has more than one column named %q", e.Header, e.Line, e.Duplicate)
	}
	return fmt.Sprintf("CSV header %q on line %d has no column named %s", e.Header, e.Line, formatNames(e.Missing))
}

func formatNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return strings.Join(quoted, " or ")
}

// A Header describes the columns of one file. It is immutable.
type Header struct {
	Delimiter  byte
	Names      []string // the cells of the header row, without empty trailing ones
	DataOffset int      // of the first byte after the header row

	cellCount int      // including empty trailing cells
	columns   []column // the declared ones, by ascending index
	rowSize   uintptr
}

// A column maps the cell at index to a field.
type column struct {
	index int
	field *schema.Field
	style scalar.NumberStyle
}

// A HeaderFinder finds the header for one schema. It is safe for concurrent use.
type HeaderFinder struct {
	schema *schema.Schema
	// fieldIndexes maps a normalized name to indexes in schema.Fields.
	fieldIndexes map[string][]int
}

// NewHeaderFinder returns a finder for the columns of s.
func NewHeaderFinder(s *schema.Schema) *HeaderFinder {
	finder := &HeaderFinder{s, map[string][]int{}}
	for i, field := range s.Fields {
		name := string(appendNormalized(nil, field.Name))
		finder.fieldIndexes[name] = append(finder.fieldIndexes[name], i)
	}
	return finder
}

// FindHeader returns the first row of head that has a column for every field.
// It returns nil and no error for a file of blank rows. If isFinal is false,
// head is a prefix of the file, and the error may be ErrHeadTooShort.
func (f *HeaderFinder) FindHeader(head []byte, isFinal bool) (*Header, error) {
	var best *candidate
	allowedDelimiters, start, line := delimiters, 0, 1
	for ; start < len(head) && line <= maxTitleLines+1; line++ {
		text, _, hasLineFeed := bytes.Cut(head[start:], []byte("\n"))
		if !hasLineFeed && !isFinal {
			return nil, ErrHeadTooShort
		}
		if delimiter, isHint := parseDelimiterHint(text); isHint && line == 1 {
			allowedDelimiters = string(delimiter)
		} else if len(bytes.Trim(text, delimiters+" \r")) > 0 {
			row, err := f.matchRow(head, start, allowedDelimiters, isFinal)
			if err != nil {
				return nil, err
			}
			if row.line = line; len(row.columns) == len(f.schema.Fields) && row.cellCount > 0 {
				return row.validate()
			}
			// Among rows with equally many matches, the first with several cells is reported.
			if row.isBetterThan(best) && (best == nil || len(row.columns) > len(best.columns) || len(best.Names) < 2) {
				best = row
			}
		}
		start += len(text) + 1
	}
	switch {
	case !isFinal && line <= maxTitleLines+1:
		return nil, ErrHeadTooShort
	case best == nil && line <= maxTitleLines+1:
		return nil, nil
	case best == nil:
		return nil, f.NewHeaderError(nil)
	}
	return nil, f.describeMissingColumns(best)
}

// NewHeaderError returns the error for a file whose first row, text, has no column for any field.
func (f *HeaderFinder) NewHeaderError(text []byte) error {
	return f.describeMissingColumns(&candidate{text: text, line: 1})
}

func (f *HeaderFinder) describeMissingColumns(best *candidate) error {
	err := &HeaderError{Header: formatHeader(best.text), Line: best.line}
	for _, field := range f.schema.Fields {
		if !slices.ContainsFunc(best.columns, func(c column) bool { return c.field == field }) {
			err.Missing = append(err.Missing, field.Name)
		}
	}
	return err
}

// formatHeader keeps more of text than an excerpt of a value, so that users can find the column.
func formatHeader(text []byte) string {
	keptSize := min(len(text), 800)
	return string(text[:keptSize]) + batch.FormatExcerpt(text[keptSize:])
}

func (c *candidate) validate() (*Header, error) {
	if c.hasCR {
		return nil, ErrCRLineEndings
	}
	if c.duplicate != "" {
		return nil, &HeaderError{Duplicate: c.duplicate, Header: formatHeader(c.text), Line: c.line}
	}
	header := c.Header
	return &header, nil
}

// parseDelimiterHint parses the line "sep=;", with which a file tells Excel its delimiter.
func parseDelimiterHint(line []byte) (delimiter byte, isHint bool) {
	hint, hasPrefix := bytes.CutPrefix(bytes.Trim(line, "\" \r"), []byte("sep="))
	if !hasPrefix || len(hint) != 1 || hint[0] == 0 || hint[0] > unicode.MaxASCII {
		return 0, false
	}
	return hint[0], true
}
