package executor

import (
	"bufio"
	"io"

	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/taskresult"
)

// packBufferSize lets many small segments share a write.
const packBufferSize = 128 << 10

// A segmentWriter stores the pairs of one partition of a map.
type segmentWriter = func(partition int, pairs shuffle.Stream) error

// writeSegments gives writeAll a writer that creates a file for each segment or, with mapTask.Packs,
// appends all to one.
func (e *execution) writeSegments(mapTask Map, writeAll func(segmentWriter) error) error {
	appendSegment := func(w io.Writer, offset int64, partition int, pairs shuffle.Stream) error {
		e.writer.Reset(w)
		e.writer.KeepCheckpoints(mapTask.MaxCheckpoints)
		info, err := shuffle.WriteStream(&e.writer, pairs)
		e.result.Files = append(e.result.Files, taskresult.File{Partition: partition, Info: info, Offset: offset, Checkpoints: e.writer.GetCheckpoints()})
		return err
	}
	task := e.newShuffleTask("", 1, nil)
	if !mapTask.Packs {
		return writeAll(func(partition int, pairs shuffle.Stream) error {
			return task.WriteFile(e.Path(partition), func(file io.Writer) error { return appendSegment(file, 0, partition, pairs) })
		})
	}
	path := e.Path(taskresult.AllPartitions)
	err := task.WriteFile(path, func(file io.Writer) error {
		buffered := bufio.NewWriterSize(file, packBufferSize)
		pack := io.MultiWriter(buffered, &e.result.Packed)
		if err := writeAll(func(partition int, pairs shuffle.Stream) error {
			return appendSegment(pack, e.result.Packed.Bytes, partition, pairs)
		}); err != nil {
			return err
		}
		return buffered.Flush()
	})
	if err == nil && !e.result.IsPacked() {
		return e.Disk.Remove(path) // there were no pairs
	}
	return err
}
