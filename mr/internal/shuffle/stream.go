package shuffle

import "mapreduce/mr/internal/kvfile"

// A Stream is keys in byte order, each with one or more values. Their spare
// capacity holds other data: clip them before an app gets them.
type Stream interface {
	// NextKey skips to the next key, which is valid until the next call.
	NextKey() (key []byte, ok bool)
	// NextValue returns the key's next value, which is valid until the next
	// call of either method.
	NextValue() (value []byte, ok bool)
	// Err returns the error that ended the stream early. Until the stream has ended
	// without one, its pairs may be corrupt.
	Err() error
}

// ForEachBatch calls consume with the pairs of s, none of which may have been read, until it
// returns an error. A batch is valid during the call.
func ForEachBatch(s Stream, consume func(batch []kvfile.Pair) error) error {
	if groups, hasBatches := s.(*groupStream); hasBatches {
		for batch := groups.NextBatch(); len(batch) > 0; batch = groups.NextBatch() {
			if err := consume(batch); err != nil {
				return err
			}
		}
		return s.Err()
	}
	batch := make([]kvfile.Pair, 1)
	for key, ok := s.NextKey(); ok; key, ok = s.NextKey() {
		batch[0].Key, batch[0].IsFirst = key, true
		for value, ok := s.NextValue(); ok; value, ok = s.NextValue() {
			batch[0].Value = value
			if err := consume(batch); err != nil {
				return err
			}
			batch[0].IsFirst = false
		}
	}
	return s.Err()
}

// WriteStream writes s as one file.
func WriteStream(w *kvfile.Writer, s Stream) (kvfile.Info, error) {
	err := ForEachBatch(s, func(batch []kvfile.Pair) error {
		w.WritePairs(batch)
		return w.Err()
	})
	if err != nil {
		return kvfile.Info{}, err
	}
	return w.Finish()
}

// A batchSource is pairs in the order of their keys. Exactly the first pair of each key has IsFirst.
type batchSource interface {
	// NextBatch returns the next pairs, which are valid until the next call, or none at the end.
	NextBatch() []kvfile.Pair
	Err() error
}

// A groupStream is the [Stream] of a batchSource.
type groupStream struct {
	batchSource
	hasWholeGroups bool // no key is in two batches

	pairs          []kvfile.Pair
	index          int  // of the next pair
	lastGroupIndex int  // from here on, the key of pairs may continue in the next batch
	isAtKey        bool // NextKey has returned the key of pairs[index], whose value is unread
	inKey          bool
	keyCopy        []byte
}

func (s *groupStream) loadBatch() (hasPairs bool) {
	s.pairs, s.index = s.NextBatch(), 0
	if s.lastGroupIndex = len(s.pairs); !s.hasWholeGroups {
		for s.lastGroupIndex = max(len(s.pairs)-1, 0); s.lastGroupIndex > 0 && !s.pairs[s.lastGroupIndex].IsFirst; {
			s.lastGroupIndex--
		}
	}
	return len(s.pairs) > 0
}

func (s *groupStream) NextKey() (key []byte, ok bool) {
	for s.inKey {
		s.NextValue()
	}
	if s.index == len(s.pairs) && !s.loadBatch() {
		return nil, false
	}
	s.inKey, s.isAtKey = true, true
	if key = s.pairs[s.index].Key; s.index >= s.lastGroupIndex {
		key = retainKey(&s.keyCopy, key)
	}
	return key, true
}

func (s *groupStream) NextValue() (value []byte, ok bool) {
	if !s.isAtKey {
		if !s.inKey || s.index == len(s.pairs) && (s.hasWholeGroups || !s.loadBatch()) || s.pairs[s.index].IsFirst {
			s.inKey = false
			return nil, false
		}
	}
	s.isAtKey = false
	s.index++
	return s.pairs[s.index-1].Value, true
}

// retainKey returns key in memory that the next batch does not overwrite.
func retainKey(buffer *[]byte, key []byte) []byte {
	if len(key) > kvfile.MaxBuffered {
		return key
	}
	*buffer = append((*buffer)[:0], key...)
	return *buffer
}
