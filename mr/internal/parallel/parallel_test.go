package parallel

import (
	"errors"
	"io"
	"slices"
	"testing"
)

func TestForEachCallsEachIndexOnce(t *testing.T) {
	callCounts := make([]int, 100)
	err := ForEach(len(callCounts), 8, func(index int) error { callCounts[index]++; return nil })
	if err != nil || slices.Min(callCounts) != 1 || slices.Max(callCounts) != 1 {
		t.Errorf("call counts %v and error %v, expected one call each", callCounts, err)
	}
}

func TestForEachReturnsErrorOfLowestIndex(t *testing.T) {
	errs := []error{nil, io.EOF, io.ErrClosedPipe, nil}
	if err := ForEach(len(errs), 4, func(index int) error { return errs[index] }); !errors.Is(err, io.EOF) {
		t.Errorf("error %v, expected io.EOF", err)
	}
}
