// Package commitrecord defines the stored form of a [taskresult.Commit], which the
// job journal and cache entries encode with gob.
//
// gob matches fields by name and ignores those that it cannot match, so the field
// names, types and nesting in this file are frozen. They refer to no type of another
// package: a rename elsewhere changes only the conversions.
package commitrecord

// A Record is a commit as it is stored.
type Record struct {
	Phase   string
	Task    int
	Result  result
	Basis   string
	Seconds float64
	Cached  bool
	Origin  string
}

type result struct {
	Files    []file
	Counters map[string]int64
	BytesIn  int64
	Skipped  []badLine
	Ranges   []rangeChecksum
	Keys     []sampledKey
	RowStart int64
	RowEnd   int64

	NamedOutputs      fileChecksum
	NamedOutputDigest uint32
	OutputNames       map[outputSchema][]string

	FusedCounters map[string]int64
	DriverCalls   []driverCall
	IsDriverDone  bool
	Packed        fileChecksum
}

type outputSchema struct{ TypeName, Header string }

type driverCall struct {
	Stage          string
	Params         map[string]string
	DeletedDataset string
	Message        string
}

type file struct {
	Partition   int
	Info        fileInfo
	Offset      int64
	Checkpoints []checkpoint
}

type checkpoint struct {
	Key    []byte
	Prefix fileChecksum
}

type fileInfo struct {
	Sum         fileChecksum
	LongestLine int
}

type fileChecksum struct {
	Bytes int64
	CRC   uint32
}

type badLine struct {
	File  string
	Line  int64
	Text  []byte
	Cause string
}

type rangeChecksum struct {
	Start, End int64
	Sum        uint32
	Algorithm  uint8
	Stamp      fileVersion
	LinesStart int64
	LinesCRC   uint32
}

type fileVersion struct {
	Size              int64
	Inode             uint64
	Modified, Changed int64
}

type sampledKey struct {
	Key    []byte
	Weight float64
}
