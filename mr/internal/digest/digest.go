// Package digest identifies content by its SHA-256. Journals and saved states contain
// these digests, so their versions must change with the algorithm.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// A Sum is the SHA-256 of some content.
type Sum [sha256.Size]byte

// FormatShort returns the first 128 bits of s in hex.
func (s Sum) FormatShort() string { return hex.EncodeToString(s[:16]) }

// HashWrites returns the sum of what write writes.
func HashWrites(write func(io.Writer)) Sum {
	h := sha256.New()
	write(h)
	return Sum(h.Sum(nil))
}

// HashFile returns the sum of the file at path.
func HashFile(path string) (Sum, error) {
	f, err := os.Open(path)
	if err != nil {
		return Sum{}, err
	}
	defer f.Close()
	sum := HashWrites(func(w io.Writer) { _, err = io.Copy(w, f) })
	return sum, err
}

// Sprintf returns the short digest of the formatted text.
func Sprintf(format string, args ...any) string {
	return HashWrites(func(w io.Writer) { fmt.Fprintf(w, format, args...) }).FormatShort()
}
