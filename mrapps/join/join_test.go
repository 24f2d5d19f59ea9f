package main

import (
	"errors"
	"iter"
	"maps"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

func newApp() *app.App {
	return &app.App{
		Setup:      func(t *app.Task) error { return Setup(t) },
		Map:        func(t *app.Task, block []byte) error { return Map(t, block) },
		Reduce:     func(t *app.Task, key []byte, values iter.Seq[[]byte]) error { return Reduce(t, key, values) },
		Blocks:     Blocks,
		SortValues: SortValues,
	}
}

func TestJoin(t *testing.T) {
	inputs := []mrtest.Input{
		{Name: "orders/2025/a.tsv", Text: "1\ttea\t2\r\n\n3\tsalt\n2\toil"},
		{Name: "users.tsv", Text: "1\tAnn\n2\tBo\n2\tBea\n\n4\tCy\n5\n"},
		{Name: "orders/b.tsv", Text: "1\tjam\t\n5\trye\n"},
	}
	const joined = "1\tAnn\tjam\t\n1\tAnn\ttea\t2\n2\tBea\toil\n2\tBo\toil\n5\trye\n"
	tests := []struct {
		left, right, expected string
		err                   error
	}{
		{left: "users.tsv", right: "orders", expected: joined},
		{left: "./users.tsv", right: "orders/", expected: joined},
		{left: "*.tsv", right: "orders/*", expected: joined},
		{left: "users.tsv", err: errMissingParam},
		{left: "users.tsv", right: "order", err: errInNoTable},
		{left: "users.tsv", right: ".", err: errInBothTables},
	}
	for _, test := range tests {
		job := mrtest.Job{Inputs: inputs, Params: map[string]string{"left": test.left, "right": test.right}}
		actual, err := mrtest.Run(t.Context(), newApp(), job)
		if actual.Output != test.expected || !errors.Is(err, test.err) {
			t.Errorf("left=%s right=%s: got %q, %v; expected %q, %v", test.left, test.right, actual.Output, err, test.expected, test.err)
		}
	}
}

func TestUnmatchedRowsAreCounted(t *testing.T) {
	for users, expected := range map[string]map[string]int64{
		"1\tAnn\n2\tBo\n":        {},
		"1\tAnn\n3\tCy\n3\tDi\n": {"unmatched left rows": 2, "unmatched right rows": 1},
		"1,Ann\n\n2,Bo\n":        {"rows without a tab": 2, "unmatched left rows": 2, "unmatched right rows": 3},
	} {
		actual, err := mrtest.Run(t.Context(), newApp(), mrtest.Job{
			Inputs: []mrtest.Input{{Name: "users", Text: users}, {Name: "orders", Text: "1\ttea\n1\tjam\n2\toil\n"}},
			Params: map[string]string{"left": "users", "right": "orders"},
		})
		if err != nil || !maps.Equal(actual.Counters, expected) {
			t.Errorf("%q: got %v, %v; expected %v", users, actual.Counters, err, expected)
		}
	}
}
