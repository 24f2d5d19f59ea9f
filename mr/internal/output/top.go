package output

// With -top, each task writes its best results as candidates, and the coordinator merges
// those. A file of candidates is a sequence of fields, each preceded by its length as a
// uvarint: the header, and then the score, key, value and payload of each candidate. A
// payload is rowTag and the encoded row or, since only a row that is among the final
// results may fail the job, errorTag and the reason why it cannot be encoded.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"mapreduce/mr/internal/ranking"
)

const (
	rowTag    = 'r'
	errorTag  = 'e'
	scoreSize = 16
)

var errMalformedCandidates = errors.New("malformed file of candidates for -top")

func (e *rowEncoder) startPayload() []byte { return append(e.payloadBuffer[:0], rowTag) }

func (e *rowEncoder) addCandidate(entry ranking.Entry, encodingErr error) {
	if e.payloadBuffer = entry.Payload; encodingErr != nil {
		entry.Payload = append([]byte{errorTag}, encodingErr.Error()...)
	}
	e.top.Add(entry)
}

func writeCandidates(w io.Writer, header []byte, entries []ranking.Entry) error {
	buffered := bufio.NewWriterSize(w, BlockSize) // Flush returns the first error
	writeFields := func(fields ...[]byte) {
		for _, field := range fields {
			buffered.Write(binary.AppendUvarint(buffered.AvailableBuffer(), uint64(len(field))))
			buffered.Write(field)
		}
	}
	writeFields(header)
	var score [scoreSize]byte
	for _, entry := range entries {
		binary.BigEndian.PutUint64(score[:], math.Float64bits(entry.Score.Approximate))
		binary.BigEndian.PutUint64(score[8:], uint64(entry.Score.Exact))
		writeFields(score[:], entry.Key, entry.Value, entry.Payload)
	}
	return buffered.Flush()
}

// A TopMerger selects the results of a job from the candidates of its tasks.
type TopMerger struct {
	compression string
	header      []byte
	top         ranking.Ranking
}

// NewTopMerger returns a merger for options whose Top is positive.
func NewTopMerger(options Options) *TopMerger {
	return &TopMerger{compression: options.Compression, top: ranking.Ranking{Limit: options.Top}}
}

// AddCandidates adds the content of one task's file, which it does not retain.
func (m *TopMerger) AddCandidates(content []byte) error {
	isValid := true
	readField := func() (field []byte) {
		length, n := binary.Uvarint(content)
		if isValid = isValid && n > 0 && length <= uint64(len(content)-n); isValid {
			field, content = content[n:n+int(length)], content[n+int(length):]
		}
		return field
	}
	if header := readField(); len(m.header) == 0 {
		m.header = append(m.header, header...)
	} else if len(header) > 0 && !bytes.Equal(header, m.header) {
		return fmt.Errorf("%w: %q and %q", ErrColumnsDiffer, m.header, header)
	}
	for isValid && len(content) > 0 {
		score, key, value, payload := readField(), readField(), readField(), readField()
		if isValid = isValid && len(score) == scoreSize && len(payload) > 0; isValid {
			approximate, exact := math.Float64frombits(binary.BigEndian.Uint64(score)), int64(binary.BigEndian.Uint64(score[8:]))
			m.top.Add(ranking.Entry{Score: ranking.Score{Approximate: approximate, Exact: exact}, Key: key, Value: value, Payload: payload})
		}
	}
	if !isValid {
		return errMalformedCandidates
	}
	return nil
}

// WriteResults writes the result file to w, or nothing if a row cannot be encoded.
func (m *TopMerger) WriteResults(ctx context.Context, w io.Writer) error {
	entries := m.top.ListEntries()
	for _, entry := range entries {
		if entry.Payload[0] == errorTag {
			return errors.New(string(entry.Payload[1:]))
		}
	}
	_, err := WriteFile(ctx, w, m.compression, m.header, func(rows io.Writer) error {
		buffered := bufio.NewWriterSize(rows, BlockSize)
		for _, entry := range entries {
			buffered.Write(entry.Payload[1:])
		}
		return buffered.Flush()
	})
	return err
}
