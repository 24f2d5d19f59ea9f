package loader

import (
	"bytes"
	"debug/elf"
	"io"

	"mapreduce/mr/internal/digest"
)

// digestPlugin returns a digest of the plugin at path.
//
// The go command ends a build ID with a hash of the whole linked file, so hashing the ID
// saves every worker from hashing megabytes at start.
func digestPlugin(path string) (string, error) {
	if note := readBuildIDNote(path); note != nil {
		return digest.HashWrites(func(w io.Writer) { w.Write(note) }).FormatShort(), nil
	}
	sum, err := digest.HashFile(path)
	return sum.FormatShort(), err
}

// readBuildIDNote returns the ELF note with the go command's build ID. It returns
// nil if the file is not ELF, or if -ldflags=-buildid has replaced the ID.
func readBuildIDNote(path string) []byte {
	f, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	section := f.Section(".note.go.buildid")
	if section == nil {
		return nil
	}
	note, err := section.Data()
	if err != nil || bytes.Count(note, []byte("/")) != 3 { // four hashes
		return nil
	}
	return note
}
