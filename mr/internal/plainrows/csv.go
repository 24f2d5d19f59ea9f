package plainrows

import (
	"encoding/csv"
	"errors"
	"regexp"
	"strings"

	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/rows/batch"
)

// cellPadding is what is removed outside quotes at either end of a cell.
const cellPadding = " \r"

// A cell is the content of a CSV cell, without padding and quoting.
type cell struct {
	text     string
	isQuoted bool
}

func (f *File) splitCSV(text string) (err error) {
	if f.header, err = findHeader(text, f.fields); f.header == nil {
		return err
	}
	fileSize := len(text)
	f.Header, text = text[:f.header.dataOffset], text[f.header.dataOffset:]
	for lineNumber := 1 + strings.Count(f.Header, "\n"); text != ""; {
		size := len(takeLines(text, 1))
		if strings.Trim(text[:size], f.header.delimiter+" \t\r\n") != "" {
			record := Record{Line: lineNumber, Offset: fileSize - len(text)}
			record.cells, size, record.err = readCells(text, f.header.delimiter)
			if errors.Is(record.err, rows.ErrUnclosedQuote) {
				return &SyntaxError{lineNumber + strings.Count(text[:size], "\n"), record.err}
			}
			record.Text = trimLineEnd(text[:size])
			f.Records = append(f.Records, record)
		}
		lineNumber, text = lineNumber+strings.Count(text[:size], "\n"), text[size:]
	}
	return nil
}

// readCells returns the cells and the size of the record that text starts with, which is
// not blank. For ErrUnclosedQuote, size is the offset of that quote.
func readCells(text, delimiter string) (cells []cell, size int, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = rune(delimiter[0])
	contents, err := reader.Read()
	if err != nil {
		return readNonstandardCells(text, delimiter)
	}
	size = int(reader.InputOffset())
	lines := strings.SplitAfter(text[:size], "\n")
	for i, content := range contents {
		line, column := reader.FieldPos(i)
		if !strings.HasPrefix(lines[line-1][column-1:], `"`) {
			cells = append(cells, cell{text: strings.Trim(content, cellPadding)})
			continue
		}
		// encoding/csv converts CRLF to LF inside quotes.
		parts := strings.Split(content, "\n")
		for j := range len(parts) - 1 {
			if strings.HasSuffix(lines[line-1+j], "\r\n") {
				parts[j] += "\r"
			}
		}
		cells = append(cells, cell{strings.Join(parts, "\n"), true})
	}
	return cells, size, nil
}

// quotedCell matches from an opening quote to its closing quote, or else to the end.
var quotedCell = regexp.MustCompile(`^"((?:[^"]|"")*)("?)`)

// readNonstandardCells is readCells for a record that is not RFC 4180. It accepts padding
// around quotes, and quotes inside unquoted cells.
func readNonstandardCells(text, delimiter string) (cells []cell, size int, err error) {
	for rest := text; ; rest = rest[1:] {
		rest = strings.TrimLeft(rest, cellPadding)
		start, current := len(text)-len(rest), cell{}
		if match := quotedCell.FindStringSubmatch(rest); match != nil {
			if match[2] == "" {
				return nil, start, rows.ErrUnclosedQuote
			}
			current, rest = cell{strings.ReplaceAll(match[1], `""`, `"`), true}, rest[len(match[0]):]
		}
		end := strings.IndexAny(rest, delimiter+"\n")
		if end < 0 {
			end = len(rest)
		}
		switch unquoted := strings.Trim(rest[:end], cellPadding); {
		case !current.isQuoted:
			current.text = unquoted
		case unquoted != "" && strings.Contains(current.text, "\n"): // the closing quote probably opens a later cell
			return nil, start, rows.ErrUnclosedQuote
		case unquoted != "":
			err = batch.ErrTextAfterQuote
		}
		if cells, rest = append(cells, current), rest[end:]; !strings.HasPrefix(rest, delimiter) {
			return cells, len(text) - len(strings.TrimPrefix(rest, "\n")), err
		}
	}
}
