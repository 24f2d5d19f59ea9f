package live

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"math/rand/v2"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

// newTestApps returns an app of each kind. Most have combiners that do not commute.
func newTestApps() []*app.App {
	setups := 0
	last := &app.App{
		Setup: func(*app.Task) error { setups++; return nil },
		Match: func(t *app.Task) (*regexp.Regexp, error) { return regexp.Compile(t.Param("pattern")) },
		Map: func(t *app.Task, line []byte) error {
			t.Emit(line[:1], []byte(strconv.Itoa(len(line)-20)))
			t.EmitInt([]byte("setups"), int64(setups))
			return nil
		},
		Combine: func(_, b int64) int64 { return b },
	}
	files := &app.App{
		Blocks: true,
		Map: func(t *app.Task, block []byte) error {
			for line := range bytes.Lines(block) {
				t.EmitInt([]byte(filepath.Base(t.File())), int64(len(line)))
			}
			return nil
		},
		CombineBytes: func(_, value []byte) ([]byte, error) { return value, nil },
	}
	reduced := newConcatApp()
	reduced.Reduce = func(t *app.Task, key []byte, values iter.Seq[[]byte]) error {
		for value := range values {
			t.Emit(key, value)
			t.EmitInt(append(key, '#'), int64(len(value)))
			t.Count("keys", 1)
		}
		return nil
	}
	halved := newWordCountApp()
	halved.Reduce = func(t *app.Task, key []byte, values iter.Seq[[]byte]) error {
		for value := range values {
			t.Emit(key, append(value, ".5"...))
		}
		return nil
	}
	return []*app.App{newWordCountApp(), newConcatApp(), last, files, reduced, halved}
}

func generateText(r *rand.Rand) string {
	fragments := []string{"a", "e", "é", "x", "y", "z", " ", " ", "\n", "\r\n", "\x00", "q\xff", "\t", "longerthanfifteenbytes"}
	var text strings.Builder
	for range r.IntN(1 << r.IntN(12)) {
		text.WriteString(fragments[r.IntN(len(fragments))])
	}
	return text.String()
}

// startFlakyProxy returns the address of a proxy whose connections break after a random
// number of bytes in either direction.
func startFlakyProxy(t *testing.T, to Address, seed uint64) Address {
	at := newSocketAddress(t)
	listener, err := net.Listen("unix", at.Addr)
	requireNoError(t, err)
	var wg sync.WaitGroup
	t.Cleanup(func() { listener.Close(); wg.Wait() })
	wg.Go(func() {
		r := rand.New(rand.NewPCG(seed, 1))
		for n := 0; ; n++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", to.Addr)
			if err != nil {
				client.Close()
				continue
			}
			up, down := r.Int64N(5000), r.Int64N(1000)
			if n%3 == 2 { // enough for any one batch, so that the sender makes progress
				up, down = 1<<20, 1000
			}
			relay := func(to, from net.Conn, limit int64) {
				io.CopyN(to, from, limit)
				client.Close()
				server.Close()
			}
			wg.Go(func() { relay(server, client, up) })
			wg.Go(func() { relay(client, server, down) })
		}
	})
	return at
}

func TestEqualsBatchJob(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			kind, dir := int(seed)%len(newTestApps()), t.TempDir()
			job := mrtest.Job{Params: map[string]string{"pattern": "a.*z"}}
			config := Config{Address: newSocketAddress(t), Params: job.Params, compactionSlack: 1 << r.IntN(16)}
			if r.IntN(3) > 0 {
				config.State = filepath.Join(dir, "state")
			}
			restart := func() *testServer {
				a := newTestApps()[kind]
				a.ID, config.Mappers, config.Reducers = "app", 1+r.IntN(4), 1+r.IntN(5)
				return startServer(t, a, config)
			}
			server := restart()
			client := Client{Address: startFlakyProxy(t, config.Address, seed), batchSize: 1 << r.IntN(12)}
			for range 3 {
				var paths []string
				for range 1 + r.IntN(12) {
					text := generateText(r)
					paths = append(paths, writeFile(t, dir, fmt.Sprint(len(job.Inputs)), text))
					job.Inputs = append(job.Inputs, mrtest.Input{Name: paths[len(paths)-1], Text: text})
				}
				sent := make(chan error)
				go func() { sent <- client.Send(t.Context(), paths, nil) }()
				if config.State != "" && r.IntN(2) == 0 {
					server.showResults(1) // lets the sender make progress
					requireNoError(t, server.shutDown())
					server = restart()
				}
				requireNoError(t, <-sent)

				expected, err := mrtest.Run(t.Context(), newTestApps()[kind], job)
				requireNoError(t, err)
				var actual strings.Builder
				counters, err := server.Show(t.Context(), &actual, 0)
				requireNoError(t, err)
				if actual.String() != expected.Output || !maps.Equal(counters, expected.Counters) {
					t.Fatalf("got %v %q\nexpected %v %q", counters, &actual, expected.Counters, expected.Output)
				}
			}
		})
	}
}

func TestTopEqualsSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	a := newConcatApp()
	a.CombineBytes, a.Combine = nil, addIntegers
	server := startServer(t, a, Config{Reducers: 3})
	type pair struct {
		key string
		n   int64
	}
	var pairs []pair
	for i := range 2000 {
		// Near 1<<62, adjacent integers round to the same float64.
		pairs = append(pairs, pair{fmt.Sprint("k", i), r.Int64N(40) + (r.Int64N(3)-1)<<62})
	}
	text := func(pairs []pair) (s string) {
		var b strings.Builder
		for _, p := range pairs {
			fmt.Fprintln(&b, p.key, p.n)
		}
		return b.String()
	}
	requireNoError(t, server.sendText(text(pairs)))
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(cmp.Compare(b.n, a.n), cmp.Compare(a.key, b.key)) })
	for _, n := range []int{1, 2, 10, 999, 1000, 2000, 1 << 62} {
		if actual, expected := server.showResults(n), text(pairs[:min(n, len(pairs))]); actual != expected {
			t.Errorf("top %d: got %.200q, expected %.200q", n, actual, expected)
		}
	}
}

func TestTopOfOtherValues(t *testing.T) {
	const ranked = "g 1e3\nf 10 apples\ne 9.5\nd 9\nh .5\nc -2\na inf\nb\ni 3x\n"
	server := startServer(t, newConcatApp(), Config{})
	requireNoError(t, server.sendText(ranked))
	if actual := server.showResults(20); actual != ranked {
		t.Errorf("got %q, expected %q", actual, ranked)
	}
}
