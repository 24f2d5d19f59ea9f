package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// corpusFileCount is the number of files in an input of real text.
const corpusFileCount = 8

// newKernelInput returns the .c and .rst files of Linux 6.1, 643 MB.
func newKernelInput() *input {
	return &input{name: "kernel", generate: func(m *inputBuilder) error {
		archive, err := m.fetchDebianFile("linux-source-6.1", "/usr/src/linux-source-6.1.tar.xz")
		if err != nil {
			return err
		}
		xz := exec.CommandContext(m.ctx, "xz", "-dc", archive)
		xz.Stderr = os.Stderr
		stdout, err := xz.StdoutPipe()
		if err != nil {
			return err
		}
		if err := xz.Start(); err != nil {
			return err
		}
		// With -shrink the archive is not read to its end, so the exit status of xz is
		// ignored. The tar reader reports a corrupt archive.
		defer xz.Wait()
		defer stdout.Close()

		sources := tar.NewReader(bufio.NewReader(stdout))
		for i := range corpusFileCount {
			err := m.createFile(formatPartName(i), func(w *bufio.Writer) error {
				return copySources(w, sources, m.scaleSize(644e6)/corpusFileCount)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

// copySources writes an archive's next .c and .rst files to w, until it has
// written size bytes or there are no more.
func copySources(w io.Writer, archive *tar.Reader, size int64) error {
	for size > 0 {
		h, err := archive.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		if ext := filepath.Ext(h.Name); ext == ".c" || ext == ".rst" {
			if _, err := io.Copy(w, archive); err != nil {
				return err
			}
			size -= h.Size
		}
	}
	return nil
}

// newProseInput returns 8 copies of the GNU Collaborative International Dictionary of
// English, 320 MB. Invalid UTF-8 is removed, because DuckDB rejects it.
func newProseInput() *input {
	return &input{name: "prose", generate: func(m *inputBuilder) error {
		path, err := m.fetchDebianFile("dict-gcide", "/usr/share/dictd/gcide.dict.dz")
		if err != nil {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		text, err := gzip.NewReader(f)
		if err != nil {
			return err
		}
		err = m.createFile(formatPartName(0), func(w *bufio.Writer) error {
			return forEachLine(io.LimitReader(text, m.scaleSize(40e6)), func(line []byte) {
				w.Write(bytes.ToValidUTF8(line, nil))
				w.WriteByte('\n')
			})
		})
		for i := 1; i < corpusFileCount && err == nil; i++ {
			err = m.copyFile(formatPartName(i), filepath.Join(m.dir, formatPartName(0)))
		}
		return err
	}}
}

// newBooksInput returns 8 Project Gutenberg books, 3.3 MB.
func newBooksInput() *input {
	return &input{name: "books", generate: func(m *inputBuilder) error {
		paths, err := listFiles("../shared/books")
		if err != nil {
			return fmt.Errorf("%w: %v", errUnavailable, err)
		}
		return m.copyAll(paths)
	}}
}

// newKernelQuarterInput returns the first 2 files of the kernel input, 161 MB.
func newKernelQuarterInput() *input {
	return newDerivedInput("kernel-quarter", newKernelInput(), func(m *inputBuilder, paths []string) error {
		return m.copyAll(paths[:corpusFileCount/4])
	})
}

// newDictionaryInput returns the first file of the prose input, 40 MB without repetition.
func newDictionaryInput() *input {
	return newDerivedInput("dictionary", newProseInput(), func(m *inputBuilder, paths []string) error { return m.copyAll(paths[:1]) })
}

// newGzipInput returns a copy of in with each file compressed.
func newGzipInput(in *input) *input {
	return newDerivedInput(in.name+"-gzip", in, func(m *inputBuilder, paths []string) error {
		for i, path := range paths {
			err := m.createFile(formatPartName(i)+".gz", func(w *bufio.Writer) error {
				z := gzip.NewWriter(w)
				if _, err := copyFiles(z, path); err != nil {
					return err
				}
				return z.Close()
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// newSmallFilesInput returns a copy of in, split at line boundaries into 20,000 files.
func newSmallFilesInput(in *input) *input {
	return newDerivedInput(in.name+"-small-files", in, func(m *inputBuilder, paths []string) error {
		chunkSpec := fmt.Sprint("l/", m.scaleSize(20_000/int64(len(paths))))
		for _, path := range paths {
			if err := m.runCommand(m.dir, "split", "-d", "-a", "5", "-n", chunkSpec, path, filepath.Base(path)+"-"); err != nil {
				return err
			}
		}
		return nil
	})
}

// newDerivedInput returns an input that fill generates from the files of the input
// from.
func newDerivedInput(name string, from *input, fill func(m *inputBuilder, paths []string) error) *input {
	return &input{name: name, generate: func(m *inputBuilder) error {
		paths, err := m.listInputFiles(from)
		if err != nil {
			return err
		}
		return fill(m, paths)
	}}
}

func (m *inputBuilder) copyFile(name, from string) error {
	return m.createFile(name, func(w *bufio.Writer) error {
		_, err := copyFiles(w, from)
		return err
	})
}

func (m *inputBuilder) copyAll(paths []string) error {
	for _, path := range paths {
		if err := m.copyFile(filepath.Base(path), path); err != nil {
			return err
		}
	}
	return nil
}

// fetchDebianFile returns the path of a file of a Debian package. If the package is
// not installed, it is downloaded and extracted into the store.
func (m *inputBuilder) fetchDebianFile(pkg, path string) (string, error) {
	dir := filepath.Join(m.store.dir, "debian", pkg)
	extractedPath := filepath.Join(dir, "root", path)
	for _, p := range []string{path, extractedPath} {
		if _, err := os.Stat(p); err == nil {
			return p, nil
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	const script = `apt-get download "$0" && dpkg-deb -x ./*.deb new && rm ./*.deb && mv new root`
	if err := m.runCommand(dir, "sh", "-c", script, pkg); err != nil {
		return "", fmt.Errorf("%w: install Debian's %s, or put its file at %s: %v", errUnavailable, pkg, extractedPath, err)
	}
	return extractedPath, nil
}

func (m *inputBuilder) runCommand(dir string, args ...string) error {
	cmd := exec.CommandContext(m.ctx, args[0], args[1:]...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}

// forEachLine calls visit with each line of r. It strips the LF but keeps a CR.
func forEachLine(r io.Reader, visit func(line []byte)) error {
	lines := bufio.NewReaderSize(r, 64<<10) // a longer line is an error
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 {
			visit(bytes.TrimSuffix(line, []byte("\n")))
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
