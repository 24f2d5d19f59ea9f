package kvfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"mapreduce/mr/internal/progress"
)

// A group is a key and then its values.
type group []string

// encodeGroups also checks that batches give the same file and checkpoints as single values.
func encodeGroups(t testing.TB, groups []group) ([]byte, Info) {
	var file, batchedFile bytes.Buffer
	var w, batched Writer
	w.Reset(&file)
	w.KeepCheckpoints(4)
	batched.Reset(&batchedFile)
	batched.KeepCheckpoints(4)
	var pairs []Pair
	for _, g := range groups {
		key := []byte(g[0])
		w.WriteKey(key)
		for index, value := range g[1:] {
			w.WriteValue([]byte(value))
			pairs = append(pairs, Pair{key, []byte(value), index == 0})
		}
	}
	for batch := range slices.Chunk(pairs, 1+len(pairs)/3) {
		batched.WritePairs(batch)
	}
	info, err := w.Finish()
	batchedInfo, batchedErr := batched.Finish()
	if err != nil || batchedErr != nil {
		t.Fatal(err, batchedErr)
	}
	if !bytes.Equal(batchedFile.Bytes(), file.Bytes()) || batchedInfo != info || !reflect.DeepEqual(batched.GetCheckpoints(), w.GetCheckpoints()) {
		t.Errorf("batches gave %.200q, %v, %v; expected %.200q, %v, %v", &batchedFile, batchedInfo, batched.GetCheckpoints(), &file, info, w.GetCheckpoints())
	}
	return file.Bytes(), info
}

// decodeGroups reads data, with info as its description, in the smallest buffer that holds a line.
func decodeGroups(t testing.TB, dir string, data []byte, info Info) ([]group, error) {
	return decodeWithBuffer(t, dir, data, info, info.LongestLine)
}

var testSource = Source{Tracker: new(progress.Tracker), Allocate: func(size int) []byte { return make([]byte, size) }}

func decodeWithBuffer(t testing.TB, dir string, data []byte, info Info, bufferSize int) (groups []group, err error) {
	path := filepath.Join(dir, "pairs")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	r := NewReader(Segment{Path: path, Info: info}, make([]byte, bufferSize), testSource)
	for batch := r.NextBatch(); len(batch) > 0; batch = r.NextBatch() {
		for _, pair := range batch {
			if last := len(groups) - 1; pair.IsFirst && (last < 0 || groups[last][0] != string(pair.Key)) {
				groups = append(groups, group{string(pair.Key)})
			} else if groups[last][0] != string(pair.Key) {
				t.Errorf("the key %.200q follows %.200q without IsFirst", pair.Key, groups[last][0])
			}
			groups[len(groups)-1] = append(groups[len(groups)-1], string(pair.Value))
		}
	}
	return groups, r.Err()
}

// A jsonString is a string of the format, as encoding/json reads it.
type jsonString string

func (s *jsonString) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	var marked struct{ Base64 []byte }
	err := json.Unmarshal(data, &marked)
	*s = jsonString(marked.Base64)
	return err
}

// decodeWithJSON decodes data with encoding/json.
func decodeWithJSON(data []byte) (groups []group, err error) {
	for line := range bytes.Lines(data) {
		var texts []jsonString
		if err := json.Unmarshal(line, &texts); err != nil {
			return nil, err
		}
		if len(groups) == 0 || groups[len(groups)-1][0] != string(texts[0]) {
			groups = append(groups, group{string(texts[0])})
		}
		for _, value := range texts[1:] {
			groups[len(groups)-1] = append(groups[len(groups)-1], string(value))
		}
	}
	return groups, nil
}

func checkRoundTrip(t *testing.T, dir string, groups []group) {
	t.Helper()
	data, info := encodeGroups(t, groups)
	if !utf8.Valid(data) {
		t.Errorf("the file is not UTF-8: %.200q", data)
	}
	if actual, err := decodeGroups(t, dir, data, info); err != nil || !reflect.DeepEqual(actual, groups) {
		t.Errorf("the reader gave %.200q, %v; expected %.200q", actual, err, groups)
	}
	bufferSize := minWindow + len(data)/50
	if actual, err := decodeWithBuffer(t, dir, data, info, bufferSize); err != nil || !reflect.DeepEqual(actual, groups) {
		t.Errorf("with a buffer of %d bytes, the reader gave %.200q, %v; expected %.200q", bufferSize, actual, err, groups)
	}
	if actual, err := decodeWithJSON(data); err != nil || !reflect.DeepEqual(actual, groups) {
		t.Errorf("encoding/json gave %.200q, %v; expected %.200q", actual, err, groups)
	}
}

func TestEncodedFormat(t *testing.T) {
	data, _ := encodeGroups(t, []group{{"", ""}, {"a\t\"é\x00", "1", "2"}, {"\xff", "\xfe"}})
	expected := `["",""]` + "\n" + `["a\t\"é\u0000","1","2"]` + "\n" + `[{"base64":"/w=="},{"base64":"/g=="}]` + "\n"
	if string(data) != expected {
		t.Errorf("got\n%s\nexpected\n%s", data, expected)
	}
}

