// Slowmap counts lines by the first byte of an iterated hash. Map uses much more CPU
// time than decompressing its input does.
package main

import "crypto/sha256"

const iterationCount = 64

// Map hashes line iterationCount times.
func Map(line []byte, emit func(int64, int64)) error {
	hash := sha256.Sum256(line)
	for range iterationCount - 1 {
		hash = sha256.Sum256(hash[:])
	}
	emit(int64(hash[0]), 1)
	return nil
}

// Combine adds two counts.
func Combine(a, b int64) int64 { return a + b }

func main() {}
