// Dedup keeps the first of those JSON Lines documents whose decoded "text" is equal. The
// results are the original lines, in input order. Only hashes and record IDs are shuffled.
//
//	mrrun -out unique dedup corpus/
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"iter"
	"unsafe"
)

// Task declares the engine methods that this app calls.
type Task interface {
	GetRecordID() int64
	Count(name string, n int64)
}

// Document declares the keys that FirstMap reads.
type Document struct {
	Text *string `mr:"lossless"` // otherwise all unpaired surrogates would be equal
}

// FirstMap emits the hash of a document's text, and its record ID.
func FirstMap(t Task, document *Document, emit func([sha256.Size]byte, int64)) error {
	if document.Text == nil {
		return errors.New(`the document's "text" is missing or null, expected a string`)
	}
	text := unsafe.Slice(unsafe.StringData(*document.Text), len(*document.Text)) // saves a copy
	emit(sha256.Sum256(text), t.GetRecordID())
	return nil
}

// FirstReduce emits the first ID of each hash. Values arrive in input order.
func FirstReduce(t Task, _ [sha256.Size]byte, ids iter.Seq[int64], emit func(int64)) error {
	isFirst := true
	for id := range ids {
		if isFirst {
			emit(id)
		} else {
			t.Count("duplicates", 1)
		}
		isFirst = false
	}
	return nil
}

// KeepOnly makes the stage Keep read only the records whose IDs the stage First has emitted.
const KeepOnly = "First"

// Original is a document as it is in the input.
type Original struct {
	Line []byte `mr:"record"`
}

// KeepMap emits the line of a document.
func KeepMap(document *Original, emit func([]byte)) error {
	if !bytes.HasPrefix(bytes.TrimSpace(document.Line), []byte("{")) || bytes.IndexByte(document.Line, '\n') >= 0 {
		return errors.New("the record is not a JSON object on one line; expected JSON Lines")
	}
	emit(document.Line)
	return nil
}

func main() {}
