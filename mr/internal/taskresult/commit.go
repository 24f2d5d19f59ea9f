// Package taskresult defines the data that describes the output of a task.
// Package commitrecord defines the stored form of these types.
package taskresult

// A Commit is the result of the one attempt of a task that was committed. It is immutable.
type Commit struct {
	Phase string
	Task  int
	Result
	// InputDigest identifies input that the task's index or cache key does not: for a reduce,
	// a digest of the map outputs that it read; for a task that reads a chunk of a sequential
	// source, a digest of that chunk; for a cache entry with skipped lines,
	// the number of lines before its split.
	InputDigest string
	Seconds     float64 // the duration of the attempt
	Cached      bool
	Origin      string // of a cache entry: the run that stored it
}
