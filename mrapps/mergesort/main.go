// Mergesort sorts the integers on stdin, one per line, on every core. It is an
// example of package pool.
//
//	seq 10 | shuf | go run ./mrapps/mergesort
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "usage: mergesort < FILE\nSorts the integers on stdin, one per line.")
		os.Exit(2)
	}
	if err := sortStream(context.Background(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "mergesort:", err)
		os.Exit(1)
	}
}

func sortStream(ctx context.Context, in io.Reader, out io.Writer) error {
	numbers, err := readNumbers(in)
	if err != nil {
		return err
	}
	if err := mergeSort(ctx, numbers); err != nil {
		return err
	}
	return writeNumbers(out, numbers)
}

// readNumbers parses one integer per line of in. It ignores blank lines and
// surrounding whitespace.
func readNumbers(in io.Reader) (numbers []int64, _ error) {
	lines, line := bufio.NewScanner(in), 1
	for ; lines.Scan(); line++ {
		text := strings.TrimSpace(lines.Text())
		if text == "" {
			continue
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("line %d is %.40q: expected one decimal integer that fits in 64 bits", line, text)
		}
		numbers = append(numbers, n)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading line %d: %w", line, err)
	}
	return numbers, nil
}

func writeNumbers(out io.Writer, numbers []int64) error {
	w := bufio.NewWriterSize(out, 64<<10)
	for _, n := range numbers {
		w.Write(append(strconv.AppendInt(w.AvailableBuffer(), n, 10), '\n')) // Flush reports any error
	}
	return w.Flush()
}
