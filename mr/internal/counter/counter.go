// Package counter adds to a job's named counters within their limits.
package counter

import (
	"errors"
	"fmt"
)

// The limits of the counters of one job. Every report and journal record carries
// its task's counters, so they must stay small.
const (
	MaxCount      = 10_000 // distinct names
	MaxNameLength = 1024   // bytes
)

// ErrLimit means that a counter would overflow int64, or exceed [MaxCount] or
// [MaxNameLength].
var ErrLimit = errors.New("counter limit exceeded")

// Add adds delta to counters[name]. If it returns [ErrLimit], counters is unchanged.
func Add(counters map[string]int64, name string, delta int64) error {
	value, exists := counters[name]
	sum := value + delta
	switch {
	case (sum > value) != (delta > 0):
		return fmt.Errorf("%w: adding %d to counter %.200q, which is %d, overflows int64", ErrLimit, delta, name, value)
	case exists:
	case len(counters) >= MaxCount:
		return fmt.Errorf("%w: a job can have %d distinct counters, and %.200q is one more; emit pairs to count by key", ErrLimit, MaxCount, name)
	case len(name) > MaxNameLength:
		return fmt.Errorf("%w: counter name %.200q has %d bytes, expected at most %d", ErrLimit, name, len(name), MaxNameLength)
	}
	counters[name] = sum
	return nil
}
