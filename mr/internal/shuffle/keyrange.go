package shuffle

import (
	"bytes"

	"mapreduce/mr/internal/kvfile"
)

// SelectKeyRange returns the groups of s whose keys are in r. It reads s to its end, which
// verifies it.
func SelectKeyRange(s Stream, r kvfile.KeyRange) Stream {
	if r.Start == nil && r.End == nil {
		return s
	}
	return keyRangeStream{s, r}
}

type keyRangeStream struct {
	Stream
	kvfile.KeyRange
}

func (s keyRangeStream) NextKey() (key []byte, ok bool) {
	for {
		key, ok = s.Stream.NextKey()
		if !ok || bytes.Compare(key, s.Start) >= 0 && (s.End == nil || bytes.Compare(key, s.End) < 0) {
			return key, ok
		}
	}
}
