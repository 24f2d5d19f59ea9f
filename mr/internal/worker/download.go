package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/rclone"
)

// An objectRange is the bytes of one request, and their offset in the local file.
type objectRange struct {
	url                     string
	start, end, localOffset int64
}

// relocateInputs makes inputs refer to the file at path, and returns the ranges that this must
// hold. Adjacent segments of an object share one.
func relocateInputs(path string, inputs []*executor.Input) (ranges []objectRange, size int64) {
	inputs = slices.SortedFunc(slices.Values(inputs), func(a, b *executor.Input) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset))
	})
	for _, in := range inputs {
		if last := len(ranges) - 1; last < 0 || ranges[last].url != in.Path || ranges[last].end != in.Offset {
			ranges = append(ranges, objectRange{in.Path, in.Offset, in.Offset, size})
		}
		ranges[len(ranges)-1].end += in.File.Bytes
		in.Path, in.Offset, size = path, size, size+in.File.Bytes
	}
	return ranges, size
}

// A downloader fetches the inputs of one attempt.
type downloader struct {
	ctx        context.Context
	tracker    *progress.Tracker
	heads      *headCache
	missingErr error // of the first object that does not exist
}

// downloadInputs leaves zeros for what is missing or truncated, which the executor reports as corrupt.
func (d *downloader) downloadInputs(path string, inputs []*executor.Input) error {
	defer d.tracker.BeginActivity(progress.Reading).EndActivity()
	ranges, size := relocateInputs(path, inputs)
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	usesHeads := d.heads.retainFor(ranges)
	missingErrs := make([]error, len(ranges)+1)
	missingErrs[0] = d.missingErr
	err = parallel.ForEach(len(ranges), rclone.Concurrency, func(index int) error {
		r := ranges[index]
		writer := io.NewOffsetWriter(file, r.localOffset)
		err := d.copyRange(output.WriterFunc(func(data []byte) (int, error) {
			d.tracker.Mark()
			return writer.Write(data)
		}), r, usesHeads)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, rclone.ErrChanged) {
			missingErrs[index+1], err = err, nil
		}
		return err
	})
	d.missingErr = cmp.Or(missingErrs...)
	return errors.Join(err, file.Truncate(size), file.Close())
}

func (d *downloader) copyRange(w io.Writer, r objectRange, usesHeads bool) error {
	if usesHeads && r.end <= d.heads.headSize {
		return d.heads.copyRange(d.ctx, w, r)
	}
	reader := rclone.NewReader(d.ctx, r.url, r.start, r.end, nil)
	defer reader.Close()
	_, err := io.Copy(w, reader)
	return err
}

const (
	// headCacheSize is divided among the objects of one task.
	headCacheSize = 16 << 20
	// maxHeadCount is the number of objects above which a job has so many workers that each reads
	// few partitions.
	maxHeadCount = 64
)

// A headCache has the first bytes of the packed files that the latest task has read. The time of
// a small shuffle is that of its requests, and the worker's next reduce reads the same objects.
type headCache struct {
	headSize int64
	heads    map[string]*objectHead // by URL, whose content never changes
}

type objectHead struct {
	mu      sync.Mutex
	content []byte // nil until it is read
}

// retainFor reports whether the cache is worth using for ranges, and drops all other objects.
func (c *headCache) retainFor(ranges []objectRange) bool {
	previous := c.heads
	if c.heads = nil; len(ranges) == 0 || len(ranges) > maxHeadCount {
		return false
	}
	if headSize := int64(headCacheSize / len(ranges)); headSize != c.headSize {
		c.headSize, previous = headSize, nil
	}
	c.heads = map[string]*objectHead{}
	for _, r := range ranges {
		c.heads[r.url] = cmp.Or(previous[r.url], new(objectHead))
	}
	return true
}

// copyRange writes r, which ends within c.headSize, to w.
func (c *headCache) copyRange(ctx context.Context, w io.Writer, r objectRange) error {
	head := c.heads[r.url]
	head.mu.Lock()
	defer head.mu.Unlock()
	if head.content == nil {
		reader := rclone.NewReader(ctx, r.url, 0, c.headSize, nil)
		defer reader.Close()
		content, err := io.ReadAll(reader)
		if err != nil {
			return err
		}
		head.content = content
	}
	size := int64(len(head.content))
	_, err := w.Write(head.content[min(r.start, size):min(r.end, size)])
	return err
}
