package counter

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestAddRejectsOverflow(t *testing.T) {
	for _, c := range []struct {
		value, delta, expected int64
		err                    error
	}{
		{math.MaxInt64, 0, math.MaxInt64, nil},
		{math.MaxInt64, math.MinInt64, -1, nil},
		{math.MaxInt64, 1, math.MaxInt64, ErrLimit},
		{-2, math.MinInt64, -2, ErrLimit},
	} {
		counters := map[string]int64{"n": c.value}
		if err := Add(counters, "n", c.delta); !errors.Is(err, c.err) || counters["n"] != c.expected {
			t.Errorf("%d + %d = %d, %v; expected %d, %v", c.value, c.delta, counters["n"], err, c.expected, c.err)
		}
	}
}

func TestAddRejectsNamesBeyondLimits(t *testing.T) {
	counters := map[string]int64{}
	if err := Add(counters, strings.Repeat("n", MaxNameLength+1), 1); !errors.Is(err, ErrLimit) {
		t.Errorf("long name: error %v, expected ErrLimit", err)
	}
	for i := range MaxCount + 1 {
		if err := Add(counters, strconv.Itoa(i), 1); errors.Is(err, ErrLimit) != (i == MaxCount) {
			t.Fatalf("counter %d: error %v", i, err)
		}
	}
	if err := Add(counters, "0", 1); err != nil || counters["0"] != 2 {
		t.Errorf("existing counter is %d, %v; expected 2", counters["0"], err)
	}
}
