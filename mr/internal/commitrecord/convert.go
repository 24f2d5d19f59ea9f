package commitrecord

import (
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/storage"
	"mapreduce/mr/internal/taskresult"
)

// New returns the stored form of c, which shares its counters and byte slices.
func New(c *taskresult.Commit) *Record {
	return &Record{
		Phase: c.Phase, Task: c.Task, Basis: c.InputDigest, Seconds: c.Seconds, Cached: c.Cached, Origin: c.Origin,
		Result: result{
			Counters: c.Counters, BytesIn: c.BytesIn, RowStart: c.RowStart, RowEnd: c.RowEnd,
			NamedOutputs: fileChecksum{c.NamedOutputs.Bytes, c.NamedOutputs.CRC}, NamedOutputDigest: c.NamedOutputs.ContentDigest,
			OutputNames: convertKeys(c.NamedOutputs.Names, func(s namedoutput.Schema) outputSchema { return outputSchema(s) }),
			Packed:      fileChecksum(c.Packed), FusedCounters: c.FusedCounters, IsDriverDone: c.Decision.IsFinal,
			DriverCalls: convertSlice(c.Decision.Calls, func(call taskresult.DriverCall) driverCall { return driverCall(call) }),
			Files: convertSlice(c.Files, func(f taskresult.File) file {
				checkpoints := convertSlice(f.Checkpoints, func(c kvfile.Checkpoint) checkpoint { return checkpoint{c.Key, fileChecksum(c.Prefix)} })
				return file{f.Partition, fileInfo{fileChecksum{f.Bytes, f.CRC}, f.LongestLine}, f.Offset, checkpoints}
			}),
			Skipped: convertSlice(c.Skipped, func(l taskresult.BadLine) badLine { return badLine{l.File, l.Line, l.Text, l.Cause} }),
			Keys:    convertSlice(c.Keys, func(k taskresult.Key) sampledKey { return sampledKey{k.Key, k.Weight} }),
			Ranges: convertSlice(c.Ranges, func(r storage.RangeChecksum) rangeChecksum {
				version := fileVersion{r.Version.Size, r.Version.Inode, r.Version.Modified, r.Version.Changed}
				return rangeChecksum{r.Start, r.End, r.Sum, uint8(r.Algorithm), version, r.LinesStart, r.LinesCRC}
			}),
		},
	}
}

// ToCommit is the inverse of [New].
func (r *Record) ToCommit() *taskresult.Commit {
	return &taskresult.Commit{
		Phase: r.Phase, Task: r.Task, InputDigest: r.Basis, Seconds: r.Seconds, Cached: r.Cached, Origin: r.Origin,
		Result: taskresult.Result{
			Counters: r.Result.Counters, BytesIn: r.Result.BytesIn, RowStart: r.Result.RowStart, RowEnd: r.Result.RowEnd,
			NamedOutputs: namedoutput.Pack{
				Sum: kvfile.Sum(r.Result.NamedOutputs), ContentDigest: r.Result.NamedOutputDigest,
				Names: convertKeys(r.Result.OutputNames, func(s outputSchema) namedoutput.Schema { return namedoutput.Schema(s) }),
			},
			Packed: kvfile.Sum(r.Result.Packed), FusedCounters: r.Result.FusedCounters,
			Decision: taskresult.Decision{
				IsFinal: r.Result.IsDriverDone,
				Calls:   convertSlice(r.Result.DriverCalls, func(call driverCall) taskresult.DriverCall { return taskresult.DriverCall(call) }),
			},
			Files: convertSlice(r.Result.Files, func(f file) taskresult.File {
				sum := kvfile.Sum{Bytes: f.Info.Sum.Bytes, CRC: f.Info.Sum.CRC}
				checkpoints := convertSlice(f.Checkpoints, func(c checkpoint) kvfile.Checkpoint {
					return kvfile.Checkpoint{Key: c.Key, Prefix: kvfile.Sum(c.Prefix)}
				})
				return taskresult.File{Partition: f.Partition, Info: kvfile.Info{Sum: sum, LongestLine: f.Info.LongestLine}, Offset: f.Offset, Checkpoints: checkpoints}
			}),
			Skipped: convertSlice(r.Result.Skipped, func(l badLine) taskresult.BadLine {
				return taskresult.BadLine{File: l.File, Line: l.Line, Text: l.Text, Cause: l.Cause}
			}),
			Keys: convertSlice(r.Result.Keys, func(k sampledKey) taskresult.Key { return taskresult.Key{Key: k.Key, Weight: k.Weight} }),
			Ranges: convertSlice(r.Result.Ranges, func(c rangeChecksum) storage.RangeChecksum {
				return storage.RangeChecksum{
					Start: c.Start, End: c.End, Sum: c.Sum, Algorithm: storage.Algorithm(c.Algorithm),
					Version:    storage.FileVersion{Size: c.Stamp.Size, Inode: c.Stamp.Inode, Modified: c.Stamp.Modified, Changed: c.Stamp.Changed},
					LinesStart: c.LinesStart, LinesCRC: c.LinesCRC,
				}
			}),
		},
	}
}

// convertSlice applies convert to each element of source. A nil source gives nil.
func convertSlice[From, To any](source []From, convert func(From) To) []To {
	if source == nil {
		return nil
	}
	converted := make([]To, len(source))
	for i, element := range source {
		converted[i] = convert(element)
	}
	return converted
}

// convertKeys applies convert to each key of source. A nil source gives nil.
func convertKeys[From, To comparable, Value any](source map[From]Value, convert func(From) To) map[To]Value {
	if source == nil {
		return nil
	}
	converted := make(map[To]Value, len(source))
	for key, value := range source {
		converted[convert(key)] = value
	}
	return converted
}