func TestRandomGroupsRoundTrip(t *testing.T) {
	parts := []string{"a", "plain text", "\"", "\\", "\n", "\t", "\r", "\x00", "\x7f", "\xfe", "\xff", "é", "語", "\u2028", "\ufffd"}
	dir := t.TempDir()
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		random := func() (s string) {
			for range r.IntN(5) {
				s += strings.Repeat(parts[r.IntN(len(parts))], 1<<r.IntN(1+r.IntN(7)))
			}
			return s
		}
		var groups []group
		for i := range 1 + r.IntN(20) {
			g := group{random() + string(rune('A'+i))}
			for range 1 << r.IntN(1+r.IntN(12)) {
				g = append(g, random())
			}
			groups = append(groups, g)
		}
		checkRoundTrip(t, dir, groups)
	}
}

func TestASCIIGroupsRoundTripAcrossFlushes(t *testing.T) {
	parts := []string{"", "7", "\t", "\"", "text", strings.Repeat("long", 30)}
	r := rand.New(rand.NewPCG(1, 0))
	var groups []group
	for index := range 10_000 {
		g := group{strconv.Itoa(index) + parts[r.IntN(len(parts))]}
		for range 1 + r.IntN(2) + 500*(r.IntN(1000)/999) {
			g = append(g, parts[r.IntN(len(parts))]+parts[r.IntN(len(parts))])
		}
		groups = append(groups, g)
	}
	checkRoundTrip(t, t.TempDir(), groups)
}

func TestLinesAreBounded(t *testing.T) {
	for _, key := range []string{"hot", strings.Repeat("k", 100_000)} {
		g := append(group{key}, strings.Split(strings.Repeat("v", 200_000), "")...)
		checkRoundTrip(t, t.TempDir(), []group{g})
		data, info := encodeGroups(t, []group{g})
		if limit := 2*len(key) + maxLineValueBytes + 16; info.LongestLine > limit {
			t.Errorf("a line has %d bytes, expected at most %d", info.LongestLine, limit)
		}
		if limit := 2*4*len(g) + 2*len(key); len(data) > limit {
			t.Errorf("the file has %d bytes, expected at most %d", len(data), limit)
		}
	}
}

func TestLongStringsPassThroughASmallBuffer(t *testing.T) {
	for _, part := range []string{"a", "\x00", "語\"", "\xff"} {
		for _, n := range []int{chunkSize - 1, chunkSize, chunkSize + 1, flushThreshold + 1} {
			s := strings.Repeat(part, n)
			checkRoundTrip(t, t.TempDir(), []group{{s, s, "1", s, s}, {s + "x", ""}})

			var w Writer
			w.Reset(io.Discard)
			size := cap(w.buf)
			w.WriteKey([]byte(s))
			for range 5 {
				w.WriteValue([]byte(s))
			}
			if cap(w.buf) != size {
				t.Errorf("%d times %q grew the buffer from %d to %d bytes", n, part, size, cap(w.buf))
			}
		}
	}
}

func TestEveryCorruptionIsDetected(t *testing.T) {
	dir := t.TempDir()
	data, info := encodeGroups(t, []group{{"a\n", "1", "22"}, {"b", "\xff"}, {"c", ""}})
	for i := range data {
		if _, err := decodeGroups(t, dir, data[:i], info); !errors.Is(err, ErrCorrupt) {
			t.Errorf("truncated to %d bytes: got %v", i, err)
		}
		for bit := range 8 {
			changed := bytes.Clone(data)
			changed[i] ^= 1 << bit
			if _, err := decodeGroups(t, dir, changed, info); !errors.Is(err, ErrCorrupt) {
				t.Errorf("changed to %q: got %v", changed, err)
			}
			if err := info.Verify(filepath.Join(dir, "pairs")); !errors.Is(err, ErrCorrupt) {
				t.Errorf("changed to %q: Verify gave %v", changed, err)
			}
		}
	}
	if err := info.Verify(filepath.Join(dir, "missing")); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a missing file: got %v", err)
	}
}

func FuzzWriter(f *testing.F) {
	f.Add("key", "a\"b\\", "\xff\n")
	f.Add("", "", "é\x01")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, key, a, b string) {
		checkRoundTrip(t, dir, []group{{key, a, b}, {key + "x", b}})
	})
}

// FuzzReader gives the reader any bytes with a correct checksum. It must not
// panic, and must agree with encoding/json on what it accepts.
func FuzzReader(f *testing.F) {
	f.Add([]byte(`["a","1","\u0001\n"]` + "\n" + `["a",{"base64":"/w=="}]` + "\n"))
	f.Add([]byte(`["a\u00` + "\n"))
	f.Add([]byte(`[{"base64":"` + "\n"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		info := Info{LongestLine: len(data)}
		info.Write(data)
		actual, err := decodeGroups(t, dir, data, info)
		if streamed, streamErr := decodeWithBuffer(t, dir, data, info, minWindow); err == nil && (streamErr != nil || !reflect.DeepEqual(streamed, actual)) {
			t.Errorf("with a minimal buffer, the reader gave %q, %v; expected %q", streamed, streamErr, actual)
		}
		if err != nil || !utf8.Valid(data) {
			return
		}
		if expected, err := decodeWithJSON(data); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("the reader gave %q; encoding/json gave %q, %v", actual, expected, err)
		}
	})
}
