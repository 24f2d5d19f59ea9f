package program

import "io"

// A Source is the input of one call of [Program.Map]: a file, a range of one, or a stream.
type Source struct {
	Name string // of the file, as the user gave it
	// Index is unique among the sources of a job.
	Index int
	// StartsMidFile means that another source has the start of the file.
	StartsMidFile bool
	// Start and Length locate the source in its file, in bytes. A source that starts
	// mid-file has a positive Start, which is not exact if the file is decoded.
	Start, Length int64

	// ReadBlocks calls consume for each block of whole lines. If the program has
	// CanSkipRecords, consume may return a [*record.LineError]; the source then either
	// fails, or continues after that line and finally returns an error, since the
	// line may have emitted pairs. Any other error of consume is returned unchanged.
	ReadBlocks func(consume func(block []byte) error) error
	// Rows, if set, replaces ReadBlocks for a program that has ReadsRows.
	Rows RowSource
	// ReadAll returns the whole file. It is called only if the program has ReadsWholeFiles.
	ReadAll func() (string, error)
	// ReadFile calls consume with the exact bytes of the file, or with the output of the
	// app's decoder. It replaces the other functions if the program has ReadsRawBytes.
	ReadFile func(consume func(content *io.SectionReader) error) error
	// ReadHead returns the first size bytes of the file's text, or all of it if it is
	// shorter. It is set if StartsMidFile is.
	ReadHead func(size int) ([]byte, error)

	// ReportBadRecord is for a [Pipeliner], which may call it until its FinishMap returns. It
	// returns nil if mapping may continue. If it is nil, bad records are ignored.
	ReportBadRecord func(offset int64, text []byte, cause error) error

	// IDs gives each record its ID. It is nil if the records are not those of a batch job's inputs.
	IDs *RecordIDs
	// IsSelected, if not nil, is called once with the ID of each record, in ascending order.
	// Map is called only for the records that it accepts. It requires IDs.
	IsSelected func(id int64) bool
}

// RecordIDs locates the records of a [Source] in the job's input.
type RecordIDs struct {
	// BaseID is the ID of a whole file. The ID of a row is BaseID, plus the Offset of its
	// [input.RowBlock], plus the Start of its span.
	BaseID int64
	// BlockID is the ID of the first line of the block that ReadBlocks is passing to consume.
	// The ID of any other line is that plus its offset in the block.
	BlockID int64
	// MaxID is the largest valid ID; see [apptask.ErrRecordIDOverflow].
	MaxID int64
}
