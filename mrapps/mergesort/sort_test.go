package main

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mapreduce/mrapps/internal/speedup"
)

func generateNumbers(rng *rand.Rand, n int, shift uint) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = int64(rng.Uint64()) >> shift
	}
	return numbers
}

func TestEqualsSlicesSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 150 {
		actual := generateNumbers(rng, rng.IntN(1+i*i/2), rng.UintN(64))
		expected := slices.Sorted(slices.Values(actual))
		if i%5 < 2 {
			slices.Sort(actual)
		}
		if i%5 == 0 {
			slices.Reverse(actual)
		}
		if err := mergeSort(t.Context(), actual); err != nil || !slices.Equal(actual, expected) {
			t.Fatalf("case %d, of %d numbers, is not sorted (error %v)", i, len(actual), err)
		}
	}
}

func TestInput(t *testing.T) {
	for _, c := range []struct{ in, out, err string }{
		{"", "", ""},
		{"10\n-3\n2\n2\n", "-3\n2\n2\n10\n", ""},
		{" 7\r\n\n+5\t\n006", "5\n6\n7\n", ""},
		{"9223372036854775807\n-9223372036854775808\n", "-9223372036854775808\n9223372036854775807\n", ""},
		{"1\n\n2 3\n", "", `line 3 is "2 3"`},
		{"9223372036854775808\n", "", "fits in 64 bits"},
		{"1\n" + strings.Repeat("9", 1<<17), "", "line 2"},
	} {
		var out strings.Builder
		err := sortStream(t.Context(), strings.NewReader(c.in), &out)
		if out.String() != c.out || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%.50q gives %q, %v; expected %q, error %q", c.in, &out, err, c.out, c.err)
		}
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := sortStream(t.Context(), strings.NewReader("1\n"), w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("run: %v, expected %v", err, io.ErrClosedPipe)
	}
}

// BenchmarkRatioMergesort compares mergeSort with slices.Sort on random numbers.
func BenchmarkRatioMergesort(b *testing.B) {
	numbers := generateNumbers(rand.New(rand.NewPCG(2, 2)), 2_000_000, 0)
	actual, expected := slices.Clone(numbers), slices.Clone(numbers)
	speedup.ReportRatio(b, func() {
		copy(expected, numbers)
		slices.Sort(expected)
	}, func() {
		copy(actual, numbers)
		if err := mergeSort(b.Context(), actual); err != nil {
			b.Fatal(err)
		}
	})
	if !slices.Equal(actual, expected) {
		b.Fatal("the results differ")
	}
}
