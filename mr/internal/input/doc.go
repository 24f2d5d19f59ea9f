// Package input turns command-line arguments into files, files into splits, and splits
// into blocks of lines.
//
// The coordinator calls [ListFiles] and [SpoolFiles] to record the current version of each [File],
// and [PlanSplits] to divide the bytes among tasks. A worker reads each [FileRange] of its [Split]
// with a [Reader], which composes the packages storage, codec and format, and fails if the
// file is no longer the planned one. [ReadStream] reads input of unknown length.
//
// A Reader records a checksum of each range. If [VerifyRanges] accepts all those of a
// file, its ranges were read from one version of its content.
//
// Planning never searches for line ends: a range starts at any byte, and a line belongs
// to the range in which it starts.
package input
