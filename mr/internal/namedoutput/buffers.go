package namedoutput

import (
	"strings"

	"mapreduce/mr/internal/manifest"
)

// segmentSize is the number of buffered bytes at which the rows of one name are written.
const segmentSize = 256 << 10

// A bufferSet buffers the rows of each name, within a budget for all of them.
type bufferSet struct {
	budget int
	write  func(*buffer) error // receives a buffer that has rows

	buffers       []*buffer // in order of creation
	buffersByName map[string]*buffer
	totalCapacity int
}

type buffer struct {
	Segment
	index int // in bufferSet.buffers
}

// getBuffer returns the buffer of name, or an error if name or schema is invalid.
func (s *bufferSet) getBuffer(name string, schema Schema) (*buffer, error) {
	if b := s.buffersByName[name]; b != nil {
		if b.Schema != schema {
			return nil, newTypeMismatchError(name, b.Schema, schema)
		}
		return b, nil
	}
	if _, err := manifest.EscapeOutputName(name); err != nil {
		return nil, err
	}
	if len(s.buffers) == MaxNames {
		return nil, newTooManyNamesError(name)
	}
	if s.buffersByName == nil {
		s.buffersByName = map[string]*buffer{}
	}
	b := &buffer{Segment{Name: strings.Clone(name), Schema: schema}, len(s.buffers)}
	s.buffers, s.buffersByName[b.Name] = append(s.buffers, b), b
	return b, nil
}

// setRows replaces the rows of b by rows, which is the result of appending to them.
func (s *bufferSet) setRows(b *buffer, rows []byte) error {
	s.totalCapacity += cap(rows) - cap(b.Rows)
	b.Rows = rows
	switch {
	case s.totalCapacity > s.budget:
		return s.flushAll()
	case len(rows) >= segmentSize:
		return s.flushBuffer(b)
	}
	return nil
}

func (s *bufferSet) flushBuffer(b *buffer) (err error) {
	if len(b.Rows) > 0 {
		err = s.write(b)
		b.Rows = b.Rows[:0]
	}
	return err
}

// flushAll writes all rows, and frees their memory.
func (s *bufferSet) flushAll() error {
	for _, b := range s.buffers {
		if err := s.flushBuffer(b); err != nil {
			return err
		}
		b.Rows = nil
	}
	s.totalCapacity = 0
	return nil
}
