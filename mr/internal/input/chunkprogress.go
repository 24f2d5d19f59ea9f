package input

import (
	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/progress"
)

// A SourceDescription relates the bytes read of a [SequentialSource] to its progress.
type SourceDescription struct {
	StoredSize    int64        // the bytes that a pass reads; 0 if that is unknown
	IsEncoded     bool         // it is one file that must be decoded
	BuiltInFormat codec.Format // of that file, unless the user's decoder reads it
}

// TrackReads makes later passes count the stored bytes that they read in tracker. No pass
// may be running.
func (s *SequentialSource) TrackReads(tracker *progress.Tracker) SourceDescription {
	s.reader.Tracker = tracker
	switch {
	case s.readsStream() || s.policy.RecordLimit > 0:
		return SourceDescription{}
	case s.reader.Decoder != "": // it reads the file itself
		return SourceDescription{IsEncoded: true}
	}
	return SourceDescription{StoredSize: s.files[0].Size, IsEncoded: true, BuiltInFormat: s.files[0].Format}
}
