package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
)

const (
	sectorSize = 512 // the smallest unit that a power failure leaves unwritten
	// minZeroRun is the shortest run of zeros that is treated as an unwritten part of
	// a sector. Shorter runs are common in records.
	minZeroRun = 16
)

// A CorruptionError describes invalid bytes that an interrupted append does not explain.
type CorruptionError struct {
	Path   string
	Offset int64 // of the invalid header or record
	Reason string
}

func (e *CorruptionError) Error() string {
	return fmt.Sprintf("journal %q is corrupt at offset %d: %s", e.Path, e.Offset, e.Reason)
}

// ReadStrict is [Read] for a journal whose records cannot be recomputed and whose
// header was synced before the file got its name. Invalid bytes are tolerated only
// as a torn tail: a last record that is truncated or has an unwritten sector.
//
// All other invalid bytes go to onCorruption. If that returns nil, the replay
// continues with the next intact record; otherwise ReadStrict returns its error.
//
// The result is the offset of the torn tail, or else the file size, for [Reopen].
// Time and memory are linear in the file size. A record is valid only during replay.
func ReadStrict(path string, format Format, replay func(record []byte) error, onCorruption func(*CorruptionError) error) (int64, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	s := &scanner{content: content, path: path}
	end, err := s.replayRecords(format, replay, onCorruption)
	return int64(end), err
}

// A scanner finds the intact records in the content of a journal.
type scanner struct {
	content   []byte
	path      string
	checksums *checksumIndex // built at the first invalid record
}

func (s *scanner) replayRecords(format Format, replay func([]byte) error, onCorruption func(*CorruptionError) error) (int, error) {
	offset := len(format.formatCurrentHeader())
	if isCorrupt, err := s.checkHeader(format); err != nil {
		return 0, err
	} else if isCorrupt {
		if err := onCorruption(&CorruptionError{s.path, 0, fmt.Sprintf("expected the header %q", format.formatCurrentHeader())}); err != nil {
			return 0, err
		}
	}
	for offset < len(s.content) {
		if end, ok := s.getRecordEnd(offset); ok && s.matchChecksum(offset, end) {
			if err := replay(s.content[offset+frameSize : end : end]); err != nil {
				return 0, err
			}
			offset = end
			continue
		}
		next, reason := s.classifyInvalidRecord(offset)
		if reason == "" {
			return offset, nil
		}
		if err := onCorruption(&CorruptionError{s.path, int64(offset), reason}); err != nil {
			return 0, err
		}
		offset = next
	}
	return len(s.content), nil
}

var headerPattern = regexp.MustCompile(`^mapreduce [a-z]+ [0-9]+\n`)

// checkHeader distinguishes a corrupt header from a file of another format, which is an
// error: the former is well-formed in no format, and an intact record follows it.
func (s *scanner) checkHeader(format Format) (isCorrupt bool, _ error) {
	line := s.content[:bytes.IndexByte(s.content, '\n')+1]
	if len(line) == 0 {
		line = s.content
	}
	version, err := format.parseHeader(string(line), s.path)
	if err == nil {
		return version == 0, nil
	}
	if !headerPattern.Match(line) && s.isIntact(len(format.formatCurrentHeader())) {
		return true, nil
	}
	return false, err
}

// classifyInvalidRecord returns why the record at offset is corrupt and where to
// continue, or an empty reason if it is a torn tail.
func (s *scanner) classifyInvalidRecord(offset int) (next int, reason string) {
	size := len(s.content)
	if size-offset < frameSize || isZero(s.content[offset:]) {
		return size, ""
	}
	if s.checksums == nil {
		s.checksums = newChecksumIndex(s.content)
	}
	if end, ok := s.findTrueEnd(offset); ok {
		return end, "the length field of the record is wrong"
	}
	// The stated end is tried first, because user data within the record can look like a record.
	end, isComplete := s.getRecordEnd(offset)
	if next = end; !isComplete || end < size && !s.isIntact(end) {
		next = s.findIntactRecord(offset + 1)
	}
	switch {
	case next < size:
		return next, fmt.Sprintf("the record is invalid, and an intact one follows at offset %d", next)
	case !isComplete || s.hasUnwrittenSector(offset, end):
		return size, ""
	}
	return size, "the last record is complete, but does not match its checksum"
}

// getRecordEnd returns the end that the frame at offset states, if it is within the file.
func (s *scanner) getRecordEnd(offset int) (end int, ok bool) {
	available := len(s.content) - offset - frameSize
	if available < 0 {
		return 0, false
	}
	length := binary.LittleEndian.Uint32(s.content[offset:])
	return offset + frameSize + int(length), int64(length) <= int64(available)
}

// matchChecksum reports whether the checksum of the frame at offset is that of a
// record that ends at end. With s.checksums, it takes constant time.
func (s *scanner) matchChecksum(offset, end int) bool {
	start := offset + frameSize
	expected := binary.LittleEndian.Uint32(s.content[offset+4:])
	lengthField := s.content[offset : offset+4]
	if length := uint32(end - start); length != binary.LittleEndian.Uint32(lengthField) {
		lengthField = binary.LittleEndian.AppendUint32(nil, length)
	}
	if s.checksums == nil {
		return computeChecksum(lengthField, s.content[start:end]) == expected
	}
	return s.checksums.updateChecksum(computeChecksum(lengthField, nil), start, end) == expected
}

func (s *scanner) isIntact(offset int) bool {
	end, ok := s.getRecordEnd(offset)
	return ok && s.matchChecksum(offset, end)
}

// findIntactRecord returns the first offset from start with an intact record, or the file size.
func (s *scanner) findIntactRecord(start int) int {
	for start < len(s.content) && !s.isIntact(start) {
		start++
	}
	return start
}

// findTrueEnd looks for a length at which the record at offset matches its checksum:
// up to the end of the file, or the stated length with one byte changed. Trying
// every length would give chance matches in large torn records.
func (s *scanner) findTrueEnd(offset int) (end int, ok bool) {
	if s.matchChecksum(offset, len(s.content)) {
		return len(s.content), true
	}
	statedLength := binary.LittleEndian.Uint32(s.content[offset:])
	for shift := 0; shift < 32; shift += 8 {
		for mask := uint32(1); mask < 256; mask++ {
			end := int64(offset+frameSize) + int64(statedLength^mask<<shift)
			if end <= int64(len(s.content)) && s.matchChecksum(offset, int(end)) {
				return int(end), true
			}
		}
	}
	return 0, false
}

// hasUnwrittenSector reports whether a sector that overlaps [start, end) has only
// zeros from start on, as after a power failure that preserved the file size.
func (s *scanner) hasUnwrittenSector(start, end int) bool {
	for start < end {
		sectorEnd := min((start/sectorSize+1)*sectorSize, len(s.content))
		if sectorEnd-start >= minZeroRun && isZero(s.content[start:sectorEnd]) {
			return true
		}
		start = sectorEnd
	}
	return false
}

func isZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
