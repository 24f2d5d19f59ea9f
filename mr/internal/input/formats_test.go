package input

import (
	"archive/tar"
	"archive/zip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/storage"
)

// compressWith returns the output of a command for text, or skips the test if it is not installed.
func compressWith(t *testing.T, commandLine, text string) string {
	words := strings.Fields(commandLine)
	if _, err := exec.LookPath(words[0]); err != nil {
		t.Skip(err)
	}
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(text)
	output, err := cmd.Output()
	requireNoError(t, err)
	return string(output)
}

func compressZlib(text string, level int) string {
	var b strings.Builder
	w, _ := zlib.NewWriterLevel(&b, level)
	w.Write([]byte(text))
	w.Close()
	return b.String()
}

// createTar and createZip take the name and the content of each member in turn.
func createTar(t *testing.T, members ...string) string {
	var archive strings.Builder
	w := tar.NewWriter(&archive)
	requireNoError(t, w.WriteHeader(&tar.Header{Name: "ORC/", Typeflag: tar.TypeDir}))
	for i := 0; i < len(members); i += 2 {
		requireNoError(t, w.WriteHeader(&tar.Header{Name: members[i], Size: int64(len(members[i+1]))}))
		io.WriteString(w, members[i+1])
	}
	requireNoError(t, w.Close())
	return archive.String()
}

func createZip(t *testing.T, members ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for i := 0; i < len(members); i += 2 {
		member, err := w.CreateHeader(&zip.FileHeader{Name: members[i]})
		requireNoError(t, err)
		io.WriteString(member, members[i+1])
	}
	requireNoError(t, w.Close())
	return archive.String()
}

// describeMembers returns NAME=TEXT; for each member of content, which it stores under name.
// Reading it as a file and as a stream must give the same result.
func describeMembers(t *testing.T, r *Reader, name, content string, options ListOptions) (string, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeFile(t, name, content)
	files, err := ListFiles(t.Context(), []string{name}, options)
	requireNoError(t, err)
	var fromFile, fromStream strings.Builder
	newConsumer := func(description io.Writer) MemberFunc {
		return func(name string, text io.Reader) error {
			all, err := io.ReadAll(text)
			fmt.Fprintf(description, "%s=%s;", name, all)
			return err
		}
	}
	if err = CheckDecodable(files, r.Decoder != ""); err == nil {
		err = r.ForEachMember(t.Context(), files[0], newConsumer(&fromFile))
	}
	if checksum := r.GetLastChecksum(); err == nil {
		checksum.Version = storage.FileVersion{} // forces the comparison
		requireNoError(t, VerifyRanges(t.Context(), disk.Disk{}, files[0], []storage.RangeChecksum{checksum}))
	}
	r.Selection = files[0].Selection
	streamErr := r.ForEachStreamMember(t.Context(), name, struct{ io.Reader }{strings.NewReader(content)}, "scratch", newConsumer(&fromStream))
	if (err == nil) != (streamErr == nil) || err == nil && fromFile.String() != fromStream.String() {
		t.Errorf("the file gives %.50q, %v; the stream %.50q, %v", &fromFile, err, &fromStream, streamErr)
	}
	return fromFile.String(), err
}

func expectMembers(t *testing.T, name, content, expected string) {
	t.Helper()
	if actual, err := describeMembers(t, new(Reader), name, content, ListOptions{}); actual != expected || err != nil {
		t.Errorf("%.20q gives %.90q, %v; expected %.90q", content, actual, err, expected)
	}
}

func expectDecodeError(t *testing.T, content, failedName string, cause error) {
	t.Helper()
	_, err := describeMembers(t, new(Reader), "f", content, ListOptions{})
	expectInputError(t, err, failedName, cause)
}

func TestProgramsDecodeTheirFormats(t *testing.T) {
	text := generateText(rand.New(rand.NewPCG(1, 1)), 300_000, "one ", "two\n", "three")
	for _, commandLine := range []string{"zstd", "zstd --long=31", "pzstd -c", "xz -0", "lz4"} {
		t.Run(commandLine, func(t *testing.T) {
			encoded := compressWith(t, commandLine, text)
			expectMembers(t, "f", encoded+encoded, "f="+text+text+";")
			expectMembers(t, "f", compressGzip(encoded), "f="+text+";")
			for _, size := range []int{20, len(encoded) / 2, len(encoded) - 1} {
				_, err := describeMembers(t, new(Reader), "f", encoded[:size], ListOptions{})
				requireCause[*codec.DecodeError](t, err, "f")
			}
			expectDecodeError(t, encoded[:len(encoded)/2], "f", codec.ErrTruncated)
			_, err := describeMembers(t, new(Reader), "f", encoded+"some trailing text\n", ListOptions{})
			if requireCause[*codec.DecodeError](t, err, "f"); commandLine != "xz -0" {
				expectInputError(t, err, "f", codec.ErrTrailingData)
			}
			t.Setenv("PATH", "")
			f := createInput(t, encoded)
			requireCause[*codec.MissingProgramError](t, CheckDecodable([]File{f}, false), f.Name)
		})
	}
}

