package shuffle

import (
	"io"
	"path/filepath"
	"runtime/debug"
	"strconv"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/progress"
)

// minGarbageLimit keeps a tiny budget from causing a garbage collection for each record.
const minGarbageLimit = 4 << 20

// A workspace is the memory and the scratch files that a [Collector] and a
// [Merger] use in turn, so that both stay within one budget.
type workspace struct {
	options Options
	task    Task

	region    []byte // the sorter's memory, or the read buffers of a merge
	writer    kvfile.Writer
	fileCount int // of scratch files in task.Directory

	longBytes    int // allocated for long records since the last forced garbage collection
	garbageLimit int
}

// writeScratchFile creates a file in the task's directory, and calls write to fill it.
func (w *workspace) writeScratchFile(write func(io.Writer) error) (path string, err error) {
	if w.fileCount == 0 {
		if err := w.task.Disk.Mkdir(w.task.Directory); err != nil {
			return "", err
		}
	}
	w.fileCount++
	path = filepath.Join(w.task.Directory, strconv.Itoa(w.fileCount))
	return path, w.task.WriteFile(path, write)
}

// removeScratchFiles removes the task's directory, if it was created.
func (w *workspace) removeScratchFiles() error {
	if w.fileCount == 0 {
		return nil
	}
	w.fileCount = 0
	return w.task.Disk.Remove(w.task.Directory)
}

// allocateLongRecord returns size bytes of heap memory. The garbage collector
// starts only after an allocation and returns pages lazily, so the memory of
// earlier long records is released first, once they exceed w.garbageLimit.
func (w *workspace) allocateLongRecord(size int) []byte {
	if w.longBytes += size; w.longBytes > w.garbageLimit {
		debug.FreeOSMemory()
		w.longBytes = size
	}
	return make([]byte, size)
}

// releaseLongRecords releases the long records of a task that has ended.
func (w *workspace) releaseLongRecords() {
	if w.longBytes > w.garbageLimit {
		debug.FreeOSMemory()
		w.longBytes = 0
	}
}

// releaseRegion returns the pages of the unused region to the system if readers
// of segments will use its share of the budget on the heap.
func (w *workspace) releaseRegion(segments []kvfile.Segment) {
	for _, segment := range segments {
		if segment.LongestLine > kvfile.MaxBuffered {
			region := offheap.Alloc[byte](len(w.region))
			offheap.Free(w.region)
			w.region = region
			return
		}
	}
}

// WriteFile creates the file at path and calls write to fill it. Each write counts
// as progress, and fails if the task is cancelled.
func (t *Task) WriteFile(path string, write func(io.Writer) error) error {
	span := t.Tracker.BeginActivity(progress.Writing)
	file, err := t.Disk.Create(path)
	span.EndActivity()
	if err != nil {
		return err
	}
	defer file.Close() // after an error or a panic
	if err := write(trackingWriter{file, t.Tracker}); err != nil {
		return err
	}
	defer t.Tracker.BeginActivity(progress.Writing).EndActivity()
	return file.Close()
}

type trackingWriter struct {
	io.Writer
	tracker *progress.Tracker
}

func (w trackingWriter) Write(data []byte) (int, error) {
	if err := w.tracker.Tick(); err != nil {
		return 0, err
	}
	defer w.tracker.BeginActivity(progress.Writing).EndActivity()
	return w.Writer.Write(data)
}
