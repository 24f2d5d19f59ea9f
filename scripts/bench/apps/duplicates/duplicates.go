// Duplicates prints the SHA-256 hash and the name of each file whose content equals
// that of another file.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"iter"
)

// Task declares the engine methods that this app calls.
type Task interface {
	Emit(key, value []byte)
	File() string
}

// Map emits the hash and the name of file.
func Map(t Task, file io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	t.Emit(hex.AppendEncode(nil, hash.Sum(nil)), []byte(t.File()))
	return nil
}

// Reduce emits the names of hash if there are at least 2.
func Reduce(t Task, hash []byte, values iter.Seq[[]byte]) error {
	var names [][]byte
	for name := range values {
		names = append(names, bytes.Clone(name))
	}
	if len(names) > 1 {
		for _, name := range names {
			t.Emit(hash, name)
		}
	}
	return nil
}

func main() {}
