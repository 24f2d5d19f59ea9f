package executor

import (
	"math"
	"strconv"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
)

const (
	// commandReadAheadSize is a block and the capacity of a pipe, rounded up.
	commandReadAheadSize = 1 << 20
	// segmentReadAheadSize is the largest buffer of a merge.
	segmentReadAheadSize = 128 << 10

	// A partition is sampled at keySampleCount offsets, or every minSampleStride bytes.
	keySampleCount  = 256
	minSampleStride = 4 << 10
	// A key with fewer than minHeavyKeySamples may have been sampled by chance.
	minHeavyKeySamples = 4
	maxSampledKeySize  = 4 << 10
	maxKeyTextSize     = 200
)

// beginRange tells the tracker that the attempt now reads fileRange.
func (e *execution) beginRange(fileRange input.FileRange) {
	in := progress.Input{
		Name: fileRange.File.Name, Size: fileRange.End - fileRange.Start, ReadAheadSize: format.BlockSize,
		EndsFile: fileRange.End == fileRange.File.Size,
	}
	if e.program.GetTraits().RunsExternalCode {
		in.ReadAheadSize = commandReadAheadSize
	}
	if fileRange.Chunk != nil {
		in.EndsFile = !fileRange.Chunk.EndsMidFile
	} else if e.reader.Decoder == "" {
		in.DecodedFormat = string(fileRange.File.Format)
	}
	e.Progress.BeginInput(in)
}

// beginPartition tells the tracker that the attempt now merges segments, and makes their
// readers sample the keys.
func (e *execution) beginPartition(p program.Program, segments []kvfile.Segment) {
	var in progress.Input
	sampler, sampleCounts := new(kvfile.Sampler), map[string]int64{}
	for i := range segments {
		segments[i].Sampler = sampler
		in.Size += segments[i].Bytes
		in.ReadAheadSize += min(segments[i].Bytes, segmentReadAheadSize) / 2 // buffers are on average half consumed
	}
	stride := max(in.Size/keySampleCount, minSampleStride)
	sampler.Stride = int(stride)
	sampler.OnSample = func(key []byte, valueCount int) {
		e.Progress.AddRepeatedBytes(stride - stride/int64(valueCount))
		if len(key) > maxSampledKeySize {
			return
		}
		count := sampleCounts[string(key)] + 1
		if sampleCounts[string(key)] = count; count >= minHeavyKeySamples {
			e.Progress.SetKeyBytes(truncateText(formatKey(p, key), maxKeyTextSize), min(count*stride, in.Size))
		}
	}
	e.Progress.BeginInput(in)
}

// beginDataset tells the tracker that the attempt now reads a stored dataset of size bytes.
// It returns the sampler that marks its segments as input.
func (e *execution) beginDataset(size int64) *kvfile.Sampler {
	e.Progress.BeginInput(progress.Input{Size: size, ReadAheadSize: datasetBufferSize})
	return &kvfile.Sampler{Stride: math.MaxInt32, OnSample: func([]byte, int) {}}
}

// formatKey returns an encoded key as the app's author would write it.
func formatKey(p program.Program, key []byte) string {
	if formatter, ok := p.(program.KeyFormatter); ok {
		return formatter.FormatKey(key)
	}
	return strconv.Quote(string(key))
}
