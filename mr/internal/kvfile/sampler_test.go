package kvfile

import (
	"strings"
	"testing"
)

func TestSamplerWeighsKeysBySize(t *testing.T) {
	counts := map[string]int{}
	sampler := Sampler{Stride: 100, OnSample: func(key []byte, _ int) { counts[string(key)]++ }}
	block := []byte(`["a\tb"` + strings.Repeat(`,"1"`, 73) + "]\n" + `[{"base64":"/w=="},"` + strings.Repeat("x", 77) + "\"]\n")
	for range 2500 {
		sampler.sampleLines(block)
	}
	if len(counts) != 2 || counts["a\tb"] < 7000 || counts["a\tb"] > 8000 || counts["\xff"] < 2000 || counts["\xff"] > 3000 {
		t.Errorf("got %v, expected about 7500 and 2500 samples", counts)
	}
}

func FuzzSampler(f *testing.F) {
	f.Add("[\"a\",\"1\"]\n[\"\\u00\n[\n[{\"base64\":\"\n[\"a\",\n[\"")
	f.Fuzz(func(t *testing.T, text string) {
		sampler := Sampler{Stride: 1, OnSample: func(key []byte, valueCount int) {
			if valueCount < 1 || valueCount > maxCountedValues || len(key) > len(text) {
				t.Errorf("got the key %q with %d values", key, valueCount)
			}
		}}
		sampler.sampleLines([]byte(text + "\n"))
	})
}
