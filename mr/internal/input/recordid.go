package input

// The ID of a record has the index of its file among the job's inputs in its high bits, as
// many as the number of files needs. Below them is the offset of the record in the decoded
// text of the file, without a byte-order mark. The text of an archive is that of its members,
// with one unused offset after each.

import (
	"math"
	"math/bits"
)

// GetRecordIDRange returns the first and the last record ID of one of fileCount input files.
func GetRecordIDRange(fileIndex, fileCount int) (firstID, maxID int64) {
	indexBits := bits.Len(uint(fileCount - 1))
	maxOffset := int64(math.MaxInt64) >> indexBits
	firstID = int64(fileIndex) << (63 - indexBits)
	return firstID, firstID + maxOffset
}

// GetNextMemberID returns the first record ID of the archive member after the one that has
// firstID and textSize bytes of text.
func GetNextMemberID(firstID, textSize int64) int64 { return firstID + textSize + 1 }

// GetBaseID returns the record ID of offset 0, for the offsets of [Member.ReadBlocks] and [Member.ReadRows].
func (m *Member) GetBaseID() int64 {
	if m.text != nil {
		return m.firstRecordID
	}
	return m.fileRange.File.getBaseID()
}

// getBaseID returns the record ID of offset 0 of the plain file f.
func (f *File) getBaseID() int64 { return f.FirstRecordID - f.getTextStart() }

// GetSampledBlockID returns the record ID of the start of the current block of [Reader.SampleMembers].
func (r *Reader) GetSampledBlockID() int64 { return r.sampledBlockID }
