// Package kvfile reads and writes the files that carry pairs from maps to
// reduces.
//
// A file is JSON Lines, sorted by key. Each line is an array of a key and some
// of its values:
//
//	["apple","1","1"]
//	[{"base64":"/w=="},"2"]
//
// A string that is not UTF-8 is written as an object, as in the second line,
// since JSON would change it. A key with many values takes several lines, so a
// reader never needs much more memory than the largest pair.
package kvfile

// Info describes a file. It is stored separately from the file, which is checked
// against it as it is read.
type Info struct {
	Sum
	LongestLine int // encoded, with its LF; 0 for a result file
}

// A Pair is one value with its key. Pairs are passed in batches, since a call for each would
// cost more than reading or writing it. The spare capacity of both strings holds other data.
type Pair struct {
	Key, Value []byte
	IsFirst    bool // if false, the previous pair, which may be in the previous batch, has the same key
}
