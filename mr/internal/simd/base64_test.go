package simd

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkBase64(t *testing.T, text []byte) {
	const prefix = "prefix"
	if actual, expected := AppendBase64([]byte(prefix), text), base64.StdEncoding.AppendEncode([]byte(prefix), text); !bytes.Equal(actual, expected) {
		t.Fatalf("encoding %x gives %s, expected %s", text, actual, expected)
	}
	expected, expectedErr := base64.StdEncoding.AppendDecode([]byte(prefix), text)
	if actual, err := AppendDecodedBase64([]byte(prefix), text); (err == nil) != (expectedErr == nil) || err == nil && !bytes.Equal(actual, expected) {
		t.Fatalf("decoding %q gives %x and %v, expected %x and %v", text, actual, err, expected, expectedErr)
	}
}

func TestBase64MatchesLibrary(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	for size := range 300 {
		data := make([]byte, size)
		source.Read(data)
		encoded := base64.StdEncoding.AppendEncode(nil, data)
		checkBase64(t, data)
		checkBase64(t, encoded)
		buffer := make([]byte, size+32)
		decoded, _ := AppendDecodedBase64(buffer[:0:size], encoded)
		if size > 0 && &decoded[0] != &buffer[0] || !bytes.Equal(buffer[size:], make([]byte, 32)) {
			t.Fatalf("decoding %d bytes exceeds a buffer of that capacity", size)
		}
		for value := 0; value < 256 && size > 0; value++ {
			changed := slices.Clone(encoded)
			changed[source.Uint64()%uint64(len(changed))] = byte(value)
			checkBase64(t, changed)
		}
	}
}

func FuzzBase64MatchesLibrary(f *testing.F) {
	f.Add(bytes.Repeat([]byte("a+/9Z"), 20))
	f.Fuzz(checkBase64)
}

func BenchmarkBase64(b *testing.B) {
	data := make([]byte, 48<<10)
	var encoded []byte
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		encoded = AppendBase64(encoded[:0], data)
		data, _ = AppendDecodedBase64(data[:0], encoded)
	}
}
