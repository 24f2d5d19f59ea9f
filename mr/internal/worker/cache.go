package worker

// With a cache, a worker looks up the result of each map task before it runs it. The key
// is a digest of everything that the map can read, so an entry is never stale: any change
// gives another key. The coordinator commits a hit like any other attempt.

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"mapreduce/mr/internal/cache"
	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/storage"
	"mapreduce/mr/internal/taskresult"
)

// A mapCache wraps the executor's Map. If it is nil, every map runs.
type mapCache struct {
	store    *cache.Cache // nil if it cannot be opened
	storeErr error        // if set, nothing more is stored

	fingerprint  fingerprint.Fingerprint
	dependencies appDependencies
	reader       input.Reader
}

// openCache must precede the app's Setup, so that it reads each dependency no later than
// the app does.
func (w *Worker) openCache(descriptor protocol.AppDescriptor, sideInputs watchedFiles) *mapCache {
	if w.job.CacheDirectory == "" || !descriptor.IsReusable {
		return nil
	}
	c := &mapCache{fingerprint: descriptor.Version.Fingerprint, reader: input.Reader{Disk: w.config.Disk, Decoder: w.config.App.Decoder}}
	c.fingerprint.Code = w.digestCode("") // no map depends on the reducer command
	if c.dependencies, c.storeErr = collectDependencies(w.config.App, sideInputs); c.storeErr == nil {
		c.store, c.storeErr = cache.Open(w.config.Disk, w.job.CacheDirectory, w.job.CacheSize)
	}
	return c
}

// runMap is [executor.Runner.Map], and sets a.cacheUsage. A failure of the cache does not
// fail the attempt.
func (c *mapCache) runMap(runner *executor.Runner, attempt executor.Attempt, a *ActiveAttempt) (taskresult.Result, error) {
	readsDataset := a.Map.Dataset != nil || a.Map.Selection != nil || a.Step != nil && len(a.Step.SideInputs) > 0
	if c == nil || a.IsProbe || readsDataset {
		return runner.Map(a.ctx, attempt, *a.Map)
	}
	defer func() {
		if c.storeErr != nil && !a.cacheUsage.Hit {
			a.cacheUsage.Error = c.storeErr.Error()
		}
	}()
	if c.store == nil {
		return runner.Map(a.ctx, attempt, *a.Map)
	}
	c.reader.RowDetector = runner.GetRowDetector()
	t := cachedTask{c, a, runner, attempt}
	key, ranges, err := t.computeKey()
	if err != nil {
		return taskresult.Result{}, err
	}
	if !a.BypassCache {
		if entry, hit := t.loadEntry(key); hit {
			a.cacheUsage, entry.Ranges = protocol.CacheUsage{Hit: true, Origin: entry.Origin}, ranges
			return entry.Result, nil
		}
	}
	result, err := runner.Map(a.ctx, attempt, *a.Map)
	if err != nil || c.storeErr != nil {
		return result, err
	}
	if err := t.storeEntry(key, ranges, result); !a.IsCancelled() {
		c.storeErr = err
	}
	return result, nil
}

// A cachedTask is the state of one call of runMap.
type cachedTask struct {
	*mapCache
	*ActiveAttempt
	runner  *executor.Runner
	attempt executor.Attempt
}

// computeKey omits the limit on skipped lines, which loadEntry checks instead: a run that
// adds -skip-bad can then reuse the entries of the run that failed without it.
func (t cachedTask) computeKey() (_ cache.Key, ranges []storage.RangeChecksum, _ error) {
	hasher := t.store.NewHasher(t.progress.Tick)
	taskIndex := "-1"
	if t.dependencies.usesTaskIndex {
		taskIndex = fmt.Sprint(t.TaskIndex, t.Map.FirstMapper)
	}
	fmt.Fprintf(hasher, "%d %q %q %s %d %q %d\n", cache.Version, t.fingerprint, t.dependencies.digest, taskIndex, t.Map.Reduces, t.Map.Bounds, len(t.Map.Split))
	if t.WritesResult {
		fmt.Fprint(hasher, t.runner.Output.FormatIdentity())
	}
	if t.Step != nil {
		fmt.Fprintf(hasher, "stage %d %d %q %t\n", t.Step.Stage, t.Step.Input, t.Step.Params, t.WritesDataset)
	}
	for _, fileRange := range t.Map.Split {
		fmt.Fprintf(hasher, "%q\n", fileRange.File.Name)
		if err := t.reader.HashRange(fileRange, hasher); err != nil {
			return cache.Key{}, nil, err
		}
		ranges = append(ranges, t.reader.GetLastChecksum())
	}
	return hasher.ComputeKey(), ranges, nil
}

// recordIDsPrefix starts the position of an entry whose map has read record IDs.
const recordIDsPrefix = "record IDs"

// formatPosition returns what result depends on besides its key: with usesRecordIDs, those of
// the split; if it has named outputs, their format; and if it has skipped lines, the number of
// lines before the split. Only the first range can have any.
func (t cachedTask) formatPosition(result taskresult.Result, usesRecordIDs bool) (position string, _ error) {
	if usesRecordIDs {
		position = recordIDsPrefix + digest.HashWrites(func(w io.Writer) {
			for _, fileRange := range t.Map.Split {
				fmt.Fprintln(w, fileRange.File.FirstRecordID, fileRange.File.HasBOM)
			}
		}).FormatShort()
	}
	if result.NamedOutputs.Bytes > 0 {
		position += fmt.Sprintf(" %q ", t.runner.Output.Format)
	}
	if len(result.Skipped) == 0 {
		return position, nil
	}
	lineCount, err := t.runner.CountLinesBefore(t.ctx, t.attempt, t.Map.Split[0])
	return position + strconv.FormatInt(lineCount, 10), err
}

func (t cachedTask) loadEntry(key cache.Key) (taskresult.Commit, bool) {
	commit, hit := t.store.Load(key, func(entry *taskresult.Commit) bool {
		if t.WritesResult {
			entry.Files[0].Partition = t.TaskIndex // a result file has the index of its task
		}
		position, err := t.formatPosition(entry.Result, strings.HasPrefix(entry.InputDigest, recordIDsPrefix))
		return err == nil && position == entry.InputDigest && len(entry.Skipped) <= t.Map.SkipBad
	}, t.locateFiles())
	commit.BytesIn = t.Map.Split.GetSize()
	return commit, hit
}

// storeEntry stores result, unless the map may have read other data than computeKey did.
func (t cachedTask) storeEntry(key cache.Key, hashedRanges []storage.RangeChecksum, result taskresult.Result) error {
	if err := t.dependencies.files.checkUnchanged(); err != nil {
		return err
	}
	haveSameBytes := func(a, b storage.RangeChecksum) bool { return a.Start == b.Start && a.End == b.End && a.Sum == b.Sum }
	if !slices.EqualFunc(hashedRanges, result.Ranges, haveSameBytes) {
		return nil // as when the last line of a log has been completed
	}
	position, err := t.formatPosition(result, t.runner.HasReadRecordIDs())
	if err != nil {
		return err
	}
	commit := taskresult.Commit{Phase: t.Stage, Result: result, InputDigest: position, Origin: t.CacheOrigin}
	return t.store.Store(key, commit, t.locateFiles())
}

func (t cachedTask) locateFiles() cache.Files {
	return cache.Files{OnProgress: t.progress.Tick, GetPath: func(partition int) string {
		if partition == cache.NamedOutputs {
			return t.attempt.PackPath
		}
		return t.getOutputPath(partition)
	}}
}
