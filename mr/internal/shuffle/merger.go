package shuffle

import (
	"io"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/progress"
)

const (
	// A reader's buffer is between these sizes, unless its segment is smaller
	// or one of its lines is longer.
	minBufferSize = 16 << 10
	maxBufferSize = 128 << 10
)

// A Merger merges sorted segments, in several passes if their read buffers do not
// all fit in memory.
type Merger struct{ *workspace }

// StartMerger is [Collector.Start] for a task that only merges. The merger uses
// the memory of c until the next call of Start or [Collector.Clean].
func (c *Collector) StartMerger(t Task) *Merger {
	c.Start(t)
	return c.newMerger()
}

// newMerger transfers the region from the sorter, which must be empty, to a merger.
func (c *Collector) newMerger() *Merger {
	c.sorter = sorter{}
	return &Merger{&c.workspace}
}

// Merge returns the pairs of segments as one stream, combined if there is a
// combiner. A key's values are in the order of segments. The stream is valid until
// the next call.
func (m *Merger) Merge(segments []kvfile.Segment) (Stream, error) {
	m.releaseRegion(segments)
	// While there are too many to read at once, merge adjacent segments into files.
	for m.computeFanIn(segments) < len(segments) {
		var nextPass []kvfile.Segment
		for len(segments) > 0 {
			n := m.computeFanIn(segments)
			merged, err := m.mergeToFile(segments[:n])
			if err != nil {
				return nil, err
			}
			nextPass, segments = append(nextPass, merged), segments[n:]
		}
		segments = nextPass
	}
	return m.openSegments(segments), nil
}

// computeFanIn returns how many of the first segments can be read at once. It is at
// least two, even beyond the budget, so that merging terminates.
func (m *Merger) computeFanIn(segments []kvfile.Segment) int {
	free := len(m.region)
	for i, s := range segments {
		if free -= getReaderMemory(s); free < 0 && i >= 2 || i == maxSourceCount {
			return i
		}
	}
	return len(segments)
}

// getReaderMemory returns the least memory that a reader of s needs: its buffer, the index
// of that, and a decoded key and value.
func getReaderMemory(s kvfile.Segment) int {
	return getBufferSize(s, minBufferSize)*5/4 + 2*s.LongestLine
}

func getBufferSize(s kvfile.Segment, preferredSize int) int {
	return max(int(min(s.Bytes, int64(preferredSize))), min(s.LongestLine, kvfile.MaxBuffered))
}

func (m *Merger) mergeToFile(segments []kvfile.Segment) (merged kvfile.Segment, err error) {
	if len(segments) == 1 {
		return segments[0], nil
	}
	defer m.task.Tracker.BeginActivity(progress.Spilling).EndActivity()
	merged.Path, err = m.writeScratchFile(func(file io.Writer) (err error) {
		m.writer.Reset(file)
		merged.Info, err = WriteStream(&m.writer, m.openSegments(segments))
		return err
	})
	return merged, err
}

func (m *Merger) openSegments(segments []kvfile.Segment) Stream {
	spare := len(m.region)
	for _, s := range segments {
		spare -= getReaderMemory(s)
	}
	preferredSize := min(minBufferSize+max(spare, 0)*4/5/max(len(segments), 1), maxBufferSize)

	free := m.region
	source := kvfile.Source{Disk: m.task.Disk, Tracker: m.task.Tracker, Allocate: m.allocateLongRecord}
	readers := make([]*kvfile.Reader, len(segments))
	for i, s := range segments {
		size := getBufferSize(s, preferredSize)
		if size > len(free) {
			free = make([]byte, size)
		}
		readers[i], free = kvfile.NewReader(s, free[:size:size], source), free[size:]
	}
	return m.newStream(newLoserTree(readers, m.options.SortValues))
}
