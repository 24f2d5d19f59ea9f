package input

import (
	"context"
	"slices"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/storage"
)

// CheckFiles returns nil if each file still has its inode, at least its planned length,
// and the same bytes at both ends of that length. Otherwise it returns an [*Error] for
// the first changed file, or a [*storage.AccessError] that persisted through several
// retries. Only [VerifyRanges] detects an edit between the ends.
func CheckFiles(files ...File) error {
	return parallel.ForEach(len(files), selectConcurrency(files), func(index int) error {
		_, err := files[index].checkVersion(context.Background(), storage.Local{})
		return err
	})
}

// checkVersion is [storage.Snapshot.Check] with retries.
func (f *File) checkVersion(ctx context.Context, store storage.Store) (current storage.FileVersion, err error) {
	err = retryAccess(ctx, func() (err error) {
		current, err = f.getSnapshot(store).Check()
		return wrapError(f.Name, err)
	})
	return current, err
}

// VerifyRanges is [CheckFiles] for one file, and also verifies that each of ranges still has
// its checksum. It rereads only the ranges that were read from another version than the
// current one. If f is a [File.IsResult] and ranges cover it, in any order, it also
// verifies the CRC-32C that _SUCCESS lists.
func VerifyRanges(ctx context.Context, d disk.Disk, f File, ranges []storage.RangeChecksum) error {
	store := storage.Local{Disk: d}
	current, err := f.checkVersion(ctx, store)
	if err != nil {
		return err
	}
	staleRanges := slices.DeleteFunc(slices.Clone(ranges), func(r storage.RangeChecksum) bool { return r.Version == current })
	err = accessEach(ctx, staleRanges, func(expected *storage.RangeChecksum) error {
		return retryAccess(ctx, func() error {
			reader, err := f.getSnapshot(store).Open(nil)
			if err == nil {
				defer reader.Close()
				err = reader.VerifyRange(ctx, *expected)
			}
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return wrapError(f.Name, err)
		})
	})
	if err != nil {
		return err
	}
	return f.verifyListedCRC(ranges)
}

// verifyListedCRC compares f.CRC32C with the CRC of the lines in ranges, if f is
// a result file and those lines are all of it.
func (f *File) verifyListedCRC(ranges []storage.RangeChecksum) error {
	if !f.IsResult {
		return nil
	}
	if f.HasBOM && !slices.ContainsFunc(ranges, func(r storage.RangeChecksum) bool { return r.LinesStart == 0 }) {
		var hasher storage.RangeHasher // the byte-order mark is in no line
		hasher.Write([]byte(codec.BOM))
		ranges = append(slices.Clip(ranges), hasher.GetChecksum(true))
	}
	if crc, size := storage.CombineLineCRCs(ranges); size == f.Size && crc != f.CRC32C {
		return newManifestError(f.Name, "its CRC-32C is %d, but _SUCCESS lists %d", crc, f.CRC32C)
	}
	return nil
}
