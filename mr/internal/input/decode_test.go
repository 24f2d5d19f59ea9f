package input

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"mapreduce/mr/internal/codec"
)

// Go has no bzip2 writer. These hold "one\ntwo\n" and nothing.
const (
	bzip2TwoLines = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xa7\x14\x2b\x77\x00\x00\x02\xc1\x80\x00\x10\x02\x01\x84\x80\x20\x00\x21\x80\x0c\x02\x38\xf5\x1b\x8b\xb9\x22\x9c\x28\x48\x53\x8a\x15\xbb\x80"
	bzip2Empty    = "\x42\x5a\x68\x39\x17\x72\x45\x38\x50\x90\x00\x00\x00\x00"
)

func forEachStreamBlock(source io.Reader, name string, consume func(block []byte) error) error {
	return new(Reader).ReadStreamBlocks(context.Background(), name, source, func(_ string, block []byte, _ int64) error { return consume(block) })
}

func readStream(r io.Reader) (string, error) {
	var all strings.Builder
	err := forEachStreamBlock(r, "data", func(block []byte) error {
		all.Write(block)
		return nil
	})
	return all.String(), err
}

func TestEveryEncodingIsDecoded(t *testing.T) {
	const text = "naïve 世界 😀\r\nsecond\n\nlast"
	long := strings.Repeat("😀x\n", 60_000) // pairs at every alignment, over several blocks
	likeTar := strings.Repeat("m", 257) + "ustard\n"
	for name, c := range map[string]struct {
		content, expected string
		encoded           bool
	}{
		"plain":            {text, text, false},
		"empty":            {"", "", false},
		"BOM":              {codec.BOM + "a\na\n", "a\na\n", false},
		"BOM alone":        {codec.BOM, "", false},
		"part of a BOM":    {"\xef\xbb", "\xef\xbb", false},
		"any bytes":        {"\x00\t\xfe\n\xff\n\xff\xfe\n", "\x00\t\xfe\n\xff\n\xff\xfe\n", false},
		"text like bzip2":  {"BZh9 is how it starts\n", "BZh9 is how it starts\n", false},
		"text like zip":    {"PK", "PK", false},
		"text like tar":    {likeTar, likeTar, false},
		"gzip":             {compressGzip(text), text, true},
		"long gzip":        {compressGzip(long), long, true},
		"empty gzip":       {compressGzip(""), "", true},
		"two gzips":        {compressGzip("a\nb") + compressGzip("c\n"), "a\nbc\n", true},
		"gzip of gzip":     {compressGzip(compressGzip(text)), text, true},
		"BOM in gzip":      {compressGzip(codec.BOM + text), text, true},
		"bzip2":            {bzip2TwoLines, "one\ntwo\n", true},
		"two bzip2s":       {bzip2TwoLines + bzip2TwoLines, "one\ntwo\none\ntwo\n", true},
		"empty bzip2":      {bzip2Empty, "", true},
		"UTF-16LE":         {encodeUTF16(binary.LittleEndian, text), text, true},
		"UTF-16BE":         {encodeUTF16(binary.BigEndian, text), text, true},
		"long UTF-16":      {encodeUTF16(binary.LittleEndian, long), long, true},
		"empty UTF-16":     {encodeUTF16(binary.LittleEndian, ""), "", true},
		"U+FFFD in UTF-16": {encodeUTF16(binary.BigEndian, "\ufffd"), "\ufffd", true},
		"UTF-16 in gzip":   {compressGzip(encodeUTF16(binary.LittleEndian, text)), text, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := createInput(t, c.content)
			if f.IsEncoded != c.encoded {
				t.Errorf("IsEncoded = %v", f.IsEncoded)
			}
			if actual, err := new(Reader).ReadAll(f); actual != c.expected || err != nil {
				t.Errorf("ReadAll returned %.50q, %v", actual, err)
			}
			if actual, err := readSplits(f, 2); actual != addFinalLF(c.expected) || err != nil {
				t.Errorf("Blocks returned %.50q, %v", actual, err)
			}
			if actual, err := readStream(iotest.OneByteReader(strings.NewReader(c.content))); actual != addFinalLF(c.expected) || err != nil {
				t.Errorf("Stream returned %.50q, %v", actual, err)
			}
		})
	}
}

func TestCorruptDataIsReportedWithFileName(t *testing.T) {
	encoded := compressGzip("one\ntwo\n")
	cases := map[string]error{
		encoded[:len(encoded)-8] + "12345678":             gzip.ErrChecksum,
		encoded + "some more text\n":                      codec.ErrTrailingData,
		compressGzip(compressGzip(compressGzip(encoded))): codec.ErrTooManyLayers,
		"\xff\xfea\x00b":                                  codec.ErrTruncated,
		"\xff\xfea\x00\x3d\xd8":                           codec.ErrTruncated,
		"\xff\xfea\x00\x3d\xd8a\x00":                      codec.ErrUnpairedSurrogate,
	}
	for n := 3; n < len(encoded); n++ {
		cases[encoded[:n]] = codec.ErrTruncated
	}
	for n := 10; n < len(bzip2TwoLines); n++ {
		cases[bzip2TwoLines[:n]] = codec.ErrTruncated
	}
	for content, cause := range cases {
		f := createInput(t, content)
		_, err := readSplits(f, 1)
		expectInputError(t, err, f.Name, cause)
		_, err = new(Reader).ReadAll(f)
		expectInputError(t, err, f.Name, cause)
		_, err = readStream(strings.NewReader(content))
		expectInputError(t, err, "data", cause)
	}
}

func TestStreamDeliversLinesImmediately(t *testing.T) {
	type step struct{ write, expected string }
	for name, steps := range map[string][]step{
		"plain":      {{"\n", "\n"}, {"a\nb", "a\n"}, {"c", ""}, {"\nd\n", "bc\nd\n"}},
		"like bzip2": {{"BZ", ""}, {"h\n", "BZh\n"}},
		"BOM":        {{"\xef", ""}, {"\xbb\xbf\n", "\n"}},
		"UTF-16":     {{"\xff\xfe\n\x00", "\n"}, {"a\x00\n", ""}, {"\x00", "a\n"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			defer w.Close()
			var actual string
			go forEachStreamBlock(r, name, func(block []byte) error {
				actual += string(block)
				return nil
			})
			for _, s := range steps {
				actual = ""
				io.WriteString(w, s.write)
				synctest.Wait()
				if actual != s.expected {
					t.Errorf("%s: after %q got %q, expected %q", name, s.write, actual, s.expected)
				}
			}
		})
	}
}
