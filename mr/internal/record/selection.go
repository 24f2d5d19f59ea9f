package record

import (
	"bytes"

	"mapreduce/mr/app"
)

// GetRecordOffset returns the offset in its block of the line or word that is being mapped.
func (m *Mapper) GetRecordOffset() int { return m.offset }

// MapsBlocks reports whether the app's Map takes blocks of lines.
func (m *Mapper) MapsBlocks() bool { return m.app.Blocks }

// SetSelection makes m skip each record for which isSelected returns false. The function can
// call [Mapper.GetRecordOffset]. With nil, every record is mapped.
func (m *Mapper) SetSelection(isSelected func() bool) {
	m.isSelected, m.mapRecord = isSelected, m.app.Map
	if isSelected != nil {
		m.mapRecord = func(t *app.Task, record []byte) error {
			if !isSelected() {
				return nil
			}
			return m.app.Map(t, record)
		}
	}
}

// mapSelectedLines passes each selected line to a Map that takes blocks.
func (m *Mapper) mapSelectedLines(t *app.Task, block []byte) error {
	m.offset = 0
	for line := range bytes.Lines(block) {
		if m.isSelected() {
			if err := m.callWithLF(t, line); err != nil {
				return &LineError{m.offset, m.offset + len(line), err}
			}
		}
		if err := m.tracker.Tick(); err != nil {
			return err
		}
		m.offset += len(line)
	}
	return nil
}
