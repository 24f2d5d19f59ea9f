package mr

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/miniotest"
)

func testTransientFaults(b *bucketFixture) {
	job := b.newJob()
	b.Setenv("RCLONE_TIMEOUT", "1s")
	faults := []miniotest.Fault{miniotest.Throttle, miniotest.FailRequest, miniotest.Reset, miniotest.LoseReply, miniotest.Truncate}
	var faultCount atomic.Int64
	var seenRequests sync.Map
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		name := request.Method + request.URL.String()
		if _, isRepeated := seenRequests.LoadOrStore(name, true); isRepeated {
			return miniotest.NoFault
		} else if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, "/in/1") {
			return miniotest.Stall
		}
		return faults[faultCount.Add(1)%int64(len(faults))]
	})
	b.expectLocalResults(newWordsApp(), job)
}

// interruptAfterMaps runs job, with one worker, until its first reduce.
func (b *bucketFixture) interruptAfterMaps(job Job) {
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	a := newWordsApp()
	a.Reduce = func(*Task, []byte, iter.Seq[[]byte]) error {
		cancel()
		return ctx.Err()
	}
	_, err := Run(ctx, a, job)
	expectError(b, err, context.Canceled)
}

func testResume(b *bucketFixture) {
	job := b.newJob()
	for index, work := range []string{"", b.url + "/work", b.directory + "/work"} {
		job.Out, job.Work = fmt.Sprint(b.url, "/out", index), work
		b.interruptAfterMaps(job)
		b.interruptAfterMaps(job) // the second journal continues the first
		if summary := b.expectLocalResults(newWordsApp(), job); summary.Phases[0].Resumed != 3 {
			b.Errorf("-work %q: got %+v, expected 3 resumed maps", work, summary.Phases[0])
		}
	}
	job.Out, job.Work = b.url+"/changed", ""
	b.interruptAfterMaps(job)
	b.writeInputs(map[string]string{"1": generateLines("B", 20)})
	b.expectLocalResults(newWordsApp(), job)
}

func testLostMapOutput(b *bucketFixture) {
	job := b.newJob()
	b.interruptAfterMaps(job)
	if b.removeObjects(job.Out, "mr-1-all") == 0 {
		b.Fatalf("found no packed output of map 1 in %.20q", b.readTree(job.Out))
	}
	b.expectLocalResults(newWordsApp(), job)
}

// testCrashAtEachWrite denies all requests from each write of a publication on, as if the
// coordinator had been killed there.
func testCrashAtEachWrite(b *bucketFixture) {
	oldJob := b.newJob()
	oldJob.Reduces, oldJob.Overwrite, oldJob.Inputs, oldJob.Workers = 3, true, []string{b.url + "/in/0"}, 1
	job := oldJob
	job.Reduces, job.Inputs = 2, []string{b.url + "/in/1"}
	oldResults, _ := b.runLocally(newWordsApp(), oldJob)
	newResults, _ := b.runLocally(newWordsApp(), job)
	for crashIndex, hasCrashed := int64(1), true; hasCrashed; crashIndex++ {
		_, err := Run(b.Context(), newWordsApp(), oldJob)
		requireNoError(b, err)
		var writeCount atomic.Int64
		var hasIntent atomic.Bool
		b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
			path, isWrite := request.URL.Path, request.Method == http.MethodPut || request.Method == http.MethodDelete
			isRedundant := request.Method == http.MethodDelete && strings.Contains(path, "/.mr-work/") && !strings.Contains(path, "/journal/")
			if isWrite && !isRedundant && (writeCount.Load() > 0 || strings.Contains(path, "/new/")) {
				writeCount.Add(1)
			}
			if writeCount.Load() >= crashIndex {
				return miniotest.Deny
			}
			hasIntent.CompareAndSwap(false, strings.Contains(path, "/intent/"))
			return miniotest.NoFault
		})
		Run(b.Context(), newWordsApp(), job) // it succeeds if the crash follows _SUCCESS
		b.proxy.SetPolicy(nil)
		hasCrashed = writeCount.Load() >= crashIndex
		actual := b.readResults(job.Out)
		if _, isComplete := actual["_SUCCESS"]; !maps.Equal(actual, oldResults) && (!hasIntent.Load() || isComplete && !maps.Equal(actual, newResults)) {
			b.Fatalf("a crash at write %d left %.40q", crashIndex, actual)
		}
		if !isSubset(actual, oldResults) && !isSubset(actual, newResults) {
			b.Fatalf("a crash at write %d left old and new results: %.40q", crashIndex, actual)
		}
		b.removeObjects(job.Out, "/token") // instead of waiting for the lease to expire
		b.expectLocalResults(newWordsApp(), job)
	}
}

