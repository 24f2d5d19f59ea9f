package mr

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	seedFlag  = flag.Int("seed", 0, "run only the simulated schedule or random job with this `number`")
	seedsFlag = flag.Int("seeds", 0, "run this `many` simulated schedules or random jobs")
)

// forEachSeed runs test for the seeds from 1 to defaultCount, side by side, or for those that
// the flags ask for. It returns how many that were.
func forEachSeed(t *testing.T, defaultCount int, test func(t *testing.T, seed uint64)) int {
	info, _ := debug.ReadBuildInfo()
	if testing.Short() || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		defaultCount /= 10
	}
	first, last := 1, defaultCount
	if *seedFlag > 0 {
		first, last = *seedFlag, *seedFlag
	} else if *seedsFlag > 0 {
		last = *seedsFlag
	}
	useMemoryTempDirectory(t)
	testName := t.Name()
	t.Run("seed", func(t *testing.T) {
		for seed := first; seed <= last; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				defer func() {
					if t.Failed() {
						t.Logf("to replay: go test ./mr -cpu 1 -count 10 -run %s -seed %d", testName, seed)
					}
				}()
				test(t, uint64(seed))
			})
		}
	})
	return last - first + 1
}

// useMemoryTempDirectory puts a test's directories where files and syncs cost least, if /dev/shm has
// the capacity and GOTMPDIR is not set.
func useMemoryTempDirectory(t *testing.T) {
	var fs syscall.Statfs_t
	if os.Getenv("GOTMPDIR") == "" && syscall.Statfs("/dev/shm", &fs) == nil && fs.Bavail*uint64(fs.Bsize) > 1<<30 {
		t.Setenv("GOTMPDIR", "/dev/shm")
	}
}

// A randomSource generates the random numbers of one actor in a test.
type randomSource struct {
	owner string
	mu    sync.Mutex
	rand  *rand.Rand
}

func newRandomSource(seed uint64, owner string) *randomSource {
	h := fnv.New64()
	h.Write([]byte(owner))
	return &randomSource{owner: owner, rand: rand.New(rand.NewPCG(seed, h.Sum64()))}
}

func (d *randomSource) drawInt(limit int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(limit)
}

func (d *randomSource) drawBool(p float64) bool { return float64(d.drawInt(1e6)) < p*1e6 }

func (d *randomSource) drawDuration(limit time.Duration) time.Duration {
	return time.Duration(1 + d.drawInt(int(limit)))
}

func pickOne[T any](d *randomSource, choices ...T) T { return choices[d.drawInt(len(choices))] }
