package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// checkAgainstPortable compares the routines selected for this CPU with their portable
// implementations, on text and on random tables generated from seed.
func checkAgainstPortable(t *testing.T, text []byte, seed uint64) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	class := byteClass{high: -rng.Uint64N(2)}
	ps := probes{1: {offset: 1 + rng.IntN(3)}, 2: {offset: maxProbeSpan - 1 - rng.IntN(3)}}
	sparse := func() uint8 { return uint8(rng.Uint32() & rng.Uint32()) }
	for i := range 16 {
		class.ascii[i] = uint8(rng.Uint32())
		for j := range ps {
			ps[j].low[i], ps[j].high[i] = sparse(), sparse()
		}
	}

	n := len(text) / chunkSize
	actual, expected := make([]uint64, 2*n), make([]uint64, 2*n)
	classifyBytes(&class, text[len(text)%chunkSize:], actual[:n], actual[n:])
	classifyBytesGo(&class, text[len(text)%chunkSize:], expected[:n], expected[n:])
	if !slices.Equal(actual, expected) {
		t.Fatalf("classifyBytes(%q) = %x, portable %x", text, actual, expected)
	}

	edges, portable := make([]uint32, n*chunkSize), make([]uint32, n*chunkSize)
	edges, portable = edges[:listEdges(actual[:n], edges)], portable[:listEdgesGo(actual[:n], portable)]
	if !slices.Equal(edges, portable) {
		t.Fatalf("listEdges(%x) = %d, portable %d", actual[:n], edges, portable)
	}

	if actual, expected := indexProbes(&ps, text), indexProbesGo(&ps, text); actual != expected {
		t.Fatalf("indexProbes(%v, %q) = %d, portable %d", ps, text, actual, expected)
	}
	if len(text) > maxProbeSpan { // probes for three bytes that are in the text
		at := int(seed % uint64(len(text)-maxProbeSpan))
		for i := range ps {
			p, b := &ps[i], text[at+ps[i].offset]
			p.low, p.high = [16]uint8{}, [16]uint8{}
			p.low[b%16], p.high[b/16] = 1, 1
			p.detectSingleByte()
		}
		if actual, expected := indexProbes(&ps, text), indexProbesGo(&ps, text); actual != expected || actual > at {
			t.Fatalf("indexProbes(%v, %q) = %d, portable %d", ps, text, actual, expected)
		}
	}
	checkStops(t, text)
}

func TestAssemblyMatchesPortable(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	for seed := range uint64(3000) {
		text := make([]byte, seed%500)
		source.Read(text)
		checkAgainstPortable(t, text, seed)
	}
}

func FuzzAssemblyMatchesPortable(f *testing.F) {
	f.Add(generateRandomText(rand.New(rand.NewPCG(4, 4)), edgeCaseFragments, 200), uint64(0))
	f.Fuzz(checkAgainstPortable)
}
