package executor

// A stage with Only or Except maps just some records of the job's inputs. The dataset of their
// IDs is sorted into blocks first, and each map merges the blocks that overlap its split. So
// neither the records nor all IDs have to be moved to a task.

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/typecodec"
)

const (
	idsPerBlock = 8 << 10
	// idMargin extends the IDs of a split, since that of a row is the start of its line.
	idMargin = 64 << 10
)

// An IDBlock is a file of sorted record IDs.
type IDBlock struct {
	Input
	FirstID, LastID int64
}

// A Selection is the blocks that have all listed IDs from FirstID to LastID.
type Selection struct {
	FirstID, LastID int64
	Blocks          []Input
}

// DescribeIDBlocks returns the blocks of a task that has sorted IDs, given the Keys of its
// result. files must start with that task's.
func DescribeIDBlocks(files []Input, keys []taskresult.Key) (blocks []IDBlock) {
	decodeID := newIDDecoder()
	for index := range min(len(keys)/2, len(files)) {
		blocks = append(blocks, IDBlock{files[index], decodeID(keys[2*index].Key), decodeID(keys[2*index+1].Key)})
	}
	return blocks
}

// newIDDecoder returns a function that decodes an ID, and returns -1 for corrupt bytes.
func newIDDecoder() func(encoded []byte) int64 {
	codec, _ := typecodec.CompileKey(reflect.TypeFor[int64]())
	id := new(int64)
	return func(encoded []byte) int64 {
		if codec.Decode(encoded, unsafe.Pointer(id)) != nil {
			return -1
		}
		return *id
	}
}

// NewSelection returns the selection for the map of split.
func NewSelection(blocks []IDBlock, split input.Split) *Selection {
	s := &Selection{}
	if len(split) > 0 {
		first, last := split[0], split[len(split)-1]
		s.FirstID, s.LastID = first.File.FirstRecordID+max(first.Start-idMargin, 0), last.File.MaxRecordID
		if last.End < last.File.Size || last.Chunk != nil {
			s.LastID = last.File.FirstRecordID + min(last.End+idMargin, s.LastID-last.File.FirstRecordID)
		}
	}
	for _, block := range blocks {
		if block.FirstID <= s.LastID && block.LastID >= s.FirstID {
			s.Blocks = append(s.Blocks, block.Input)
		}
	}
	return s
}

// listInputs returns the files of s, which may be nil.
func (s *Selection) listInputs() []Input {
	if s == nil {
		return nil
	}
	return s.Blocks
}

// applySelection calls mapPass, which maps the records of a split once, with e.isSelected set.
func (e *execution) applySelection(selection *Selection, mapPass func() error) error {
	collector := e.stages.acquireMergeCollectors(e.stages.indexer)[0]
	defer collector.Clean()
	ids, err := collector.StartMerger(e.newShuffleTask("selection", 1, nil)).Merge(listSegments(selection.Blocks))
	if err != nil {
		return err
	}
	decodeID, listedID := newIDDecoder(), int64(-1)
	advanceTo := func(id int64) {
		for listedID < id {
			if encoded, ok := ids.NextKey(); ok {
				listedID = decodeID(encoded)
			} else {
				listedID = math.MaxInt64
			}
		}
	}
	var rangeErr error
	isOnly := e.stages.app.Stages[e.Step.Stage].Only != ""
	e.isSelected = func(id int64) bool {
		if id < selection.FirstID || id > selection.LastID {
			rangeErr = fmt.Errorf("selecting records: the ID %d is not in [%d, %d]; a row may follow at most %d blanks", id, selection.FirstID, selection.LastID, idMargin)
		}
		advanceTo(id)
		return (listedID == id) == isOnly
	}
	err = mapPass()
	advanceTo(math.MaxInt64) // only the end of a file shows that it was intact
	return cmp.Or(ids.Err(), rangeErr, err)
}

// An idIndexer is the program whose Map emits each ID of a dataset as a key.
type idIndexer struct {
	program.Program
	convertID func(result []byte) ([]byte, error)
}

func (i idIndexer) MapDataset(_ *program.Attempt, _ string, readPairs program.PairIterator, sink program.Sink) error {
	return readPairs(func(_, result []byte) error {
		id, err := i.convertID(result)
		if err != nil {
			return err
		}
		sink.Emit(id, nil)
		return sink.Err()
	})
}

// divideIntoBlocks passes ids to writeBlock as consecutive streams, and reports the first
// and last key of each in the result.
func (e *execution) divideIntoBlocks(ids shuffle.Stream, writeBlock segmentWriter) error {
	block := &idBlockStream{Stream: ids}
	block.nextKey, block.hasNextKey = ids.NextKey()
	for index := 0; block.hasNextKey; index++ {
		firstKey := slices.Clone(block.nextKey)
		block.keyCount = 0
		if err := writeBlock(index, block); err != nil {
			return err
		}
		e.result.Keys = append(e.result.Keys, taskresult.Key{Key: firstKey}, taskresult.Key{Key: slices.Clone(block.key)})
	}
	return ids.Err()
}

// An idBlockStream is the next idsPerBlock keys of a stream, each with one empty value.
type idBlockStream struct {
	shuffle.Stream
	key, nextKey         []byte
	hasNextKey, hasValue bool
	keyCount             int
}

func (s *idBlockStream) NextKey() (key []byte, ok bool) {
	if !s.hasNextKey || s.keyCount == idsPerBlock {
		return nil, false
	}
	s.key, s.keyCount, s.hasValue = append(s.key[:0], s.nextKey...), s.keyCount+1, true
	s.nextKey, s.hasNextKey = s.Stream.NextKey()
	return s.key, true
}

func (s *idBlockStream) NextValue() (value []byte, ok bool) {
	ok, s.hasValue = s.hasValue, false
	return nil, ok
}
