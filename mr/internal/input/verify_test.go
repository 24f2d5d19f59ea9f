package input

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/storage"
)

// collectChecksums reads f in ranges of splitSize bytes.
func collectChecksums(t *testing.T, f File, splitSize int64) (ranges []storage.RangeChecksum) {
	t.Helper()
	var reader Reader
	for _, split := range PlanSplits([]File{f}, SplitPolicy{TargetWeight: splitSize, CanSplitFiles: true, IsolateFiles: true}) {
		requireNoError(t, reader.ReadBlocks(split[0], func(block []byte, _ int64) error {
			clear(block) // as a callback may
			return nil
		}))
		ranges = append(ranges, reader.GetLastChecksum())
	}
	return ranges
}

func overwriteBytes(t *testing.T, path string, offset int64, data string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	requireNoError(t, err)
	_, err = file.WriteAt([]byte(data), offset)
	requireNoError(t, errors.Join(err, file.Close()))
}

// changeMetadata changes the times, mode and link count of f.
func changeMetadata(t *testing.T, f File) {
	t.Helper()
	modified := time.Unix(rand.Int64N(1<<30), 0)
	requireNoError(t, errors.Join(os.Chtimes(f.Path, modified, modified), os.Chmod(f.Path, 0o600), os.Link(f.Path, t.TempDir()+"/link")))
}

func TestMetadataChangesAreAccepted(t *testing.T) {
	for _, content := range []string{"", generateNumberedLines(100_000), codec.BOM + "a\nb", compressGzip(generateNumberedLines(100_000))} {
		f := createInput(t, content)
		changeMetadata(t, f)
		var reader Reader
		requireNoError(t, reader.ReadBlocks(newWholeRange(f), func([]byte, int64) error {
			changeMetadata(t, f)
			return nil
		}))
		ranges := append(collectChecksums(t, f, f.Size/3+1), reader.GetLastChecksum())
		changeMetadata(t, f)
		requireNoError(t, CheckFiles(f))
		requireNoError(t, VerifyRanges(t.Context(), disk.Disk{}, f, ranges))
	}
}

func TestEditIsDetectedExactlyWithinItsRange(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	padding := strings.Repeat("x\n", storage.EdgeSize/2)
	for range 100 {
		middle := generateText(random, 300, "\n", "a", "bcdefghij", "klmnopqrstuvwxyz")
		f := createInput(t, padding+middle+padding)
		ranges := collectChecksums(t, f, 5+random.Int64N(2000))
		offset := int64(len(padding) + random.IntN(len(middle)))
		overwriteBytes(t, f.Path, offset, "#")
		appendToFile(t, f, "appended\n")
		expectedFailures := 0
		for _, r := range ranges {
			if r.End < offset-100 || r.Start > offset+100 {
				continue
			}
			err := VerifyRanges(t.Context(), disk.Disk{}, f, []storage.RangeChecksum{r})
			if r.Start <= offset && offset < r.End {
				expectInputError(t, err, f.Name, storage.ErrRewritten)
				expectedFailures++
			} else {
				requireNoError(t, err)
			}
		}
		if expectedFailures == 0 {
			t.Fatalf("no range contains offset %d", offset)
		}
	}
}

func TestRangeIncludesLineBoundaries(t *testing.T) {
	f := createInput(t, "aaa\nbbb\nccc\nddd\n")
	for _, c := range []struct{ start, end, expectedStart, expectedEnd int64 }{{0, 1, 0, 4}, {4, 8, 3, 8}, {2, 9, 1, 12}, {5, 7, 4, 6}} {
		var reader Reader
		requireNoError(t, reader.HashRange(FileRange{File: f, Start: c.start, End: c.end}, io.Discard))
		if actual := reader.GetLastChecksum(); actual.Start != c.expectedStart || actual.End != c.expectedEnd {
			t.Errorf("%+v: the range is [%d, %d)", c, actual.Start, actual.End)
		}
	}
}

func TestEveryReadMethodGivesTheSameChecksum(t *testing.T) {
	for _, content := range []string{codec.BOM + generateNumberedLines(100_000) + "last", compressGzip(generateNumberedLines(100_000))} {
		f := createInput(t, content)
		var blocks, all, hash Reader
		_, err := all.ReadAll(f)
		requireNoError(t, errors.Join(err, blocks.ReadBlocks(newWholeRange(f), discardBlock), hash.HashRange(newWholeRange(f), io.Discard)))
		expected := blocks.GetLastChecksum()
		for _, actual := range []storage.RangeChecksum{all.GetLastChecksum(), hash.GetLastChecksum()} {
			if actual.Version = expected.Version; actual != expected || actual.End != f.Size {
				t.Errorf("got %+v, expected %+v", actual, expected)
			}
		}
	}
}

func TestEditDuringReadOfGrowingFile(t *testing.T) {
	f := createInput(t, generateNumberedLines(100_000))
	growing := disk.Disk{BeforeOperation: func(string, string) error {
		appendToFile(t, f, "appended\n")
		return nil
	}}
	reader := Reader{Disk: growing}
	requireNoError(t, reader.ReadBlocks(newWholeRange(f), discardBlock))
	ranges := []storage.RangeChecksum{reader.GetLastChecksum()}
	requireNoError(t, VerifyRanges(t.Context(), growing, f, ranges))

	expectInputError(t, reader.ReadBlocks(newWholeRange(f), func([]byte, int64) error {
		overwriteBytes(t, f.Path, 2*storage.EdgeSize, "edited")
		return nil
	}), f.Name, storage.ErrRewritten)
	expectInputError(t, VerifyRanges(t.Context(), growing, f, ranges), f.Name, storage.ErrRewritten)
}

