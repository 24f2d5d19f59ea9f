package codec

import (
	"bytes"
	"compress/zlib"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Format is the name of the way in which a file is stored.
type Format string

// The formats that are read. All others are keys of decoderRecipes.
const (
	Plain        Format = ""
	PlainWithBOM Format = "UTF-8"
	UTF16LE      Format = "UTF-16LE"
	UTF16BE      Format = "UTF-16BE"
	Gzip         Format = "gzip"
	Bzip2        Format = "bzip2"
	Zlib         Format = "zlib"
	Zstd         Format = "zstd"
	XZ           Format = "xz"
	LZ4          Format = "lz4"
	Tar          Format = "tar"
	Zip          Format = "zip"
)

// decoderRecipes has the -decoder command for each format that is rejected.
var decoderRecipes = map[Format]string{
	"Parquet":       `duckdb -c "COPY (FROM read_parquet(\$\$/dev/stdin\$\$)) TO \$\$/dev/stdout\$\$ (FORMAT json, USE_TMP_FILE false)"`,
	"ORC":           `python3 -c "import sys,json,pyorc; sys.stdout.writelines(json.dumps(r,default=str)+chr(10) for r in pyorc.Reader(sys.stdin.buffer,struct_repr=1))"`,
	"Avro":          "fastavro -",
	"SequenceFile":  "hadoop fs -text file:///dev/stdin",
	"Snappy":        `python3 -c "import sys,snappy; snappy.stream_decompress(sys.stdin.buffer,sys.stdout.buffer)"`,
	"Hadoop Snappy": `python3 -c "import sys,snappy.snappy as s; s.hadoop_stream_decompress(sys.stdin.buffer,sys.stdout.buffer)"`,
	"LZMA":          "xz -dc --format=lzma",
	"Brotli":        "brotli -dc",
	"7z":            "7z x -so /dev/stdin",
	"compress (.Z)": "gzip -dc",
	"UTF-32":        "iconv -f UTF-32 -t UTF-8",
}

// headSize is the number of bytes that always determine a format.
const headSize = 512

// A signature identifies a format by the first bytes of a file.
type signature struct {
	pattern   string // '#' matches any digit, and '?' any byte but LF
	format    Format
	extension string                 // if set, the name of the file must have it
	confirm   func(head []byte) bool // set if ordinary text can start with pattern
}

// signatures is read-only, and the first match applies. No pattern matches LF, so the
// first line determines the format unless a match needs confirmation.
var signatures = [...]signature{
	{pattern: BOM, format: PlainWithBOM},
	{pattern: "\x1f\x8b\x08", format: Gzip},
	{pattern: "BZh#1AY&SY", format: Bzip2},
	{pattern: "BZh#\x17\x72\x45\x38\x50\x90", format: Bzip2}, // with no block
	{pattern: "\xff\xfe\x00\x00", format: "UTF-32"},
	{pattern: "\x00\x00\xfe\xff", format: "UTF-32"},
	{pattern: "\xff\xfe", format: UTF16LE},
	{pattern: "\xfe\xff", format: UTF16BE},
	{pattern: "\x28\xb5\x2f\xfd", format: Zstd},
	{pattern: "\xfd7zXZ\x00", format: XZ},
	{pattern: "\x04\x22\x4d\x18", format: LZ4},
	{pattern: "\x02\x21\x4c\x18", format: LZ4},                 // legacy frames
	{pattern: "?\x2a\x4d\x18", format: LZ4, extension: ".lz4"}, // zstd and lz4 have the same skippable frames
	{pattern: "?\x2a\x4d\x18", format: Zstd},
	{pattern: "PK\x03\x04", format: Zip},
	{pattern: "PK\x05\x06", format: Zip}, // with no member
	{pattern: "7z\xbc\xaf\x27\x1c", format: "7z"},
	{pattern: "\x1f\x9d\x90", format: "compress (.Z)"},
	{pattern: "\xff\x06\x00\x00sNaPpY", format: "Snappy"},
	{pattern: strings.Repeat("?", 257) + "ustar\x00", format: Tar},
	{pattern: strings.Repeat("?", 257) + "ustar  \x00", format: Tar}, // GNU's
	{pattern: "\x5d\x00\x00", format: "LZMA"},
	{pattern: "SEQ\x06", format: "SequenceFile"},
	{pattern: "PAR1", format: "Parquet", confirm: hasControlBytes},
	{pattern: "ORC", format: "ORC", confirm: hasControlBytes},
	{pattern: "Obj\x01", format: "Avro", confirm: func(head []byte) bool { return bytes.Contains(head, []byte("avro.")) || isBinary(head) }},
	{pattern: "x\x01", format: Zlib, confirm: isZlib},
	{pattern: "x^", format: Zlib, confirm: isZlib},
	{pattern: "x\x9c", format: Zlib, confirm: isZlib},
	{pattern: "x\xda", format: Zlib, confirm: isZlib},
	{extension: ".deflate", format: Zlib, confirm: isBinary},
	{extension: ".snappy", format: "Hadoop Snappy", confirm: isBinary},
	{extension: ".lzma", format: "LZMA", confirm: isBinary},
	{extension: ".br", format: "Brotli", confirm: isBinary},
}

// DetectFormat returns the format of the file with the given name. head is all of the file
// or at least its first 512 bytes.
func DetectFormat(name string, head []byte) Format {
	format, _ := findFormat(name, head)
	return format
}

// IsPlain reports whether text in format f can be read from any offset.
func (f Format) IsPlain() bool { return f == Plain || f == PlainWithBOM }

// CheckSupported returns an [*UnsupportedError] or a [*MissingProgramError] if f cannot be
// decoded on this host.
func (f Format) CheckSupported() error {
	if recipe, isRejected := decoderRecipes[f]; isRejected {
		return &UnsupportedError{f, recipe}
	}
	return checkProgram(f)
}

// findFormat returns the format of a file that consists of head. isFinal is false if
// further bytes could change the result.
func findFormat(name string, head []byte) (_ Format, isFinal bool) {
	head, isFinal = head[:min(len(head), headSize)], true
	for _, s := range signatures {
		if !matchPrefix(head, s.pattern) || s.extension != "" && s.extension != path.Ext(name) {
			continue
		}
		if len(head) < len(s.pattern) || s.confirm != nil && len(head) < headSize {
			isFinal = false
		}
		if len(head) >= len(s.pattern) && (s.confirm == nil || s.confirm(head)) {
			return s.format, isFinal
		}
	}
	return Plain, isFinal
}

// matchPrefix reports whether head matches pattern up to the length of the shorter one.
func matchPrefix(head []byte, pattern string) bool {
	for i, c := range slices.Backward(head[:min(len(head), len(pattern))]) { // tar's pattern starts with 257 wildcards
		matchesWildcard := pattern[i] == '#' && '0' <= c && c <= '9' || pattern[i] == '?' && c != '\n'
		if c != pattern[i] && !matchesWildcard {
			return false
		}
	}
	return true
}

// hasControlBytes reports whether head has a control character that text does not use. Text
// has white space, escape sequences, and the delimiters of Hive (1 to 3) and ASCII (28 to 31).
func hasControlBytes(head []byte) bool {
	return slices.ContainsFunc(head, func(c byte) bool { return c == 0 || 4 <= c && c <= 8 || 14 <= c && c <= 26 })
}

// isUTF8 reports whether head is valid UTF-8, except for a rune that headSize truncates.
func isUTF8(head []byte) bool {
	for rest := head; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 {
			return len(head) == headSize && !utf8.FullRune(rest)
		}
		rest = rest[size:]
	}
	return true
}

func isBinary(head []byte) bool { return hasControlBytes(head) || !isUTF8(head) }

// isZlib reports whether head, which starts with a zlib header, has a whole stream with a
// correct checksum, or else is not text. Corrupt data thus fails instead of being read as text.
func isZlib(head []byte) bool {
	decoder, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.Copy(io.Discard, decoder)
	}
	isValidPrefix := err == io.ErrUnexpectedEOF && len(head) == headSize
	return err == nil || !isUTF8(head) && (isValidPrefix || hasControlBytes(head))
}
