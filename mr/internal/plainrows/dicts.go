package plainrows

// This file is for an app that has no row type, and gets each CSV record as names and cells.

import (
	"fmt"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/rows/batch"
)

// SplitUntypedFile is [SplitFile] for a header that has columnNames, which may be empty.
func SplitUntypedFile(text, format string, columnNames []string) (*File, error) {
	f := new(File)
	for _, name := range columnNames {
		f.fields = append(f.fields, field{name: name})
	}
	return f, f.splitText(text, format)
}

// SplitAppFile finds the records of text for a valid app that reads rows.
func SplitAppFile(text string, a *app.App) (*File, error) {
	if a.Python != nil {
		return SplitUntypedFile(text, a.GetFormat(), a.Python.Columns)
	}
	funcs, _ := a.Typed.Inspect()
	return SplitFile(text, a.Format, funcs.Record.Elem())
}

// ListCells returns the name and text of each cell of a CSV record: of the columns that were
// given to [SplitUntypedFile] or, if there were none, of all.
func (f *File) ListCells(record Record) (cells [][2]string, _ error) {
	h := f.header
	if err := h.checkCellCount(record); err != nil {
		return nil, err
	}
	for _, c := range h.columns {
		cells = append(cells, [2]string{c.field.name, record.cells[c.index].text})
	}
	if len(h.columns) > 0 {
		return cells, nil
	}
	if len(h.names) == 1 && strings.ContainsAny(record.Text, ";\t|") && !record.cells[0].isQuoted {
		return nil, fmt.Errorf("%w: the header has one, but this row has a semicolon, tab or bar", batch.ErrCellCount)
	}
	isUsed := map[string]bool{}
	for index, c := range record.cells {
		switch {
		case index >= len(h.names) && c.text != "":
			return nil, fmt.Errorf("%w: the cell %.200q is in a column that has no name", batch.ErrCellCount, c.text)
		case index >= len(h.names):
		case isUsed[h.names[index]]:
			return nil, fmt.Errorf("the CSV header has two columns named %q", h.names[index])
		default:
			cells, isUsed[h.names[index]] = append(cells, [2]string{h.names[index], c.text}), true
		}
	}
	return cells, nil
}
