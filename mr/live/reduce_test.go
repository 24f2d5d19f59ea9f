package live

import (
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"testing"

	"mapreduce/mr/app"
)

func TestRetainedKeysAndValuesStayValid(t *testing.T) {
	var retained [][]byte
	a := newWordCountApp()
	a.Reduce = func(task *app.Task, key []byte, values iter.Seq[[]byte]) error {
		if retained = slices.AppendSeq(append(retained, key), values); string(key) == "b" {
			task.Emit(fmt.Appendf(nil, "%s", retained), nil)
		}
		return nil
	}
	server := startServer(t, a, Config{})
	requireNoError(t, server.sendText("a\nb\nb\n"))
	server.expectResults("[a 1 b 2]\n")
}

func TestCounterOverflowInReduceFailsShow(t *testing.T) {
	a := newWordCountApp()
	a.Reduce = func(task *app.Task, _ []byte, _ iter.Seq[[]byte]) error {
		task.Count("total", math.MaxInt64)
		return nil
	}
	server := startServer(t, a, Config{})
	requireNoError(t, server.sendText("a\nb\n"))
	if _, err := server.Show(t.Context(), io.Discard, 0); err == nil {
		t.Error("Show succeeded although a counter overflowed")
	}
}
