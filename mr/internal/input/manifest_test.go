package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/status"
)

// writeResults writes the result files and the _SUCCESS of a job into directory.
func writeResults(t *testing.T, directory string, contents ...string) {
	summary := status.Summary{Version: status.SummaryVersion, Job: "job"}
	for i, content := range contents {
		name := fmt.Sprint("mr-out-", i)
		writeFile(t, directory+"/"+name, content)
		crc := crc32.Checksum([]byte(content), crc32.MakeTable(crc32.Castagnoli))
		summary.Files = append(summary.Files, manifest.File{Name: name, Bytes: int64(len(content)), CRC32C: crc})
	}
	encoded, err := json.Marshal(summary)
	requireNoError(t, err)
	writeFile(t, directory+"/_SUCCESS", string(encoded))
}

func listFirstFile(t *testing.T, args ...string) File {
	t.Helper()
	files, err := ListFiles(t.Context(), args, ListOptions{})
	requireNoError(t, err)
	return files[0]
}

func TestResultsAreReadAsPlainBytes(t *testing.T) {
	enterTestDirectory(t, "links/.keep", "links/renamed->../job/mr-out-0", "alias->job")
	for _, content := range []string{"\xff\xfeb\n", codec.BOM + "a\n", compressGzip("a\n"), "PK\x03\x04\n", "a\rb", ""} {
		writeResults(t, "job", content)
		for _, arg := range []string{"job", "job/*", "job/mr-out-0", "alias", "links", "links/renamed", "alias/../job"} {
			f := listFirstFile(t, arg)
			if actual, err := new(Reader).ReadAll(f); actual != content || err != nil {
				t.Errorf("%s: ReadAll returned %q, %v; expected %q", arg, actual, err, content)
			}
			if actual, err := readSplits(f, 2); actual != addFinalLF(content) || err != nil {
				t.Errorf("%s: Blocks returned %q, %v; expected %q", arg, actual, err, content)
			}
		}
	}
}

func TestForeignSuccessHasNoEffect(t *testing.T) {
	enterTestDirectory(t)
	writeFile(t, "job/mr-out-0", compressGzip("a\n"))
	for _, content := range []string{"", "done", "{}", `{"version":2,"job":"x","files":[{"name":"part-0"}]}`} {
		writeFile(t, "job/_SUCCESS", content)
		if f := listFirstFile(t, "job"); f.IsResult || !f.IsEncoded {
			t.Errorf("with _SUCCESS %q the file is %+v", content, f)
		}
	}
}

func TestResultsThatContradictSuccessAreRejected(t *testing.T) {
	for name, c := range map[string]struct {
		change   func() error
		rejected []string
	}{
		"truncated":   {func() error { return os.Truncate("job/mr-out-1", 1) }, []string{"job", "job/*", "job/mr-out-1"}},
		"missing":     {func() error { return os.Remove("job/mr-out-1") }, []string{"job", ".", "job/*", "job/_SUCCESS job/mr-out-0"}},
		"unlisted":    {func() error { return os.WriteFile("job/mr-out-2", nil, 0o666) }, []string{"job", "job/*", "job/mr-out-2"}},
		"all missing": {func() error { os.Remove("job/mr-out-1"); return os.Rename("job/mr-out-0", "job/renamed") }, []string{"job"}},
	} {
		t.Run(name, func(t *testing.T) {
			enterTestDirectory(t, "other")
			writeResults(t, "job", "a\n", "b\n")
			requireNoError(t, c.change())
			for _, args := range c.rejected {
				_, err := ListFiles(t.Context(), strings.Fields(args), ListOptions{})
				if inputErr, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, errManifestMismatch) || !strings.Contains(inputErr.Error(), "job/mr-out-") {
					t.Errorf("%s: got %v, expected errManifestMismatch with the path of the result file", args, err)
				}
			}
			_, err := ListFiles(t.Context(), []string{"."}, ListOptions{OutputDirectory: "job"}) // its own results are not a job's input
			requireNoError(t, err)
			requireNoError(t, os.Remove("job/_SUCCESS"))
			listFirstFile(t, "job")
		})
	}
}

func TestListedCRCIsVerifiedAtEverySplitSize(t *testing.T) {
	enterTestDirectory(t)
	random := rand.New(rand.NewPCG(5, 5))
	for range 10 {
		content := "a\n" + generateText(random, 12, "\n", "b", "cdefg") + "\nz"
		for _, isCorrupt := range []bool{false, true} {
			writeResults(t, "job", content)
			if isCorrupt {
				overwriteBytes(t, "job/mr-out-0", 2+random.Int64N(int64(len(content)-4)), "#")
			}
			f := listFirstFile(t, "job")
			_, err := new(Reader).ReadAll(f)
			errs := []error{err}
			for splitSize := int64(1); splitSize < f.Size; splitSize++ {
				ranges := collectChecksums(t, f, splitSize)
				requireNoError(t, VerifyRanges(t.Context(), disk.Disk{}, f, ranges[1:]))
				ranges = append(ranges, ranges[0])
				random.Shuffle(len(ranges), func(i, j int) { ranges[i], ranges[j] = ranges[j], ranges[i] })
				errs = append(errs, VerifyRanges(t.Context(), disk.Disk{}, f, ranges))
			}
			for _, err := range errs {
				if isCorrupt {
					expectInputError(t, err, f.Name, errManifestMismatch)
				} else {
					requireNoError(t, err)
				}
			}
		}
	}
}

func FuzzParseManifest(f *testing.F) {
	f.Add([]byte(`{"version":1,"job":"x","files":[{"name":"mr-out-0","bytes":2,"crc32c":7}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		if m, _ := parseManifest("", content); m != nil {
			for name := range m.byName {
				if !manifest.IsResultName(name) {
					t.Errorf("the manifest lists %q", name)
				}
			}
		}
	})
}
