package journal

import (
	"bytes"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"mapreduce/mr/internal/disk"
)

// scanContent returns the intact records of content and the offsets of its corruptions.
func scanContent(content []byte) (intact []string, corruptOffsets []int, end int, err error) {
	s := &scanner{content: content}
	end, err = s.replayRecords(format,
		func(record []byte) error { intact = append(intact, string(record)); return nil },
		func(e *CorruptionError) error { corruptOffsets = append(corruptOffsets, int(e.Offset)); return nil })
	return intact, corruptOffsets, end, err
}

func TestEveryCorruptByteIsLocated(t *testing.T) {
	content, ends := encodeJournal(t, records)
	starts := append([]int{len(format.formatCurrentHeader())}, ends...)
	for offset := range content {
		for _, mask := range []byte{0x01, 0x04, 0x80, 0xff} {
			// The second copy ends in a torn record.
			for _, corrupt := range [][]byte{slices.Clone(content), slices.Concat(content, content[starts[0]:ends[0]-1])} {
				corrupt[offset] ^= mask
				expectedRecords, expectedOffset := records, 0
				if offset >= starts[0] {
					index, _ := slices.BinarySearch(ends, offset+1)
					expectedRecords, expectedOffset = slices.Concat(records[:index], records[index+1:]), starts[index]
				}
				intact, corruptOffsets, _, err := scanContent(corrupt)
				if _, ok := errors.AsType[*FormatError](err); ok && offset < starts[0] && headerPattern.Match(corrupt) {
					continue // the header of another format or version
				}
				if err != nil || !slices.Equal(intact, expectedRecords) || !slices.Equal(corruptOffsets, []int{expectedOffset}) {
					t.Fatalf("byte %d xor %#x: records %q, corruption at %v, error %v", offset, mask, intact, corruptOffsets, err)
				}
			}
		}
	}
}

func TestTornTailIsNotCorruption(t *testing.T) {
	content, ends := encodeJournal(t, []string{"first", strings.Repeat("second", 300)})
	var tornFiles [][]byte
	for size := ends[0]; size < len(content); size++ {
		tornFiles = append(tornFiles, content[:size])
	}
	for _, unwritten := range [][2]int{{ends[0], ends[1]}, {ends[0], sectorSize}, {sectorSize, 2 * sectorSize}, {2 * sectorSize, ends[1]}} {
		torn := slices.Clone(content)
		clear(torn[unwritten[0]:unwritten[1]])
		tornFiles = append(tornFiles, torn)
	}
	for i, torn := range tornFiles {
		intact, corruptOffsets, end, err := scanContent(torn)
		if err != nil || len(intact) != 1 || corruptOffsets != nil || end != ends[0] {
			t.Fatalf("file %d: records %q, corruption at %v, end %d, error %v", i, intact, corruptOffsets, end, err)
		}
	}
}

func TestOverwrittenRangeLosesOnlyItsRecords(t *testing.T) {
	allRecords := slices.Repeat([]string{strings.Repeat("record", 20)}, 30)
	content, ends := encodeJournal(t, allRecords)
	for _, fill := range []byte{0, 0xff} {
		corrupt := slices.Clone(content)
		copy(corrupt[ends[4]:ends[14]], bytes.Repeat([]byte{fill}, len(content)))
		intact, corruptOffsets, _, err := scanContent(corrupt)
		if err != nil || len(intact) != 20 || !slices.Equal(corruptOffsets, ends[4:5]) {
			t.Errorf("fill %#x: %d records, corruption at %v, error %v", fill, len(intact), corruptOffsets, err)
		}
	}
}

func TestChecksumIndexMatchesCRC32(t *testing.T) {
	content := make([]byte, 17<<20) // so that lengths have four bytes
	rand.NewChaCha8([32]byte{}).Read(content)
	index := newChecksumIndex(content)
	matchRange := func(sum, startSeed uint32, shift uint8) bool {
		start := int(startSeed % 1000)
		end := start + (len(content)-start)>>(shift%26)
		return index.updateChecksum(sum, start, end) == crc32.Update(sum, castagnoli, content[start:end])
	}
	if !matchRange(1, 0, 0) {
		t.Error("wrong checksum of the whole content")
	}
	requireNoError(t, quick.Check(matchRange, &quick.Config{MaxCount: 200}))
}

func TestOlderVersionIsReadAndUpgraded(t *testing.T) {
	content, _ := encodeJournal(t, records)
	path := filepath.Join(t.TempDir(), "journal")
	requireNoError(t, os.WriteFile(path, content, 0o666))
	recordCount := 0
	countRecord := func([]byte) error { recordCount++; return nil }
	for _, unsupported := range []Format{{Name: "test", Version: 4}, {Name: "test", Version: 5, OldestVersion: 4}, {Name: "test", Version: 2, OldestVersion: 1}} {
		if _, ok := errors.AsType[*FormatError](Read(path, unsupported, countRecord)); !ok {
			t.Errorf("%+v accepts version 3", unsupported)
		}
	}
	newer := Format{Name: "test", Version: 4, OldestVersion: 2}
	requireNoError(t, Read(path, newer, countRecord))
	if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
		t.Error("Read changed the file")
	}
	j, err := Open(disk.Disk{}, path, newer, countRecord)
	requireNoError(t, err)
	requireNoError(t, errors.Join(j.Append([]byte("new")), j.Close()))
	requireNoError(t, Read(path, Format{Name: "test", Version: 4}, countRecord))
	if expected := 3*len(records) + 1; recordCount != expected {
		t.Errorf("replayed %d records, expected %d", recordCount, expected)
	}
}

// FuzzReadStrict checks that, unless it reports corruption, the strict reader agrees with [Read].
func FuzzReadStrict(f *testing.F) {
	content, _ := encodeJournal(f, records)
	f.Add(content)
	f.Add(slices.Concat(content, []byte("garbage"), content))
	f.Fuzz(func(t *testing.T, content []byte) {
		_, corruptOffsets, end, err := scanContent(content)
		if err != nil || corruptOffsets != nil {
			return
		}
		expected, _, err := readRecords(bytes.NewReader(content), int64(len(content)), "", format, func([]byte) error { return nil })
		if err != nil || int64(end) != expected {
			t.Fatalf("the intact prefix ends at %d, expected %d; error %v", end, expected, err)
		}
	})
}

// BenchmarkScanTornRecord has a plausible length at every fourth offset. Its
// throughput must not depend on the size.
func BenchmarkScanTornRecord(b *testing.B) {
	for name, size := range map[string]int{"1MiB": 1 << 20, "16MiB": 16 << 20} {
		content, _ := encodeJournal(b, []string{strings.Repeat("\xff\xff\x01\x00", size/4)})
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				scanContent(content[:len(content)-1])
			}
		})
	}
}