func TestEditWithRestoredSizeAndTimeIsDetected(t *testing.T) {
	f := createInput(t, generateNumberedLines(3000))
	ranges := collectChecksums(t, f, 5000)
	overwriteBytes(t, f.Path, f.Size/2, "edited")
	requireNoError(t, os.Chtimes(f.Path, time.Time{}, time.Unix(0, f.Version.Modified)))
	expectInputError(t, VerifyRanges(t.Context(), disk.Disk{}, f, ranges), f.Name, storage.ErrRewritten)
}

func TestRangesAreRereadOnlyWithoutCurrentVersion(t *testing.T) {
	f := createInput(t, generateNumberedLines(100_000))
	for age, expectsReread := range map[time.Duration]bool{time.Millisecond: true, time.Minute: false} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Unix(0, f.Version.Changed).Add(age)))
			var operationCount atomic.Int64
			counting := disk.Disk{BeforeOperation: func(string, string) error { operationCount.Add(1); return nil }}
			requireNoError(t, VerifyRanges(t.Context(), counting, f, collectChecksums(t, f, 100_000)))
			const edgeCheckOperations = 3
			if count := operationCount.Load(); count > edgeCheckOperations != expectsReread {
				t.Errorf("%d operations for a file read %v after its last change", count, age)
			}
		})
	}
}

func TestVerifyRangesEndsWithContext(t *testing.T) {
	f := createInput(t, "a\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := VerifyRanges(ctx, disk.Disk{}, f, []storage.RangeChecksum{{End: 2}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected context.Canceled", err)
	}
}

func expectRetryable(t *testing.T, err error, f File, cause error) {
	t.Helper()
	_, isPermanent := errors.AsType[*Error](err)
	if access, ok := errors.AsType[*storage.AccessError](err); !ok || isPermanent || access.Name != f.Name || !errors.Is(err, cause) {
		t.Fatalf("got %#v, expected an *AccessError for %s with %v", err, f.Name, cause)
	}
}

// newFailingDisk fails the operations with indexes in [first, last]. It also
// returns the number of operations so far.
func newFailingDisk(first, last int64, cause error) (disk.Disk, *atomic.Int64) {
	count := new(atomic.Int64)
	return disk.Disk{BeforeOperation: func(string, string) error {
		if index := count.Add(1) - 1; first <= index && index <= last {
			return cause
		}
		return nil
	}}, count
}

func TestEveryFailedReadIsRetryable(t *testing.T) {
	text := generateNumberedLines(50_000)
	for _, content := range []string{text, compressGzip(text), compressGzip(compressGzip(text[:100])) + compressGzip(compressGzip(text))} {
		f := createInput(t, content)
		p := FileRange{File: f, Start: 10, End: f.Size - 10}
		for _, read := range []func(*Reader) error{
			func(r *Reader) error { return r.ReadBlocks(p, discardBlock) },
			func(r *Reader) error { return r.HashRange(p, io.Discard) },
			func(r *Reader) error { _, err := r.ReadAll(f); return err },
			func(r *Reader) error { return r.SampleBlocks(p, 2, 10, func([]byte) error { return nil }) },
		} {
			causes := []error{syscall.EIO, syscall.ESTALE, syscall.EINTR, syscall.ETIMEDOUT, syscall.EMFILE, syscall.EACCES}
			for index := int64(0); ; index++ {
				cause := causes[int(index)%len(causes)]
				failing, count := newFailingDisk(index, index, cause)
				err := read(&Reader{Disk: failing})
				if count.Load() <= index {
					requireNoError(t, err)
					break
				}
				expectRetryable(t, err, f, cause)
			}
		}
	}
}

func TestVerifyRangesRetriesTransientErrors(t *testing.T) {
	f := createInput(t, generateNumberedLines(3000))
	synctest.Test(t, func(t *testing.T) {
		ranges := collectChecksums(t, f, f.Size)
		for first := range int64(7) {
			failing, _ := newFailingDisk(first, first+storage.MaxAttempts-2, syscall.ESTALE)
			requireNoError(t, VerifyRanges(t.Context(), failing, f, ranges))
			failing, _ = newFailingDisk(first, 1000, syscall.EIO)
			expectRetryable(t, VerifyRanges(t.Context(), failing, f, ranges), f, syscall.EIO)
		}
	})
}

func TestMissingFileIsPermanentOnlyForCoordinator(t *testing.T) {
	f := createInput(t, "a\n")
	var reader Reader
	expectRetryable(t, reader.ReadBlocks(newWholeRange(f), func([]byte, int64) error { return os.Remove(f.Path) }), f, os.ErrNotExist)
	expectRetryable(t, reader.ReadBlocks(newWholeRange(f), discardBlock), f, os.ErrNotExist)
	expectInputError(t, CheckFiles(f), f.Name, os.ErrNotExist)
	expectInputError(t, VerifyRanges(t.Context(), disk.Disk{}, f, nil), f.Name, os.ErrNotExist)
}
