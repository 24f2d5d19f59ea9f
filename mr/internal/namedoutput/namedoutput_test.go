package namedoutput

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/resultformat"
)

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

// writePack returns the pack of the lines, each in the named output of its first word.
func writePack(t testing.TB, lines []string, budget int) ([]byte, Pack) {
	var file memoryFile
	w := NewWriter(resultformat.CSV, budget, func() (io.WriteCloser, error) { return &file, nil })
	for _, line := range lines {
		name, _, _ := strings.Cut(line, " ")
		if err := w.EmitTo(name, line); err != nil || w.buffers.totalCapacity > budget {
			t.Fatalf("got the error %v with %d buffered bytes, expected at most %d", err, w.buffers.totalCapacity, budget)
		}
	}
	pack, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), pack
}

func TestDividedPacksHaveEachRowInOrder(t *testing.T) {
	const header = "result\n"
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		expected, parts := map[string]string{}, map[int][]byte{}
		divider := NewDivider(1+random.Int64N(500), func(partID int, data []byte) error {
			parts[partID] = append(parts[partID], data...)
			return nil
		})
		divider.buffers.budget = random.IntN(2000)
		for packIndex := range 5 {
			var lines []string
			for index := range random.IntN(300) {
				name := fmt.Sprint(random.IntN(30))
				lines = append(lines, fmt.Sprint(name, " ", packIndex, index))
				expected[name] += lines[index] + "\n"
			}
			content, pack := writePack(t, lines, random.IntN(2000))
			if _, other := writePack(t, lines, 1<<20); other.ContentDigest != pack.ContentDigest {
				t.Fatalf("seed %d: the content digest depends on the budget", seed)
			}
			if err := divider.AddPack(bytes.NewReader(content), pack.Bytes); err != nil {
				t.Fatal(err)
			}
		}
		outputs, err := divider.Finish()
		actual := map[string]string{}
		for _, output := range outputs {
			for _, part := range output.Parts {
				var sum kvfile.Sum
				sum.Write(parts[part.ID])
				rows, hasHeader := strings.CutPrefix(string(parts[part.ID]), header)
				if actual[output.Name] += rows; !hasHeader || rows == "" || sum != part.Sum {
					t.Fatalf("seed %d: the part %+v is %q", seed, part, parts[part.ID])
				}
			}
		}
		if err != nil || !maps.Equal(actual, expected) {
			t.Fatalf("seed %d: got %q and %v, expected %q", seed, actual, err, expected)
		}
	}
}

func TestDividerLimitsNamesOfAllPacks(t *testing.T) {
	divider := NewDivider(1<<20, func(int, []byte) error { return nil })
	var lines []string
	for index := range MaxNames {
		lines = append(lines, fmt.Sprint(index))
	}
	first, _ := writePack(t, lines, 1<<20)
	second, _ := writePack(t, []string{"another"}, 1<<20)
	if err := divider.AddPack(bytes.NewReader(first), int64(len(first))); err != nil {
		t.Fatal(err)
	}
	if err := divider.AddPack(bytes.NewReader(second), int64(len(second))); !errors.Is(err, ErrTooManyNames) {
		t.Fatalf("got %v, expected %v", err, ErrTooManyNames)
	}
}

func TestRegistryForgetsRemovedPacks(t *testing.T) {
	var registry Registry
	older, newer := Pack{Names: map[Schema][]string{{TypeName: "int"}: {"a"}}}, Pack{Names: map[Schema][]string{{TypeName: "string"}: {"a"}}}
	if err := errors.Join(registry.AddPack(older), registry.AddPack(older)); err != nil {
		t.Fatal(err)
	}
	for _, expected := range []error{ErrTypeMismatch, nil} {
		registry.RemovePack(older)
		if err := registry.AddPack(newer); !errors.Is(err, expected) {
			t.Fatalf("got %v, expected %v", err, expected)
		}
	}
}

func FuzzReadPack(f *testing.F) {
	content, _ := writePack(f, []string{"a 1", "b 2"}, 100)
	f.Add(content)
	f.Add(content[:len(content)-1])
	f.Add([]byte("\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, content []byte) {
		var written bytes.Buffer
		ReadPack(bytes.NewReader(content), int64(len(content)), func(s Segment) error { return writeSegment(&written, s) })
		if written.Len() > len(content) {
			t.Fatalf("%q has the segments %q", content, written.Bytes())
		}
	})
}
