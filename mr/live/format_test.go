package live

import (
	"io"
	"os"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/live/internal/message"
)

// The golden files are states of released versions. Never regenerate one: a change that
// cannot read it needs a new version and a new golden file.
//
// Each has a snapshot with the first batch of sender 1, and then entries for its
// second batch and for a sender 2 that has joined and left.
func TestStateOfVersion1(t *testing.T) {
	for _, c := range []struct {
		app      *app.App
		expected string
		lines    int64
	}{
		{newWordCountApp(), "a 1\nb 1\nc 1\nk 3\n", 0},
		{newConcatApp(), "k abc\n", 3},
	} {
		t.Run(c.app.ID, func(t *testing.T) {
			sideInput := writeFile(t, t.TempDir(), "side", "data")
			config := Config{Name: "app", State: t.TempDir(), Params: map[string]string{"p": "1"}, Files: []string{sideInput}}
			sample, err := os.ReadFile("testdata/" + c.app.ID + "-v1")
			requireNoError(t, err)
			writeFile(t, config.State, journalName, string(sample))

			server := startServer(t, c.app, config)
			conn := server.dialServer()
			for batch, text := range []string{"k counted\n", "k counted\n", "k c\n"} {
				_, err := submitAndWait(conn, message.Request{Kind: message.Batch, Sender: 1, Sequence: uint64(batch + 1)}, text)
				requireNoError(t, err)
			}
			_, err = submitAndWait(conn, message.Request{Kind: message.Batch, Sender: 2, Sequence: 1}, "k gone\n")
			requireErrorIs(t, err, errUnknownSender)
			server.expectResults(c.expected)
			if counters, err := server.Show(t.Context(), io.Discard, 0); err != nil || counters["lines"] != c.lines {
				t.Errorf("got the counters %v, %v; expected %d lines", counters, err, c.lines)
			}
		})
	}
}
