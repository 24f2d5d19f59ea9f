package input

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/storage"
)

// A File is one input, as it was when the job was planned.
type File struct {
	Name            string // the argument, or a directory argument and the path within it; "-" for stdin
	Path            string // absolute, or a URL
	Size            int64  // the planned length
	Version         storage.FileVersion
	IsVersionStable bool   // any write after the inspection changes Version
	EdgeChecksum    uint32 // see [storage.Snapshot.EdgeChecksum]
	HasBOM          bool   // it starts with a UTF-8 byte-order mark
	IsEncoded       bool   // its Format is not plain or its lines end in CR, so it can be read only from its start
	IsSpooled       bool   // workers cannot open it by name, so they read the copy that [SpoolFiles] makes
	IsResult        bool   // a job's _SUCCESS lists it, so its listed name determines its Format
	CRC32C          uint32 // of a result file, as _SUCCESS lists it

	Format      codec.Format // of its outermost layer; see [CheckDecodable]
	IsCSVResult bool         // a leading byte-order mark is not part of this result's text
	Selection   Selection    // of its members, if it is an archive

	FirstRecordID, MaxRecordID int64 // see [GetRecordIDRange]
}

// convertLineEnds returns text, which is that of f or of a member, with LF for lines that
// end in CR alone. The lines of a result always end in LF.
func (r *Reader) convertLineEnds(f *File, text io.Reader) io.Reader {
	switch {
	case f.IsResult:
		return text
	case r.RowDetector != nil || r.KeepsQuotedCR:
		return format.NewRowLFReader(text)
	}
	return format.NewLFReader(text)
}

// detectFormat sets the fields of f that depend on head, the start of file.
func (f *File) detectFormat(head []byte, file io.ReaderAt) error {
	if f.IsResult {
		f.IsEncoded, f.HasBOM = !f.Format.IsPlain(), f.IsCSVResult && bytes.HasPrefix(head, []byte(codec.BOM))
		return nil
	}
	f.Format = codec.DetectFormat(f.Name, head)
	if f.Format.IsPlain() && len(head) == storage.EdgeSize && bytes.IndexByte(head, '\n') < 0 {
		window := lineEndWindows.Get().(*[format.LineEndWindow]byte)
		defer lineEndWindows.Put(window)
		size, err := file.ReadAt(window[:], 0)
		if head = window[:size]; err != nil && err != io.EOF {
			return err
		}
	}
	f.IsEncoded = !f.Format.IsPlain() || format.HasCRLineEnds(head) || format.HasCRRowEnds(head)
	f.HasBOM = f.Format == codec.PlainWithBOM && !f.IsEncoded
	return nil
}

// getTextStart returns the offset of the first line.
func (f *File) getTextStart() int64 {
	if f.HasBOM {
		return int64(len(codec.BOM))
	}
	return 0
}

// getSnapshot returns the planned version of f in store or, if f is an object, in its remote.
func (f *File) getSnapshot(store storage.Store) storage.Snapshot {
	if f.isRemote() {
		store = storage.Remote{Version: f.Version}
	}
	snapshot := storage.Snapshot{Store: store, Path: f.Path, Inode: f.Version.Inode, Size: f.Size, EdgeChecksum: f.EdgeChecksum, CanGrow: !f.IsEncoded && !f.IsResult}
	if f.IsVersionStable {
		snapshot.StableVersion = f.Version
	}
	return snapshot
}

// inspectContent sets the fields of f that depend on the file at f.Path.
func (f *File) inspectContent(ctx context.Context, store storage.Store) error {
	return retryAccess(ctx, func() (err error) {
		startTime := time.Now()
		f.Version, f.EdgeChecksum, err = storage.Inspect(store, f.Path, f.detectFormat)
		f.Size, f.IsVersionStable = f.Version.Size, f.Version.KeepIfStable(startTime) == f.Version
		return wrapError(f.Name, err)
	})
}

// accessConcurrency is the number of files or ranges that are accessed at a time. On a
// shared file system each access is mostly latency.
const accessConcurrency = 8

// selectConcurrency returns the number of files to access at a time.
func selectConcurrency(files []File) int {
	if len(files) > 0 && files[0].isRemote() {
		return rclone.Concurrency
	}
	return accessConcurrency
}

// accessEach calls access for the items in parallel, until one fails or ctx ends.
func accessEach[T any](ctx context.Context, items []T, access func(item *T) error) error {
	return parallel.ForEach(len(items), accessConcurrency, func(index int) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return access(&items[index])
	})
}

var lineEndWindows = sync.Pool{New: func() any { return new([format.LineEndWindow]byte) }}