func isSubset(subset, superset map[string]string) bool {
	union := maps.Clone(superset)
	maps.Copy(union, subset)
	return maps.Equal(union, superset)
}

func testSecondJob(b *bucketFixture) {
	job := b.newJob()
	job.Deadline = 15 * time.Second // within which a renewal must arrive, also on a loaded machine
	var once sync.Once
	_, err := Run(b.Context(), newHookedApp(func(*Task, string) error {
		once.Do(func() {
			if _, err := Run(b.Context(), newCopyApp(), job); !errors.Is(err, workdir.ErrLocked) {
				b.Errorf("the second job got the error %v, expected %v", err, workdir.ErrLocked)
			}
		})
		return nil
	}), job)
	requireNoError(b, err)
}

// testFrozenPublication holds a job's copy of a result, and stops its renewals, until another job
// has taken over and published.
func testFrozenPublication(b *bucketFixture) {
	job := b.newJob()
	job.Overwrite = true
	frozenJob := job
	frozenJob.Deadline = 2 * time.Second
	var isFrozen atomic.Bool
	frozen, thawed, frozenErr := make(chan struct{}), make(chan struct{}), make(chan error)
	thaw := sync.OnceFunc(func() { close(thawed) })
	defer thaw()
	var frozenRun atomic.Pointer[string]
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		requestPath := request.URL.Path
		frozenRun.CompareAndSwap(nil, findRunPrefix(requestPath))
		switch {
		case request.Method != http.MethodPut:
		case strings.HasSuffix(requestPath, "/lease") && strings.HasPrefix(requestPath, *frozenRun.Load()):
			return miniotest.Deny
		case strings.HasSuffix(requestPath, "/out/mr-out-1") && request.Header.Get("X-Amz-Copy-Source") != "" && !isFrozen.Swap(true):
			close(frozen)
			<-thawed
		}
		return miniotest.NoFault
	})
	go func() {
		_, err := Run(b.Context(), newWordsApp(), frozenJob)
		frozenErr <- err
	}()
	select {
	case <-frozen:
	case err := <-frozenErr:
		b.Fatalf("the first job ended before its publication, with %v", err)
	}
	job.Inputs = []string{b.url + "/in/0"}
	b.expectLocalResults(newWordsApp(), job)
	expected := b.readTree(job.Out)
	thaw()
	expectError(b, <-frozenErr, ErrOwnershipLost)
	if actual := b.readTree(job.Out); !maps.Equal(actual, expected) {
		b.Fatalf("the stale job left %.40q, expected %.40q", actual, expected)
	}
}

// findRunPrefix returns the directory of the token at requestPath, or nil if it is not one.
func findRunPrefix(requestPath string) *string {
	if prefix, isToken := strings.CutSuffix(requestPath, "/token"); isToken {
		return &prefix
	}
	return nil
}

func testOrphanedAttempt(b *bucketFixture) {
	attemptURL := b.url + "/attempts/run-1"
	requireNoError(b, rclone.WriteFile(b.Context(), attemptURL+"/mr-0-all-tmp", nil))
	requireNoError(b, rclone.WriteFile(b.Context(), b.url+"/journal/1/0", nil))
	requireNoError(b, workdir.RemoveOrphanedAttempt(b.Context(), attemptURL))
	if remaining := b.readTree(b.url); len(remaining) != 2 {
		b.Fatalf("got %q, expected the attempt to stay beside a journal", remaining)
	}
	b.removeObjects(b.url, "journal")
	requireNoError(b, workdir.RemoveOrphanedAttempt(b.Context(), attemptURL))
	b.expectEmpty(b.url)
}
