package main

import (
	"context"

	"mapreduce/mr/pool"
)

// sumPrimes adds up the primes below limit: each task finds those among its
// numbers, then sums them.
func sumPrimes(ctx context.Context, limit int, opts pool.Options) (uint64, pool.Times, error) {
	return pool.Run(ctx, pool.Job[[]uint32, uint64]{
		Items: limit,
		Map: func(_ context.Context, t pool.Task) ([]uint32, error) {
			primes := make([]uint32, 0, t.Len/8) // enough for most tasks
			for n := range t.Items() {
				if isPrime(uint32(n)) {
					primes = append(primes, uint32(n))
				}
			}
			return primes, nil
		},
		Reduce: func(_ context.Context, primes []uint32) (sum uint64, _ error) {
			for _, p := range primes {
				sum += uint64(p)
			}
			return sum, nil
		},
		Merge: func(a, b uint64) uint64 { return a + b },
	}, opts)
}

// isPrime tries the divisors 2, 3 and 6k±1: every other prime has that form.
func isPrime(n uint32) bool {
	if n < 4 {
		return n > 1
	}
	if n%2 == 0 || n%3 == 0 {
		return false
	}
	for d := uint32(5); uint64(d)*uint64(d) <= uint64(n); d += 6 {
		if n%d == 0 || n%(d+2) == 0 {
			return false
		}
	}
	return true
}
