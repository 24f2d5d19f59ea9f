// Gunzip decompresses stdin with compress/gzip and discards the output.
package main

import (
	"bufio"
	"compress/gzip"
	"io"
	"log"
	"os"
)

func main() {
	reader, err := gzip.NewReader(bufio.NewReaderSize(os.Stdin, 256<<10))
	if err == nil {
		_, err = io.Copy(io.Discard, reader)
	}
	if err != nil {
		log.Fatal(err)
	}
}
