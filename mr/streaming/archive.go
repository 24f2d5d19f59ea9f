package streaming

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// A member is an entry of an archive.
type member struct {
	name       string
	mode       fs.FileMode
	linkTarget string // of a symbolic link or, if mode is regular, of a hard link
	content    io.Reader
}

// An extractor calls visit for each member of archive.
type extractor func(archive *os.File, visit func(member) error) error

// selectExtractor returns nil unless Hadoop takes the file name for an archive.
func selectExtractor(name string) extractor {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		return visitZip
	case strings.HasSuffix(name, ".tar"):
		return func(archive *os.File, visit func(member) error) error { return visitTar(archive, visit) }
	case strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return visitCompressedTar
	}
	return nil
}

// extractArchive creates the directory destination from the archive at archivePath. A
// member cannot be written outside destination.
func extractArchive(ctx context.Context, archivePath, destination string, extract extractor) error {
	archive, err := os.Open(archivePath)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := os.Mkdir(destination, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(destination)
	if err != nil {
		return err
	}
	defer root.Close()
	return extract(archive, func(m member) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return createMember(root, m)
	})
}

func createMember(root *os.Root, m member) error {
	name := path.Clean(strings.TrimLeft(m.name, "/"))
	if m.mode.IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	root.Remove(name) // a later member replaces an earlier one; a failure is reported below
	switch {
	case m.mode&fs.ModeSymlink != 0:
		return root.Symlink(m.linkTarget, name)
	case m.linkTarget != "":
		return root.Link(strings.TrimLeft(m.linkTarget, "/"), name)
	case m.mode.IsRegular():
		return writeShippedFile(root.OpenFile, name, m.content)
	}
	return nil
}

func visitCompressedTar(archive *os.File, visit func(member) error) error {
	text, err := gzip.NewReader(archive)
	if err == nil {
		err = visitTar(text, visit)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, text) // the checksum follows the last member
	}
	return err
}

func visitTar(archive io.Reader, visit func(member) error) error {
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if err == io.EOF {
			return nil
		} else if err == nil && header.Typeflag != tar.TypeXGlobalHeader {
			err = visit(member{header.Name, header.FileInfo().Mode(), header.Linkname, reader})
		}
		if err != nil {
			return err
		}
	}
}

func visitZip(archive *os.File, visit func(member) error) error {
	info, err := archive.Stat()
	if err != nil {
		return err
	}
	reader, err := zip.NewReader(archive, info.Size())
	if err != nil {
		return err
	}
	for _, file := range reader.File {
		content, err := file.Open()
		if err != nil {
			return err
		}
		var linkTarget []byte
		if file.Mode()&fs.ModeSymlink != 0 {
			const maxPathSize = 4096
			linkTarget, err = io.ReadAll(io.LimitReader(content, maxPathSize))
		}
		if err == nil {
			err = visit(member{file.Name, file.Mode(), string(linkTarget), content})
		}
		if err := cmp.Or(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}
