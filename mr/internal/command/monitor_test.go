package command

import (
	"errors"
	"testing"

	"mapreduce/mr/internal/counter"
)

func TestBackgroundOutputIsKept(t *testing.T) {
	for line, expected := range map[string]string{
		"sleep 1000 & cat":                         "a\n",
		"sleep 1000 & cat | cat":                   "a\n",
		"tail -f /dev/null >/dev/null & cat":       "a\n",
		"(sleep 0.2 && echo late) >&1 & exit":      "late\n",
		"sleep 1000 & cat; (sleep 0.2; echo b) &":  "a\nb\n",
		"cat; (sleep 0.2; echo b) | sort -u & : &": "a\nb\n",
	} {
		if actual, err := runCommand(t, Command{Line: line}, "a\n"); err != nil || actual != expected {
			t.Errorf("%q returned %q, %v, expected %q", line, actual, err, expected)
		}
	}
}

func TestIdleBackgroundProcessFailsCommand(t *testing.T) {
	t.Parallel()
	if _, err := runCommand(t, Command{Line: "(sleep 1000; echo late) & cat"}, "a\n"); !errors.Is(err, errIdleBackground) {
		t.Errorf("Run returned %v, expected errIdleBackground", err)
	}
}

func TestCounterAmountBeyondInt64FailsCommand(t *testing.T) {
	if _, err := runCommand(t, Command{Line: "echo reporter:counter:g,n,9223372036854775808 >&2"}, ""); !errors.Is(err, counter.ErrLimit) {
		t.Errorf("Run returned %v, expected ErrLimit", err)
	}
}
