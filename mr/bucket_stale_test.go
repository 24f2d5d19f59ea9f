package mr

import (
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/miniotest"
)

// testStaleRemoval holds a job's removal of an old result until another job has published.
func testStaleRemoval(b *bucketFixture) {
	job := b.newJob()
	job.Overwrite = true
	b.expectLocalResults(newWordsApp(), job)
	var isHeld atomic.Bool
	held, released, staleErr := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		if isResultRemoval(request) && !isHeld.Swap(true) {
			close(held)
			<-released
		}
		return miniotest.NoFault
	})
	staleJob := job
	staleJob.Deadline = time.Hour // so that it does not cancel the held request
	go func() {
		_, err := Run(b.Context(), newWordsApp(), staleJob)
		staleErr <- err
	}()
	select {
	case <-held:
	case err := <-staleErr:
		b.Fatalf("the first job ended before its publication, with %v", err)
	}
	b.removeObjects(job.Out, "/token") // instead of waiting for the lease to expire
	job.Inputs = []string{b.url + "/in/0"}
	b.expectLocalResults(newWordsApp(), job)
	expected := map[string]string{"mr-out-0": b.readTree(job.Out)["mr-out-0"]}
	release()
	expectError(b, <-staleErr, ErrOwnershipLost)
	if actual := b.readTree(job.Out); !maps.Equal(actual, expected) {
		b.Fatalf("the stale job left %.40q, expected %.40q", actual, expected)
	}
}

func isResultRemoval(request *http.Request) bool {
	return request.Method == http.MethodDelete && strings.HasSuffix(request.URL.Path, "/out/mr-out-1")
}

// testStalledRemoval checks that a job that has lost its lock meanwhile does not repeat a removal.
func testStalledRemoval(b *bucketFixture) {
	job := b.newJob()
	b.expectLocalResults(newWordsApp(), job)
	job.Overwrite, job.Deadline = true, 2*time.Second
	var removalCount atomic.Int64
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		if isResultRemoval(request) && removalCount.Add(1) == 1 {
			b.removeObjects(job.Out, "/token")
			return miniotest.Stall
		}
		return miniotest.NoFault
	})
	_, err := Run(b.Context(), newWordsApp(), job)
	if expectError(b, err, ErrOwnershipLost); b.readResults(job.Out)["mr-out-1"] == "" {
		b.Fatalf("mr-out-1 is gone after %d removals, expected it to stay", removalCount.Load())
	}
}

// testRemovalBeforeSuccess removes a new result as a stale job may, which then finds no _SUCCESS.
func testRemovalBeforeSuccess(b *bucketFixture) {
	job := b.newJob()
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, "/out/_SUCCESS") {
			rclone.Remove(b.Context(), job.Out+"/mr-out-1")
		}
		return miniotest.NoFault
	})
	_, err := Run(b.Context(), newWordsApp(), job)
	expectError(b, err, workdir.ErrResultRemoved, job.Out+"/mr-out-1")
	if _, isComplete := b.readResults(job.Out)["_SUCCESS"]; isComplete {
		b.Fatal("found a _SUCCESS, expected none beside incomplete results")
	}
	b.proxy.SetPolicy(nil)
	b.expectLocalResults(newWordsApp(), job)
}

// getRemotePath returns the name by which the program rclone reaches an s3:// URL.
func getRemotePath(url string) string { return strings.Replace(url, "s3://", miniotest.Remote+":", 1) }

// uploadInParts writes an object that has no MD5. After an error the upload stays incomplete.
func (b *bucketFixture) uploadInParts(url, content string) error {
	path := b.directory + "/upload"
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	return exec.Command("rclone", "copyto", "--s3-upload-cutoff=0", "--s3-disable-checksum", "--s3-leave-parts-on-error",
		"--s3-no-check-bucket", "--no-check-dest", "--retries=1", path, getRemotePath(url)).Run()
}

func testReplacedWithinSecond(b *bucketFixture) {
	job := Job{Inputs: []string{b.url + "/in"}, Out: b.url + "/out", Reduces: 1, Workers: 1}
	b.expectEmpty(b.url) // also starts rclone
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	requireNoError(b, b.uploadInParts(b.url+"/in/0", "first\n"))
	_, err := Run(b.Context(), newHookedApp(func(t *Task, _ string) error {
		return rclone.WriteFile(b.Context(), t.File(), []byte("other\n"))
	}), job)
	expectErrorText(b, err, b.url+"/in/0", "was replaced")
}

func testIncompleteUploads(b *bucketFixture) {
	job := b.newJob()
	configuredURL := b.getConfiguredURL()
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		if request.Method == http.MethodPost && request.URL.Query().Has("uploadId") {
			return miniotest.Deny
		}
		return miniotest.NoFault
	})
	for _, key := range []string{"/0/.mr-work/attempts/run-1/own", "/1/.mr-work/attempts/run-1/own", "/2/.mr-work/new/run/own", "/0/.mr-work.foreign"} {
		if b.uploadInParts(b.url+key, "content") == nil {
			b.Fatalf("the upload to %s succeeded, expected it to be denied", key)
		}
	}
	for _, job.Out = range []string{b.url + "/0", configuredURL + "/1"} {
		b.interruptAfterMaps(job)
		b.expectLocalResults(newWordsApp(), job)
	}
	requireNoError(b, rclone.WriteFile(b.Context(), b.url+"/2/.mr-work/runs/run/token", []byte("1ms")))
	job.Out, job.Work = b.url+"/2", b.directory+"/work"
	b.expectLocalResults(newWordsApp(), job)
	uploads, err := exec.Command("rclone", "backend", "list-multipart-uploads", getRemotePath("s3://"+miniotest.Bucket)).Output()
	if requireNoError(b, err); strings.Contains(string(uploads), "/own") || !strings.Contains(string(uploads), ".foreign") {
		b.Fatalf("got the incomplete uploads %s, expected only .mr-work.foreign", uploads)
	}
}

func testExpiredTemporary(b *bucketFixture) {
	job := b.newJob()
	job.Out, job.Work, job.Stdout = "-", b.url+"/work", io.Discard
	expected := map[string]string{".mr-scratch-stdout-live/runs/run/token": "1h", ".mr-scratch-resumable/runs/run/token": "1ms"}
	contents := map[string]string{".mr-scratch-stdout-killed/runs/run/token": "1ms", ".mr-scratch-stdout-killed/attempts/run-1/mr-0-all-tmp": ""}
	maps.Copy(contents, expected)
	for key, content := range contents {
		requireNoError(b, rclone.WriteFile(b.Context(), job.Work+"/"+key, []byte(content)))
	}
	time.Sleep(2 * time.Millisecond)
	_, err := Run(b.Context(), newWordsApp(), job)
	requireNoError(b, err)
	if actual := b.readTree(job.Work); !maps.Equal(actual, expected) {
		b.Fatalf("-work has %q, expected %q", actual, expected)
	}
}
