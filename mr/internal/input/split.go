package input

import "fmt"

// A FileRange is the lines of a file that start at an offset in [Start, End). An encoded file
// is always one range.
type FileRange struct {
	File       File
	Start, End int64
	// RowStart, if not 0, is the first record boundary from Start on. Without it, a reader of rows guesses.
	RowStart int64
	// Chunk is set if the range is part of a sequential source that has been decoded already.
	Chunk *Chunk
}

// StartsMidFile reports whether another range has the start of the file.
func (p FileRange) StartsMidFile() bool {
	return p.Start > 0 || p.Chunk != nil && p.Chunk.StartsMidFile
}

func newWholeRange(f File) FileRange { return FileRange{File: f, End: f.Size} }

// divide returns p as one range of firstSize bytes, followed by ranges of restSize bytes.
// The last may be shorter. An empty p is returned unchanged.
func (p FileRange) divide(firstSize, restSize int64) []FileRange {
	var ranges []FileRange
	for size := firstSize; p.End-p.Start > size; size = restSize {
		ranges = append(ranges, FileRange{File: p.File, Start: p.Start, End: p.Start + size})
		p.Start += size
	}
	return append(ranges, p)
}

// A Split is the input of one map task.
type Split []FileRange

// GetSize returns the length of s on disk.
func (s Split) GetSize() (size int64) {
	for _, p := range s {
		size += p.End - p.Start
	}
	return size
}

// String describes s briefly, for messages.
func (s Split) String() string {
	if len(s) == 0 {
		return "no input"
	}
	text := s[0].File.Name
	if p := s[0]; p.Chunk != nil && p.Chunk.StartsMidFile {
		text += fmt.Sprintf(" (from line %d)", p.Chunk.LinesBefore+1)
	} else if p.End-p.Start < p.File.Size {
		text += fmt.Sprintf(" (bytes %d-%d)", p.Start, p.End)
	}
	switch len(s) {
	case 1:
		return text
	case 2:
		return text + " and " + s[1:].String()
	}
	return fmt.Sprintf("%s and %d more files", text, len(s)-1)
}
