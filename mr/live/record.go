package live

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
)

// This file is version 1 of the journal's records. A record is a 32-bit little-endian
// length, an entry of that length in gob, and [aggregate.Pairs]. gob matches fields by
// name, so the field names and the values of entryKind must never change.

// maxEntrySize is the limit of an encoded entry, in bytes.
const maxEntrySize = 16 << 20

// An entry is one change to a store.
type entry struct {
	Kind     entryKind
	Sender   uint64
	Batch    uint64 // the sequence number
	Counters map[string]int64
	Owner    *storedOwner   // for entryOwner
	Senders  *storedSenders // for entrySenders
}

type entryKind int

const (
	entryOwner   entryKind = 1 // starts a snapshot
	entryPairs   entryKind = 2 // a chunk of a snapshot
	entrySenders entryKind = 3 // ends a snapshot, and has its counters
	entryJoin    entryKind = 4
	entryBatch   entryKind = 5
	entryLeave   entryKind = 6
)

type storedOwner struct {
	Name     string
	ID       string
	Integers bool
	Params   map[string]string
	Files    []string
	Types    string // absent for an app that is not typed
}

type storedSenders struct {
	Known map[uint64]storedProgress
	Clock uint64
}

type storedProgress struct {
	Batches uint64
	Heard   uint64 // senderProgress.LastActive
}

func exportSenders(table senderTable) *storedSenders {
	stored := &storedSenders{Known: make(map[uint64]storedProgress), Clock: table.Clock}
	for id, progress := range table.Known {
		stored.Known[id] = storedProgress{Batches: progress.BatchCount, Heard: progress.LastActive}
	}
	return stored
}

func importSenders(stored *storedSenders) senderTable {
	table := senderTable{Known: make(map[uint64]senderProgress), Clock: stored.Clock}
	for id, progress := range stored.Known {
		table.Known[id] = senderProgress{BatchCount: progress.Batches, LastActive: progress.Heard}
	}
	return table
}

// encodeEntry returns the start of the record for e, reusing the capacity of scratch.
func encodeEntry(scratch []byte, e entry) []byte {
	record := bytes.NewBuffer(append(scratch[:0], 0, 0, 0, 0))
	gob.NewEncoder(record).Encode(e) // cannot fail for this type
	binary.LittleEndian.PutUint32(record.Bytes(), uint32(record.Len()-4))
	return record.Bytes()
}

// decodeRecord returns the entry of record, and the pairs that follow it.
func decodeRecord(record []byte) (e entry, pairs []byte, err error) {
	reader := bytes.NewBuffer(record)
	var size uint32
	if err := binary.Read(reader, binary.LittleEndian, &size); err != nil {
		return e, nil, err
	}
	if limit := min(reader.Len(), maxEntrySize); int64(size) > int64(limit) {
		return e, nil, fmt.Errorf("the entry has %d bytes, expected at most %d", size, limit)
	}
	err = gob.NewDecoder(bytes.NewReader(reader.Next(int(size)))).Decode(&e)
	return e, reader.Bytes(), err
}
