// Package namedoutput collects the results that an app emits to named outputs.
//
// An attempt writes all of them to one file, its pack, so that the number of names costs no
// descriptors. A pack is a sequence of segments, each with some rows of one name, already in
// the output format. Publication reads the packs in task order and divides them by name.
package namedoutput

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxNames is the largest number of named outputs of a job.
const MaxNames = 10_000

var (
	// ErrTooManyNames means that a job has more than [MaxNames] named outputs.
	ErrTooManyNames = errors.New("too many named outputs")
	// ErrTypeMismatch means that one named output got results of two types.
	ErrTypeMismatch = errors.New("a named output takes results of one type")
)

// A Schema describes the rows of a named output.
type Schema struct {
	TypeName string // for messages
	Header   string // precedes the rows in a file; may be empty
}

// A Segment is consecutive rows of one named output.
type Segment struct {
	Name string
	Schema
	Rows []byte
}

func newTypeMismatchError(name string, first, second Schema) error {
	return fmt.Errorf("%w, but %q got %s and %s", ErrTypeMismatch, name, first.TypeName, second.TypeName)
}

func newTooManyNamesError(name string) error {
	return fmt.Errorf("%w: %q exceeds the limit of %d names", ErrTooManyNames, name, MaxNames)
}

// LogLines calls log for each line of text, which belongs to the named output name. That
// is where named outputs go if the results go to standard output.
func LogLines(log func(message string), name, text string) {
	for line := range strings.Lines(text) {
		log(name + ": " + strings.TrimSuffix(line, "\n"))
	}
}

// writeSegment writes the fields of s, each after its length as a uvarint.
func writeSegment(w io.Writer, s Segment) error {
	var prefix []byte
	for _, field := range []string{s.Name, s.TypeName, s.Header} {
		prefix = append(binary.AppendUvarint(prefix, uint64(len(field))), field...)
	}
	if _, err := w.Write(binary.AppendUvarint(prefix, uint64(len(s.Rows)))); err != nil {
		return err
	}
	_, err := w.Write(s.Rows)
	return err
}

// ReadPack calls consume for each segment of pack, which has size bytes. The rows of a segment
// are valid until consume returns.
func ReadPack(pack io.Reader, size int64, consume func(Segment) error) error {
	reader := bufio.NewReaderSize(pack, int(min(size, segmentSize)))
	var fields [4][]byte
	for {
		if _, err := reader.Peek(1); err == io.EOF {
			return nil
		}
		for i := range fields {
			length, err := binary.ReadUvarint(reader)
			if err == nil && length > uint64(size) {
				err = fmt.Errorf("field length %d, expected at most %d", length, size)
			}
			if err == nil {
				fields[i] = slices.Grow(fields[i][:0], int(length))[:length]
				_, err = io.ReadFull(reader, fields[i])
			}
			if err != nil {
				return fmt.Errorf("reading a segment of named outputs: %w", err)
			}
		}
		if err := consume(Segment{string(fields[0]), Schema{string(fields[1]), string(fields[2])}, fields[3]}); err != nil {
			return err
		}
	}
}
