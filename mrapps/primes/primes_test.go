package main

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"mapreduce/mr/pool"
	"mapreduce/mrapps/internal/speedup"
)

const (
	benchLimit = 2_000_000
	benchSum   = 142913828922
)

func sumSequentially(limit int) (sum uint64) {
	for n := range limit {
		if isPrime(uint32(n)) {
			sum += uint64(n)
		}
	}
	return sum
}

func checkSum(tb testing.TB, limit int, opts pool.Options, expected uint64) {
	tb.Helper()
	if actual, _, err := sumPrimes(tb.Context(), limit, opts); err != nil || actual != expected {
		tb.Fatalf("sumPrimes(%d, %+v) = %d, %v; expected %d", limit, opts, actual, err, expected)
	}
}

func TestIsPrime(t *testing.T) {
	for i := range uint32(2000) {
		for _, n := range []uint32{i, 65521*65521 - 1000 + i, math.MaxUint32 - i} {
			// ProbablyPrime is exact below 2⁶⁴.
			if actual, expected := isPrime(n), big.NewInt(int64(n)).ProbablyPrime(0); actual != expected {
				t.Fatalf("isPrime(%d) = %v", n, actual)
			}
		}
	}
}

func TestEqualsSequentialLoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		limit := rng.IntN(1 + i*i/4)
		opts := pool.Options{Workers: rng.IntN(9), Tasks: rng.IntN(50), Queue: rng.IntN(3), Assignment: pool.Assignment(rng.IntN(2))}
		checkSum(t, limit, opts, sumSequentially(limit))
	}
}

func TestCommandLine(t *testing.T) {
	for _, c := range []struct {
		args, stdout, stderr string
		status               int
	}{
		{"2000000", "142913828922\n", "", 0},
		{"0", "0\n", "", 0},
		{"-workers 3 -queue 1 11 -tasks 4 -interleaved -times", "17\n", "reduce", 0},
		{"-help", "", "usage", 0},
		{"", "", "usage", 2},
		{"-5", "", "usage", 2},
		{"ten", "", "usage", 2},
		{"10 20", "", "usage", 2},
		{"4294967296", "", "up to 4294967295", 2},
	} {
		var stdout, stderr strings.Builder
		status := runCommand(strings.Fields(c.args), &stdout, &stderr)
		if status != c.status || stdout.String() != c.stdout || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("primes %s: status %d, stdout %q, stderr %q; expected %+v", c.args, status, &stdout, &stderr, c)
		}
	}
}

// BenchmarkRatioPrimes compares sumPrimes with sumSequentially.
func BenchmarkRatioPrimes(b *testing.B) {
	var expected uint64
	speedup.ReportRatio(b, func() { expected = sumSequentially(benchLimit) }, func() { checkSum(b, benchLimit, pool.Options{}, expected) })
}

// BenchmarkOptions varies one option at a time.
func BenchmarkOptions(b *testing.B) {
	runBenchmark := func(name string, opts pool.Options) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				checkSum(b, benchLimit, opts, benchSum)
			}
		})
	}
	for workers := 1; workers <= 64; workers *= 2 {
		runBenchmark(fmt.Sprint("workers=", workers), pool.Options{Workers: workers})
	}
	for _, queue := range []int{1, 4, 64, 1024} {
		runBenchmark(fmt.Sprint("queue=", queue), pool.Options{Queue: queue})
	}
	for _, tasks := range []int{1, 2, 7, 64, 1024, 65536} {
		runBenchmark(fmt.Sprint("contiguous/tasks=", tasks), pool.Options{Tasks: tasks})
		runBenchmark(fmt.Sprint("interleaved/tasks=", tasks), pool.Options{Tasks: tasks, Assignment: pool.Interleaved})
	}
}
