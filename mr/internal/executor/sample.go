package executor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/taskresult"
)

const (
	// Each partition's share is within a few percent with this many keys.
	keysPerPartition = 400
	maxSampleKeys    = 200_000
	// Beyond minSampleKeys, a job takes at most a key for each bytesPerKey of input, since small
	// partitions cost more to balance than to reduce.
	minSampleKeys = 16_000
	bytesPerKey   = 64 << 10
	// sampleBlockSize bytes are read at each offset, for about keysPerBlock keys. Adjacent
	// lines may be similar, so accuracy depends on the number of offsets.
	sampleBlockSize = 1 << 10
	keysPerBlock    = 2
	// sampleKeyBytes bounds the bytes of sampled keys, on average.
	sampleKeyBytes = 1 << 10
)

// GetKeysPerSample returns how many keys each sample task of a job should find.
// splitSize is the size of its input in bytes.
func GetKeysPerSample(maps, reduces int, splitSize int64) int {
	maps = max(maps, 1)
	limit := max(minSampleKeys/maps, int(min(splitSize/bytesPerKey, maxSampleKeys)))
	return min(min(keysPerPartition*reduces, maxSampleKeys)/maps, limit) + 8
}

// errSampled ends each source of a sample, so that the program discards its state.
var errSampled = errors.New("the range was sampled")

// Sample maps blocks spread over task.Split, and returns some of their keys. The
// same split gives the same keys. It ignores the app's errors, which the map of the
// split will report.
func (r *Runner) Sample(ctx context.Context, attempt Attempt, task Sample) (taskresult.Result, error) {
	return r.runWithInputs(ctx, attempt, task.Dataset.listInputs(), false, func(e *execution) error {
		e.discardNamedOutputs()
		keys := &reservoir{limit: task.Keys, random: rand.New(rand.NewPCG(1, uint64(attempt.Task)))}
		if task.Dataset != nil {
			return e.sampleDataset(task.Dataset, keys)
		}
		splitBytes := max(task.Split.GetSize(), 1)
		sampleSource := func(source program.Source) error {
			e.programAttempt.Counters = make(map[string]int64) // not part of the result
			err := e.program.Map(e.programAttempt, source, keys)
			if finishErr := program.FinishMap(e.program); finishErr != nil && finishErr != program.ErrRepeatMap {
				return finishErr
			} else if err == program.ErrRepeatMap { // the keys so far are enough
				return errSampled
			}
			return err
		}
		for _, fileRange := range task.Split {
			var err error
			blockCount := int(int64(task.Keys/keysPerBlock)*(fileRange.End-fileRange.Start)/splitBytes) + 1
			if e.program.GetTraits().ReadsRawBytes { // a file cannot be mapped in part
				e.result.BytesIn += fileRange.File.Size
				if err = sampleSource(e.newRawSource(fileRange.File, 0)); err == errSampled || errors.As(err, new(*apptask.Error)) {
					err = nil
				}
			} else if e.reader.RowDetector != nil {
				err = e.sampleRows(fileRange, blockCount, sampleSource)
			} else {
				err = e.reader.SampleMembers(ctx, fileRange, blockCount, sampleBlockSize, func(name string, readBlocks input.BlockIterator) error {
					ids := &program.RecordIDs{MaxID: fileRange.File.MaxRecordID}
					source := program.Source{Name: name, IDs: ids, IsSelected: e.isSelected, ReadBlocks: func(consume func([]byte) error) error {
						return cmp.Or(e.consumeSample(readBlocks, ids, consume), errSampled)
					}}
					if fileRange.StartsMidFile() {
						source.StartsMidFile, source.ReadHead = true, func(size int) ([]byte, error) { return e.reader.ReadHead(fileRange, size) }
					}
					if err := sampleSource(source); err != errSampled {
						return err
					}
					return nil
				})
			}
			if err != nil {
				return err
			}
		}
		e.result.Keys = keys.getWeightedKeys(float64(splitBytes) / float64(max(e.result.BytesIn, 1)))
		return nil
	})
}

// consumeSample calls consume for the blocks of readBlocks, and ignores its errors.
func (e *execution) consumeSample(readBlocks input.BlockIterator, ids *program.RecordIDs, consume func([]byte) error) error {
	return readBlocks(func(block []byte) error {
		e.result.BytesIn += int64(len(block))
		for ids.BlockID = e.reader.GetSampledBlockID(); ; {
			failure, ok := consume(block).(*record.LineError)
			if !ok {
				return e.Progress.Tick()
			}
			block, ids.BlockID = block[failure.End:], ids.BlockID+int64(failure.End)
		}
	})
}

// A reservoir is a [program.Sink] that keeps a uniform random sample of limit keys.
type reservoir struct {
	limit     int
	random    *rand.Rand
	pairCount int
	keys      []taskresult.Key
}

func (r *reservoir) Err() error { return nil }

func (r *reservoir) Emit(key, value []byte) {
	r.pairCount++
	i := len(r.keys)
	if i < r.limit {
		r.keys = append(r.keys, taskresult.Key{})
	} else if i = r.random.IntN(r.pairCount); i >= r.limit {
		return
	}
	const overhead = len(`["",""]` + "\n")
	r.keys[i] = taskresult.Key{Key: append(r.keys[i].Key[:0], key[:min(len(key), r.limit*sampleKeyBytes)]...), Weight: float64(len(key) + len(value) + overhead)}
}

func (r *reservoir) EmitInt(key []byte, n int64) { r.Emit(key, strconv.AppendInt(nil, n, 10)) }

// getWeightedKeys returns as many of the keys as fit in a report, with weights that add
// up to scale times the bytes of all pairs seen.
func (r *reservoir) getWeightedKeys(scale float64) []taskresult.Key {
	r.random.Shuffle(len(r.keys), func(i, j int) { r.keys[i], r.keys[j] = r.keys[j], r.keys[i] })
	const maxBytes = 16 << 20
	keys, remainingBytes := r.keys, min(r.limit*sampleKeyBytes, maxBytes)
	for i, k := range keys {
		if remainingBytes -= len(k.Key); remainingBytes < 0 {
			keys = keys[:i]
			break
		}
	}
	for i := range keys {
		keys[i].Weight *= scale * float64(r.pairCount) / float64(len(keys))
	}
	return keys
}

// ComputeBounds returns the reduces-1 keys at which partitions of equal weight start,
// or fewer if there are too few distinct keys. It reorders keys.
func ComputeBounds(keys []taskresult.Key, reduces int) (bounds [][]byte) {
	slices.SortFunc(keys, func(a, b taskresult.Key) int { return bytes.Compare(a.Key, b.Key) })
	var remainingWeight, partitionWeight float64
	for _, k := range keys {
		remainingWeight += k.Weight
	}
	for start, end := 0, 0; start < len(keys) && len(bounds) < reduces-1; start = end {
		var weight float64
		for ; end < len(keys) && bytes.Equal(keys[end].Key, keys[start].Key); end++ {
			weight += keys[end].Weight
		}
		// A key cannot be divided, so the target weight is recomputed for each partition.
		if partitionWeight > 0 && partitionWeight+weight/2 > remainingWeight/float64(reduces-len(bounds)) {
			bounds = append(bounds, keys[start].Key)
			remainingWeight, partitionWeight = remainingWeight-partitionWeight, 0
		}
		partitionWeight += weight
	}
	return bounds
}
