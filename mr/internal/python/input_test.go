package python_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"mapreduce/mr"
)

func compressText(text string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	writer.Write([]byte(text))
	writer.Close()
	return compressed.String()
}

// buildArchive returns a zip file of members, whose names and contents alternate.
func buildArchive(members ...string) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for ; len(members) > 0; members = members[2:] {
		member, _ := writer.Create(members[0])
		member.Write([]byte(members[1]))
	}
	writer.Close()
	return archive.String()
}

func TestLinesOfAnyInput(t *testing.T) {
	f := newFixture(t, "import os\ndef mapper(line, filename):\n    yield os.path.basename(filename)[-1] + ':' + line\n",
		"in/a", "\ufeffone\r\n\n\xff\xed\xa0\x80 \v\u2028\rx\nlast", "in/b", compressText("two\n"), "in/c.zip", buildArchive("d", "three\n", "e", "four"), "in/f", "")
	const expected = "a:one\na:\na:\xff\xed\xa0\x80 \v\u2028\rx\na:last\nb:two\nd:three\ne:four\n"
	f.expectOutput(mr.Job{}, expected)
	f.expectOutput(mr.Job{Split: 3}, expected)
	f.expectOutput(mr.Job{Limit: 2}, "a:one\na:\n")
}

func TestRecordIDsEqualThoseOfTheOracle(t *testing.T) {
	for format, text := range map[string]string{"lines": "a\r\nbb\n\nc", "csv": "k\n1\n\"2\n\"\n3\n", "jsonl": "{}\n\n{\"a\":1}\n{}", "raw": "abc"} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, "FORMAT = '"+format+"'\ndef mapper(record, record_id):\n    yield record_id, record.read() if FORMAT == 'raw' else record\n",
				"in/a", text, "in/b", compressText(text))
			f.compareWithOracle(mr.Job{Split: 4})
		})
	}
}

// recordMappers use a record whole, by some keys, and by some keys before they yield it.
var recordMappers = map[string]string{
	"whole":     "yield ascii(record)",
	"projected": "yield ascii((record['b'], record.get('absent')))",
	"restored":  "record['new'] = record['b']; record['a'] = None; yield record; record['b'] = 1; yield 'key', record",
}

func TestJSONEqualsPythons(t *testing.T) {
	var text strings.Builder
	for _, value := range []string{
		`0`, `-0`, `-0.0`, `0.1`, `1e400`, `-1E-400`, `123456789.012345`, `0.30000000000000004`, `999999999999999999`, `-9223372036854775809`,
		`NaN`, `-Infinity`, `Infinity`, `true`, `false`, `null`, `[ ]`, `{ }`, ` [1, {"b" : [2]} ] `, `{"a":1,"a":2}`,
		`""`, `"\"\\\/\b\f\n\r\t\u0000\u00e9"`, `"\ud83d\ude00\ud83d \ude00\ud83d\u0041"`, "\"é\xff\xc3\"", `"` + strings.Repeat("long", 100) + `"`,
	} {
		fmt.Fprintf(&text, `{"a":%[1]s,"b":%[1]s,"c":%[1]s}`+"\r\n\n"+`{"c":0,"\u0062":%[1]s,"c":%[1]s}`+"\n", value)
	}
	text.WriteString(`{"b":0`)
	for index := range 100 {
		fmt.Fprintf(&text, `,"key%d":%d`, index%70, index)
	}
	text.WriteString("}")
	for name, statements := range recordMappers {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "FORMAT = 'jsonl'\ndef mapper(record):\n    "+statements, "in/a", text.String(), "in/b", "[\n{\"b\":\n1},\n{\"b\":2}]")
			if isProjected := f.getApp().Python.AccessedKeys != nil; isProjected != (name != "whole") {
				t.Errorf("AccessedKeys is %q", f.getApp().Python.AccessedKeys)
			}
			f.compareWithOracle(mr.Job{MapOnly: true})
			f.compareWithOracle(mr.Job{MapOnly: true, Split: 500})
			f.writeFile("in/c", `{"b":1}`+"\n"+`{"b":1,"c":[01]}`)
			f.expectFailure(mr.Job{MapOnly: true}, "in/c:2: ", "invalid JSON")
		})
	}
}

func TestCSVEqualsTheOracles(t *testing.T) {
	const text = "a,b,c,,\r\n1, 2 ,3,,\r\n\"x,\r\n\"\"y\"\"\", \"\" ,\"\"\"\",,\r\n,,,,\r\n5\",é\xff,\r\n"
	for name, statements := range recordMappers {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "FORMAT = 'csv'\ndef mapper(record):\n    "+statements,
				"in/a", text, "in/b", "sep=;\nb;a\n1,5;2", "in/c", compressText("c\tb\n\t x\n"), "in/d", "")
			f.compareWithOracle(mr.Job{MapOnly: true})
			f.compareWithOracle(mr.Job{MapOnly: true, Split: 7})
		})
	}
}

func TestCSVHeaders(t *testing.T) {
	const mapper = "FORMAT = 'csv'\ndef mapper(record):\n    yield record\n"
	const titled = "Sales of 2024\n\nOrder ID,Note,AMOUNT\n1,x,2\n"
	t.Run("declared", func(t *testing.T) {
		f := newFixture(t, mapper+"CSV_COLUMNS = ['amount', 'order_id']", "in/a", titled)
		f.expectOutput(mr.Job{}, `{"order_id":"1","amount":"2"}`+"\n")
	})
	for name, c := range map[string]struct{ text, expected string }{
		"title":                  {titled, "declare CSV_COLUMNS"},
		"padded title":           {"Sales,,\na,b,c\n", "declare CSV_COLUMNS"},
		"title above semicolons": {"Sales\na;b\n1;2\n", "declare CSV_COLUMNS"},
		"duplicate":              {"a,b,a\n1,2,3\n", `two columns of one name, "a"`},
		"short row":              {"a,b\n1,2\n3\n", "in/a:3: "},
	} {
		t.Run(name, func(t *testing.T) { newFixture(t, mapper, "in/a", c.text).expectFailure(mr.Job{}, c.expected) })
	}
}

func TestRawFilesAreSeekable(t *testing.T) {
	f := newFixture(t, `
import hashlib, io, os
FORMAT = "raw"
def mapper(file):
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 3, 0))
    tail = file.read()
    file.seek(0)
    lines = io.TextIOWrapper(file, "latin-1", newline="")
    yield os.path.basename(file.name), (size, tail, hashlib.md5("".join(lines).encode()).hexdigest())
`, "in/empty", "", "in/large", strings.Repeat("0123456789\xff\r\n", 200_000)+"end", "in/small.gz", compressText("abc"))
	if actual := f.compareWithOracle(mr.Job{}); !strings.Contains(actual, "large 2600003 end ") {
		t.Errorf("got %q", actual)
	}
}

func TestKeyLargerThanARequest(t *testing.T) {
	for name, declarations := range map[string]string{
		"reducer":  "def reducer(key, values):\n    yield key, sum(values) if key else next(values)",
		"combiner": "combiner = lambda a, b: a + b\nTOTAL_ORDER = True",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "def mapper(line):\n    yield from ((int(line) % 3, n) for n in range(30_000))\n"+declarations, "in/a", formatSeeds(9))
			f.compareWithOracle(mr.Job{Split: 10, Memory: 1 << 20})
		})
	}
}