func TestPaddingIsReadAndGarbageIsNamed(t *testing.T) {
	for _, encoded := range []string{compressGzip("one\ntwo\n"), bzip2TwoLines, compressZlib("one\ntwo\n", 6)} {
		for _, size := range []int{0, 1, 2, 3, 100_000} {
			padded := encoded + encoded + strings.Repeat("\x00", size)
			expectMembers(t, "f", padded, "f=one\ntwo\none\ntwo\n;")
			expectDecodeError(t, padded+"\n", "f", codec.ErrTrailingData)
		}
	}
}

func TestZlibIsDistinguishedFromText(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 25 {
		text := generateText(random, random.IntN(2000), "a", "bc ", "é", "\n", "12")
		encoded := compressZlib(text, random.IntN(10))
		expectMembers(t, "f", encoded, "f="+text+";")
		expectDecodeError(t, encoded[:max(len(encoded)-1, 3)], "f", codec.ErrTruncated)
		for _, prefix := range []string{"x^2 + y", "x^\xe9", "x\x01y", "x\u0698", "ORCHARD", "PAR1 "} {
			expectMembers(t, "f", prefix+text, "f="+prefix+text+";")
		}
	}
}

func TestBinaryFormatsAreRejected(t *testing.T) {
	for name, content := range map[string]string{
		"parquet": "PAR1\x15\x04\x15", "orc": "ORC\n\x06\x00", "avro": "Obj\x01\x04\x14avro.codec", "sequence": "SEQ\x06\x19org",
		"framed": "\xff\x06\x00\x00sNaPpY", "a.snappy": "\x00\x00\x00\x02", "lzma": "\x5d\x00\x00\x80", "a.br": "\x8f\x00\x80a\n\x03",
		"utf32": "\xff\xfe\x00\x00a\x00\x00\x00", "nested": compressGzip("PAR1\x15\x04"),
	} {
		_, err := describeMembers(t, new(Reader), name, content, ListOptions{})
		requireCause[*codec.UnsupportedError](t, err, name)
	}
	expectMembers(t, "example.com.br", "text\n", "example.com.br=text\n;")
}

func TestArchiveMembersAreFiles(t *testing.T) {
	members := []string{"./a.csv", codec.BOM + "1", "d/b.gz", compressGzip("2\r3"), "__MACOSX/a.csv", "4", "d/._b", "5", "empty", "", "n.zip", createZip(t, "c.csv", "6")}
	for _, archive := range []string{createTar(t, members...), compressGzip(createTar(t, members...)), createZip(t, members...)} {
		const all = "f/a.csv=1;f/d/b.gz=2\n3;f/empty=;f/n.zip/c.csv=6;"
		for _, c := range []struct {
			options  ListOptions
			expected string
		}{
			{ListOptions{}, all},
			{ListOptions{Include: []string{"f", "n.zip"}}, all},
			{ListOptions{Include: []string{"*.{csv,zip}"}, Hidden: true}, "f/a.csv=1;f/__MACOSX/a.csv=4;f/n.zip/c.csv=6;"},
		} {
			if actual, err := describeMembers(t, new(Reader), "f", archive, c.options); actual != c.expected || err != nil {
				t.Errorf("%+v: got %q, %v; expected %q", c.options, actual, err, c.expected)
			}
		}
	}
}

func TestZip64(t *testing.T) {
	members := make([]string, 0, 2<<16)
	for i := range 1 << 16 { // more than the 16-bit count of the original format
		members = append(members, fmt.Sprint(i), "a")
	}
	actual, err := describeMembers(t, new(Reader), "f", createZip(t, members...), ListOptions{})
	if memberCount := strings.Count(actual, "=a;"); memberCount != 1<<16 || err != nil {
		t.Errorf("read %d members, %v", memberCount, err)
	}
}

func TestCorruptArchivesFail(t *testing.T) {
	tarArchive, zipArchive := createTar(t, "a", "text"), createZip(t, "a", "text")
	expectDecodeError(t, tarArchive[:2*512+2], "f/a", codec.ErrTruncated)
	expectDecodeError(t, tarArchive[:3*512], "f", codec.ErrTruncated)
	expectDecodeError(t, tarArchive+tarArchive, "f", codec.ErrTrailingData)
	compressed := compressGzip(tarArchive)
	expectDecodeError(t, compressed[:len(compressed)-1], "f", codec.ErrTruncated)
	expectDecodeError(t, zipArchive[:len(zipArchive)-5], "f", codec.ErrTruncated)
	expectDecodeError(t, strings.Replace(zipArchive, "text", "next", 1), "f/a", zip.ErrChecksum)
}

