package shuffle

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"mapreduce/mr/internal/kvfile"
)

// BenchmarkMerge merges and combines four segments of distinct keys.
func BenchmarkMerge(b *testing.B) {
	const pairsPerSegment = 50_000
	c := NewCollector(Options{Combine: func(a, b int64) int64 { return a + b }}, 64<<20)
	defer c.Close()
	r := rand.New(rand.NewPCG(1, 1))
	segments := make([]kvfile.Segment, 4)
	for i := range segments {
		c.Start(newTask(b, 1))
		for range pairsPerSegment {
			c.EmitInt(fmt.Appendf(nil, "%x", r.Uint64()>>r.IntN(24)), 1)
		}
		segments[i].Path = filepath.Join(b.TempDir(), "segment")
		err := c.Finish(func(_ int, s Stream) (err error) {
			var content bytes.Buffer
			var writer kvfile.Writer
			writer.Reset(&content)
			if segments[i].Info, err = WriteStream(&writer, s); err != nil {
				return err
			}
			return os.WriteFile(segments[i].Path, content.Bytes(), 0o666)
		})
		if err != nil {
			b.Fatal(err)
		}
	}
	task := newTask(b, 1)
	for b.Loop() {
		merged, err := c.StartMerger(task).Merge(segments)
		if err != nil {
			b.Fatal(err)
		}
		for _, ok := merged.NextKey(); ok; _, ok = merged.NextKey() {
			merged.NextValue()
		}
	}
}
