package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// An input is a flat directory of files, generated on first use and then cached.
type input struct {
	name      string // directory name and random seed; rename an input whose content changes
	generate  func(*inputBuilder) error
	transient bool // deleted after its row has run, because of its size
}

// errUnavailable indicates that a corpus or program is missing on this machine. It skips the row;
// any other error fails the row.
var errUnavailable = errors.New("not available")

// An inputStore caches the inputs generated for one value of -shrink.
type inputStore struct {
	dir         string
	sizeDivisor float64 // divides every size
}

// ensureInput returns the directory of in, and generates it if it does not exist. The
// directory is renamed to its final path only when complete.
func (s inputStore) ensureInput(ctx context.Context, in *input) (string, error) {
	dir := filepath.Join(s.dir, in.name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Printf("generating %s", dir)
	tmp, err := os.MkdirTemp(s.dir, ".making-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(tmp)
	seed := uint64(crc32.ChecksumIEEE([]byte(in.name)))
	if err := in.generate(&inputBuilder{ctx, s, tmp, rand.New(rand.NewPCG(seed, 1))}); err != nil {
		return "", fmt.Errorf("generating input %s: %w", in.name, err)
	}
	return dir, os.Rename(tmp, dir)
}

// An inputBuilder writes the files of one input into dir.
type inputBuilder struct {
	ctx   context.Context
	store inputStore
	dir   string
	rand  *rand.Rand // seeded by the input's name
}

// scaleSize returns the count or size n divided by -shrink, at least 1.
func (m *inputBuilder) scaleSize(n int64) int64 { return max(int64(float64(n)/m.store.sizeDivisor), 1) }

// listInputFiles returns the file paths of in, and generates it if necessary.
func (m *inputBuilder) listInputFiles(in *input) ([]string, error) {
	dir, err := m.store.ensureInput(m.ctx, in)
	if err != nil {
		return nil, err
	}
	return listFiles(dir)
}

// createFile creates the file name and calls write. The bufio.Writer retains its first
// error, so write need not check for errors.
func (m *inputBuilder) createFile(name string, write func(*bufio.Writer) error) error {
	if err := m.ctx.Err(); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(m.dir, name))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	return errors.Join(write(w), w.Flush(), f.Close())
}

// formatPartName returns the name of an input's i-th file.
func formatPartName(i int) string { return fmt.Sprintf("part-%05d", i) }

// A generatorFactory creates a lineGenerator from a random source.
type generatorFactory func(*rand.Rand) lineGenerator

// A lineGenerator appends the next line of an infinite sequence to b, without an LF.
type lineGenerator func(b []byte) []byte

// writeLines writes lines from next to the file name until it has at least size bytes.
func (m *inputBuilder) writeLines(name string, size int64, next lineGenerator) error {
	return m.createFile(name, func(w *bufio.Writer) error {
		var line []byte
		for left := size; left > 0; left -= int64(len(line)) {
			line = append(next(line[:0]), '\n')
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
}

// newGeneratedInput returns an input of size bytes from one generator, divided equally
// among the given number of files.
func newGeneratedInput(name string, size int64, files int, lines generatorFactory) *input {
	return &input{name: name, generate: func(m *inputBuilder) error {
		next := lines(m.rand)
		for i := range files {
			if err := m.writeLines(formatPartName(i), m.scaleSize(size)/int64(files), next); err != nil {
				return err
			}
		}
		return nil
	}}
}

// markTransient marks in for deletion after its row has run.
func markTransient(in *input) *input {
	in.transient = true
	return in
}

// listFiles returns the data files in dir, in name order. Those that begin with
// a dot or an underscore, such as _SUCCESS, are not data.
func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, e := range entries {
		if name := e.Name(); name[0] != '.' && name[0] != '_' {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// copyFiles writes the files to w, one after the other, and returns their size.
func copyFiles(w io.Writer, paths ...string) (size int64, err error) {
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		n, err := io.Copy(w, f)
		if err := errors.Join(err, f.Close()); err != nil {
			return 0, err
		}
		size += n
	}
	return size, nil
}
