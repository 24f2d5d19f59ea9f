package mr

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/miniotest"
)

// TestObjectStorage shares one server among its subtests, each of which has a prefix.
func TestObjectStorage(t *testing.T) {
	if useMemoryTempDirectory(t); os.Getenv("GOTMPDIR") != "" {
		t.Setenv("TMPDIR", os.Getenv("GOTMPDIR")) // for the data of the server
	}
	server, err := miniotest.StartServer()
	if errors.Is(err, miniotest.ErrNotInstalled) {
		t.Skip(err)
	}
	requireNoError(t, err)
	defer server.Close()
	proxy := server.StartProxy()
	defer proxy.Close()
	for _, variable := range miniotest.ListVariables(proxy.URL) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	tests := map[string]func(*bucketFixture){
		"Locations": testLocations, "AppForms": testAppForms, "Stages": testStages, "Listing": testListing,
		"LongListing": testLongListing, "SideInputs": testSideInputs, "ResultsAsInput": testResultsAsInput,
		"EarlierResults": testEarlierResults, "ReplacedInput": testReplacedInput, "AccessErrors": testAccessErrors,
		"TransientFaults": testTransientFaults, "Resume": testResume, "LostMapOutput": testLostMapOutput,
		"CrashAtEachWrite": testCrashAtEachWrite, "Profile": testProfile, "OrphanedAttempt": testOrphanedAttempt,
		"SecondJob": testSecondJob, "FrozenPublication": testFrozenPublication, "StaleRemoval": testStaleRemoval,
		"RemovalBeforeSuccess": testRemovalBeforeSuccess, "ReplacedWithinSecond": testReplacedWithinSecond,
		"IncompleteUploads": testIncompleteUploads, "ExpiredTemporary": testExpiredTemporary, "StalledRemoval": testStalledRemoval,
		"RangeReads": testRangeReads, "BatchDownloads": testBatchDownloads, "ReplacedLargeInput": testReplacedLargeInput,
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			defer proxy.SetPolicy(nil)
			tests[name](&bucketFixture{t, proxy, "s3://" + miniotest.Bucket + "/" + name, t.TempDir()})
		})
	}
}

// A bucketFixture has a prefix and a local directory with the same inputs, in "in".
type bucketFixture struct {
	*testing.T
	proxy          *miniotest.Proxy
	url, directory string
}

// getConfiguredURL returns b.url through a remote of the rclone configuration.
func (b *bucketFixture) getConfiguredURL() string {
	return strings.Replace(b.url, "s3://", "rclone://"+miniotest.Remote+"/", 1)
}

// writeInputs creates the files both locally and in the bucket.
func (b *bucketFixture) writeInputs(contents map[string]string) {
	names := slices.Collect(maps.Keys(contents))
	requireNoError(b, parallel.ForEach(len(names), rclone.Concurrency, func(index int) error {
		localPath := filepath.Join(b.directory, "in", names[index])
		os.MkdirAll(filepath.Dir(localPath), 0o777)
		return errors.Join(os.WriteFile(localPath, []byte(contents[names[index]]), 0o666), rclone.Copy(b.Context(), localPath, b.url+"/in/"+names[index]))
	}))
}

// newJob returns a job with three small inputs, all of whose files are in the bucket.
func (b *bucketFixture) newJob() Job {
	b.writeInputs(map[string]string{"0": generateLines("a", 20), "1": generateLines("b", 20), "2": generateLines("c", 20)})
	return Job{Inputs: []string{b.url + "/in"}, Out: b.url + "/out", Reduces: 2, Workers: 2, Split: 4096}
}

// readTree returns the content of each file below a directory or URL.
func (b *bucketFixture) readTree(root string) map[string]string {
	b.Helper()
	root, _ = fspath.Abs(root)
	entries, err := rclone.List(b.Context(), root, true)
	requireNoError(b, err)
	contents := map[string]string{}
	for _, entry := range entries {
		content, err := rclone.ReadFile(b.Context(), root+"/"+entry.Path)
		requireNoError(b, err)
		contents[entry.Path] = string(content)
	}
	return contents
}

// readResults is readTree without the work directory, and with an empty _SUCCESS.
func (b *bucketFixture) readResults(root string) map[string]string {
	contents := b.readTree(root)
	maps.DeleteFunc(contents, func(name, _ string) bool { return strings.HasPrefix(name, ".mr-work/") })
	if _, isComplete := contents["_SUCCESS"]; isComplete {
		contents["_SUCCESS"] = ""
	}
	return contents
}

// runLocally returns the results and the summary of job on the local inputs.
func (b *bucketFixture) runLocally(a *App, job Job) (map[string]string, *Summary) {
	b.Helper()
	job.Out, job.Work, job.Inputs, job.Log = b.TempDir(), "", slices.Clone(job.Inputs), nil
	for index, name := range job.Inputs {
		if _, relative, isInput := strings.Cut(name, path.Base(b.url)+"/in"); isInput && fspath.IsURL(name) {
			job.Inputs[index] = b.directory + "/in" + relative
		}
	}
	if stdin, ok := job.Stdin.(*strings.Reader); ok {
		job.Stdin = new(*stdin)
	}
	summary, err := Run(b.Context(), a, job)
	requireNoError(b, err)
	return b.readResults(job.Out), summary
}

// expectLocalResults runs job, and checks that it leaves just the files that it does locally.
func (b *bucketFixture) expectLocalResults(a *App, job Job) *Summary {
	b.Helper()
	expected, expectedSummary := b.runLocally(a, job)
	summary, err := Run(b.Context(), a, job)
	requireNoError(b, err)
	actual := b.readTree(job.Out)
	if !strings.Contains(actual["_SUCCESS"], summary.Job) {
		b.Fatalf("_SUCCESS is %q, expected that of job %s", actual["_SUCCESS"], summary.Job)
	}
	if actual["_SUCCESS"] = ""; !maps.Equal(actual, expected) || !maps.Equal(summary.Counters, expectedSummary.Counters) {
		b.Fatalf("got %.80q with %v,\nexpected %.80q with %v", actual, summary.Counters, expected, expectedSummary.Counters)
	}
	if job.Work != "" {
		b.expectEmpty(job.Work)
	}
	return summary
}

func (b *bucketFixture) expectEmpty(root string) {
	b.Helper()
	if remaining := b.readTree(root); len(remaining) > 0 {
		b.Fatalf("%s has %.20q, expected no file", root, remaining)
	}
}

// removeObjects removes those below root whose relative names contain part, and returns their number.
func (b *bucketFixture) removeObjects(root, part string) (removedCount int) {
	entries, err := rclone.List(b.Context(), root, true)
	requireNoError(b, err)
	for _, entry := range entries {
		if strings.Contains(entry.Path, part) {
			requireNoError(b, rclone.Remove(b.Context(), root+"/"+entry.Path))
			removedCount++
		}
	}
	return removedCount
}
