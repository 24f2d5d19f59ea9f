package input

// A Chunk locates a [FileRange] in the decoded text of a sequential source. The range's
// File is then a plain file in the work directory, with the name that the app sees.
type Chunk struct {
	StartsMidFile bool
	EndsMidFile   bool   // at a record boundary
	ColumnsBefore int64  // the bytes of its first line that are in earlier chunks
	LinesBefore   int64  // in the decoded file or archive member
	Head          []byte // the bytes before the first row of that text, if StartsMidFile
}