func TestDecoderReplacesDetection(t *testing.T) {
	if actual, err := describeMembers(t, &Reader{Decoder: "tr -d '\\000'"}, "f", "PAR1\x00\n", ListOptions{}); actual != "f=PAR1\n;" || err != nil {
		t.Errorf("got %q, %v", actual, err)
	}
	for _, decoder := range []string{"cat; exit 3", "(cat; exit 3) | cat"} {
		_, err := describeMembers(t, &Reader{Decoder: decoder}, "f", "a\n", ListOptions{})
		requireCause[*Error](t, err, "f")
	}
	ctx, cancel := context.WithCancel(t.Context())
	blocked, _ := io.Pipe()
	defer blocked.Close()
	err := (&Reader{Decoder: "cat"}).ForEachStreamMember(ctx, "-", io.MultiReader(strings.NewReader("a\n"), blocked), "", func(_ string, text io.Reader) error {
		cancel()
		_, err := io.ReadAll(text)
		return err
	})
	if err != context.Canceled {
		t.Errorf("got %v, expected context.Canceled", err)
	}
}

func TestChunkIsNotDecodedAgain(t *testing.T) {
	const content = codec.BOM + "a\rb"
	f := createInput(t, content)
	var actual string
	requireNoError(t, (&Reader{Decoder: "false"}).ReadBlocks(FileRange{File: f, End: f.Size, Chunk: &Chunk{StartsMidFile: true}}, func(block []byte, _ int64) error {
		actual += string(block)
		return nil
	}))
	if actual != content+"\n" {
		t.Errorf("got %q", actual)
	}
}

func TestResultIsDecodedByItsListedFormat(t *testing.T) {
	inner := compressGzip("a\n")
	for _, c := range []struct {
		content, expected string
		format            codec.Format
		isCSV             bool
	}{
		{compressGzip(inner), inner, codec.Gzip, false},
		{compressGzip(codec.BOM + "a"), codec.BOM + "a", codec.Gzip, false},
		{compressGzip(codec.BOM + "a"), "a", codec.Gzip, true},
		{codec.BOM + "a", "a", codec.Plain, true},
	} {
		f := createInput(t, c.content)
		f.IsResult, f.Format, f.IsCSVResult, f.CRC32C = true, c.format, c.isCSV, crc32.Checksum([]byte(c.content), crc32.MakeTable(crc32.Castagnoli))
		requireNoError(t, f.inspectContent(t.Context(), storage.Local{}))
		if actual, err := new(Reader).ReadAll(f); actual != c.expected || err != nil {
			t.Errorf("got %q, %v; expected %q", actual, err, c.expected)
		}
		f.CRC32C++
		_, err := new(Reader).ReadAll(f)
		expectInputError(t, err, f.Name, errManifestMismatch)
	}
}

func TestWholeFileChangeIsDetected(t *testing.T) {
	f := createInput(t, strings.Repeat("a\n", 10_000))
	err := new(Reader).ReadFile(t.Context(), f, func(content *io.SectionReader) error {
		_, err := content.ReadAt(make([]byte, 1), 5)
		appendToFile(t, f, "b\n")
		return err
	})
	if !errors.As(err, new(*storage.AccessError)) {
		t.Errorf("got %v, expected a retryable error", err)
	}
}

func TestPatternsAndSelection(t *testing.T) {
	enterTestDirectory(t, "t/a.csv", "t/b.gz", "t/d/c.csv", "t/d/e.csv/f.csv", "t/_day=2/part-0", "t/_tmp/x.csv", "t/a.txt._COPYING_", "t/_SUCCESS", "t/d/loop->..")
	for _, c := range []struct {
		arg, expected string
		options       ListOptions
		skippedCount  int
	}{
		{arg: "t", expected: "t/_day=2/part-0 t/a.csv t/b.gz t/d/c.csv t/d/e.csv/f.csv", skippedCount: 2},
		{arg: "t/**/*.csv", expected: "t/a.csv t/d/c.csv t/d/e.csv/f.csv"},
		{arg: "**/**/f.csv", expected: "t/d/e.csv/f.csv"},
		{arg: "t/*.{gz,zst,{c,t}sv}", expected: "t/b.gz t/a.csv"},
		{arg: "t/**/x.csv", expected: "t/_tmp/x.csv", options: ListOptions{Hidden: true}},
		{arg: "t", expected: "t/_tmp/x.csv t/b.gz", options: ListOptions{Hidden: true, Include: []string{"x*", "*.gz"}}, skippedCount: 5},
	} {
		var skippedCount int
		c.options.SkippedCount = &skippedCount
		files, err := ListFiles(t.Context(), []string{c.arg}, c.options)
		var names []string
		for _, f := range files {
			names = append(names, f.Name)
		}
		if actual := strings.Join(names, " "); actual != c.expected || skippedCount != c.skippedCount || err != nil {
			t.Errorf("%s: got %s, %d skipped, %v; expected %s, %d", c.arg, actual, skippedCount, err, c.expected, c.skippedCount)
		}
	}
}

func FuzzExpandBraces(f *testing.F) {
	f.Add(`a{b,{c,d}}\{e,f}{g}`)
	f.Fuzz(func(t *testing.T, pattern string) {
		expanded, _ := expandBraces(pattern[:min(len(pattern), 60)])
		for _, alternative := range expanded {
			if findBraceList(alternative) != nil || len(alternative) > len(pattern) {
				t.Errorf("%q expands to %q", pattern, alternative)
			}
		}
	})
}
