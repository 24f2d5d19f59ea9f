package output

import (
	"cmp"
	"fmt"
	"os/exec"

	"mapreduce/mr/internal/resultformat"
)

// The values of [Options.Compression].
const (
	Gzip = "gzip"
	Zstd = "zstd"
)

// Options say how a job's results are encoded. The zero Options give plain text.
type Options struct {
	Format      resultformat.Format
	Compression string // "", Gzip or Zstd
	Top         int    // if positive, only this many results with the largest values are kept

	IsMapOnly   bool // the job omits the reduce step, even if the app has one
	IsTemporary bool // result files are only copied to standard output, and so are not synced
}

// Validate returns an error if the format or the compression is unknown.
func (o Options) Validate() error {
	if o.Compression != "" && o.Compression != Gzip && o.Compression != Zstd {
		return fmt.Errorf("unknown compression %q, expected gzip or zstd", o.Compression)
	}
	_, err := resultformat.Parse(string(o.Format))
	return err
}

// CheckPrograms returns an error if this host lacks a program that o needs.
func (o Options) CheckPrograms() error {
	if o.Compression == Zstd {
		if _, err := exec.LookPath("zstd"); err != nil {
			return fmt.Errorf("-compress zstd needs the program zstd: install the package zstd, or use -compress gzip: %w", err)
		}
	}
	return nil
}

func (o Options) getFormat() resultformat.Format { return cmp.Or(o.Format, resultformat.Text) }

// IsText reports whether results are lines of text without columns.
func (o Options) IsText() bool { return o.getFormat() == resultformat.Text }

// GetExtension returns the suffix of the names of result files, such as ".csv.gz".
func (o Options) GetExtension() string {
	return o.getFormat().GetExtension() + map[string]string{Gzip: ".gz", Zstd: ".zst"}[o.Compression]
}

// FormatIdentity returns text that differs for options that give different result files.
// It is part of journals and cache keys, and is empty for the defaults.
func (o Options) FormatIdentity() string {
	if o.IsText() && o.Compression == "" && o.Top == 0 {
		return ""
	}
	return fmt.Sprintf(" format=%s compression=%s top=%d", o.getFormat(), o.Compression, o.Top)
}
