package format

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestConvertCRLF(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		var text string
		for range random.IntN(10) {
			text += []string{"\r", "\n", "\r\n", "ab"}[random.IntN(4)]
		}
		if actual, expected := string(ConvertCRLF([]byte(text))), strings.ReplaceAll(text, "\r\n", "\n"); actual != expected {
			t.Fatalf("ConvertCRLF(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestAllowLongLines(t *testing.T) {
	line := bytes.Repeat([]byte("x"), MaxLineSize+1)
	reader := BlockReader{Source: bytes.NewReader(line), AllowLongLines: true}
	var size int
	err := reader.ForEachBlock(NewBuffer(), func(block []byte, _ int64) error {
		size += len(block)
		return nil
	})
	if err != nil || size != len(line)+1 {
		t.Errorf("read %d bytes, %v; expected %d", size, err, len(line)+1)
	}
}

func FuzzAdjacentRangesContainEachLineOnce(f *testing.F) {
	f.Add("a\r\nbcd\n\ne", uint8(3))
	f.Fuzz(func(t *testing.T, text string, boundary uint8) {
		source, size, buffer := strings.NewReader(text+"\n"), int64(len(text)+1), NewBuffer()
		middle := 1 + int64(boundary)%size
		start, err := FindFirstLine(source, middle, size, buffer, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		var actual []byte
		for _, lines := range []RangeReader{{End: middle}, {Offset: start, End: size}} {
			lines.Source, lines.PlannedSize = source, size
			err := BlockReader{Source: &lines}.ForEachBlock(buffer, func(block []byte, _ int64) error {
				actual = append(actual, block...)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if string(actual) != text+"\n" {
			t.Errorf("ranges that meet at %d contain %q, expected %q", middle, actual, text+"\n")
		}
	})
}
