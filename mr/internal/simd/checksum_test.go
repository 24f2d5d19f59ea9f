package simd

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
)

func computeChecksum(data []byte) uint32 {
	var checksum Checksum
	checksum.Update(data)
	return checksum.Sum32()
}

func TestChecksumMatchesPortableForAnyUpdateSizes(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 500 {
		data := make([]byte, random.IntN(10*stripeSize))
		source.Read(data)
		var expected, actual Checksum
		stripeBytes := len(data) / stripeSize * stripeSize
		absorbStripesGo(&expected.state, data[:stripeBytes])
		expected.tailLength = copy(expected.tail[:], data[stripeBytes:])
		for chunk := range slices.Chunk(data, 1+random.IntN(3*stripeSize)) {
			actual.Update(chunk)
		}
		if actual.Sum32() != expected.Sum32() {
			t.Fatalf("sum of %d bytes is %#x, expected %#x", len(data), actual.Sum32(), expected.Sum32())
		}
	}
}

func TestChecksumDetectsEditsAndReordering(t *testing.T) {
	data := make([]byte, 4*stripeSize+100)
	offsetBySum := map[uint32]int{computeChecksum(data): -1}
	for offset := range data { // one set bit at each offset: all are permutations of each other
		data[offset] = 1
		sum := computeChecksum(data)
		if other, found := offsetBySum[sum]; found {
			t.Fatalf("offsets %d and %d give the same sum", other, offset)
		}
		offsetBySum[sum], data[offset] = offset, 0
	}
}

func BenchmarkChecksum(b *testing.B) {
	data := make([]byte, 256<<10+7)[7:]
	rand.NewChaCha8([32]byte{}).Read(data)
	table := crc32.MakeTable(crc32.Castagnoli)
	for name, compute := range map[string]func([]byte) uint32{
		"aes":    computeChecksum,
		"crc32c": func(data []byte) uint32 { return crc32.Checksum(data, table) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				compute(data)
			}
		})
	}
}
