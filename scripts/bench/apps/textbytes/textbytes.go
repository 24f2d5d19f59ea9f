// Textbytes sums the decoded length of the field text by the field source.
package main

// Document declares the fields that Map reads.
type Document struct{ Source, Text string }

// Map emits the source of document and the length of its text in bytes.
func Map(document *Document, emit func(string, int64)) error {
	emit(document.Source, int64(len(document.Text)))
	return nil
}

// Combine adds two lengths.
func Combine(a, b int64) int64 { return a + b }

func main() {}
