package kvfile

import (
	"bytes"
	"slices"
)

const (
	minCheckpointInterval = 4 << 10
	maxCheckpointKeySize  = 64
)

// A Checkpoint is the start of a key in a file. With two, the bytes between them can be
// read and verified alone.
type Checkpoint struct {
	Key    []byte // its first maxCheckpointKeySize bytes
	Prefix Sum    // of all that precedes it
}

// KeepCheckpoints makes w record at most maxCount checkpoints of the file that it has
// just started, at about equal intervals.
func (w *Writer) KeepCheckpoints(maxCount int) {
	if w.maxCheckpoints = maxCount; maxCount > 0 {
		w.checkpointInterval, w.nextCheckpoint = minCheckpointInterval, minCheckpointInterval
	}
}

// GetCheckpoints returns those of the latest file, in order.
func (w *Writer) GetCheckpoints() []Checkpoint { return w.checkpoints }

// addCheckpoint records that key starts at the end of the buffer.
func (w *Writer) addCheckpoint(key []byte) {
	w.sumBuffer()
	w.checkpoints = append(w.checkpoints, Checkpoint{slices.Clone(key[:min(len(key), maxCheckpointKeySize)]), w.info.Sum})
	if len(w.checkpoints) > w.maxCheckpoints {
		kept := w.checkpoints[:0]
		for index := 1; index < len(w.checkpoints); index += 2 {
			kept = append(kept, w.checkpoints[index])
		}
		w.checkpoints, w.checkpointInterval = kept, 2*w.checkpointInterval
	}
	w.nextCheckpoint = w.checkpointInterval
}

// A KeyRange is the keys from Start on and before End. A nil End is no limit.
type KeyRange struct{ Start, End []byte }

// Narrow returns the least part of s, a whole file with checkpoints, that has all its keys in r.
func (s Segment) Narrow(checkpoints []Checkpoint, r KeyRange) Segment {
	var start Sum
	end := s.Sum
	for _, c := range checkpoints {
		if r.End != nil && bytes.Compare(c.Key, r.End) >= 0 {
			end = c.Prefix
			break
		}
		isUndecided := len(c.Key) == maxCheckpointKeySize && bytes.HasPrefix(r.Start, c.Key)
		if bytes.Compare(c.Key, r.Start) <= 0 && !isUndecided {
			start = c.Prefix
		}
	}
	s.Offset, s.InitialCRC, s.Sum = s.Offset+start.Bytes, start.CRC, Sum{end.Bytes - start.Bytes, end.CRC}
	return s
}
