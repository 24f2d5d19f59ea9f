package main

import (
	"bufio"
	"bytes"
	"math/rand/v2"
)

// newSourcesSuite measures a sequential source and whole-file input.
func newSourcesSuite() suite {
	return suite{"sources", "A ratio is that run's wall time divided by that of the row's first run.", []row{
		{name: "slow-map-gzip", input: newGzipInput(newGeneratedInput("service-log", 100e6, 1, generateJSONLog)), variants: []variant{
			newCSVOutputVariant("-workers 2", "slowmap"),
			newCSVOutputVariant("-workers 1", "slowmap").withCheck(compareCSVWithBaseline).withTarget(getWallSeconds, newLowerBound(1.8)),
		}},
		{name: "duplicates", input: newDuplicateFilesInput(), variants: requireSpeedup(
			// Pass the directory, because expanding 20,000 names would measure the shell.
			variant{name: "mrrun duplicates.so", run: newScriptRunner("mrrun -out out duplicates.so in/")}.withPrebuiltApp("duplicates"), 1,
			newPeerVariant("find, xargs sha256sum, sort", "sha256sum",
				"find in/ -type f -print0 | xargs -0 -P$CORES -n 1000 sha256sum | sort | uniq -w 64 -D >out/duplicates",
				compareWithBaseline(digestFileHashes)))},
	}}
}

// newDuplicateFilesInput returns 20,000 binary files of 1 to 20 KB. About 1 file in 10
// is a copy of another.
func newDuplicateFilesInput() *input {
	return &input{name: "duplicate-files", generate: func(m *inputBuilder) error {
		for i := range int(m.scaleSize(20_000)) {
			seed := i
			if m.rand.IntN(10) == 0 {
				seed = m.rand.IntN(i + 1)
			}
			content := rand.New(rand.NewPCG(uint64(seed), 1))
			err := m.createFile(formatPartName(i), func(w *bufio.Writer) error {
				_, err := w.Write(appendRandom(w.AvailableBuffer(), content, specialByteAlphabet, 1000+content.IntN(19_000)))
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

// digestFileHashes is like digestLineSet, for lines of a hash and a path. It ignores
// the separator and the directory of the path.
func digestFileHashes(dir string) (uint64, error) {
	return foldLines(dir, func(sum uint64, line []byte) uint64 {
		hash, path, _ := bytes.Cut(line, []byte(" "))
		return sum + mixBits(hashBytes(hash)+mixBits(hashBytes(path[bytes.LastIndexByte(path, '/')+1:])))
	})
}
