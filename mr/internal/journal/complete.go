package journal

import (
	"bytes"
	"errors"
)

// ErrIncomplete means that a journal has a truncated or corrupt record.
var ErrIncomplete = errors.New("a record is truncated or corrupt")

// ReadComplete replays content, the journal that is called name, as [Read] does. It returns
// [ErrIncomplete] if the intact records are not all of it.
func ReadComplete(content []byte, name string, format Format, replay func(record []byte) error) error {
	intactSize, _, err := readRecords(bytes.NewReader(content), int64(len(content)), name, format, replay)
	if err == nil && intactSize < int64(len(content)) {
		return ErrIncomplete
	}
	return err
}
