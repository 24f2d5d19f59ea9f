package taskresult

import "mapreduce/mr/internal/kvfile"

// NewResultFile describes the result file of task taskIndex, in which headerSize stored
// bytes precede the rows. No reader needs the longest line of a result file, so that
// field of the stored record holds headerSize.
func NewResultFile(taskIndex int, sum kvfile.Sum, headerSize int) File {
	return File{Partition: taskIndex, Info: kvfile.Info{Sum: sum, LongestLine: headerSize}}
}

// GetHeaderSize returns the headerSize of [NewResultFile].
func (f File) GetHeaderSize() int64 { return int64(f.LongestLine) }
