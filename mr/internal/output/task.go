package output

import (
	"context"
	"io"
)

// WriteTaskResults writes to w the file of a task whose results printResults prints. That
// is a result file, with the headerSize of [WriteFile] or, with o.Top, a file of
// candidates for a [TopMerger]. buf is as in [NewPrinter].
func (o Options) WriteTaskResults(ctx context.Context, w io.Writer, buf []byte, shape Shape, printResults func(*Printer) error) (headerSize int, _ error) {
	printer, err := newResultPrinter(buf, o, shape)
	if err != nil {
		return 0, err
	}
	if o.Top > 0 {
		if err := printResults(printer); err != nil {
			return 0, err
		}
		return 0, writeCandidates(w, printer.getHeader(), printer.rows.top.ListEntries())
	}
	return writeFile(ctx, w, o.Compression, printer.getHeader, func(rows io.Writer) error {
		printer.w = rows
		if err := printResults(printer); err != nil {
			return err
		}
		return printer.Flush()
	})
}
