package mr

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/miniotest"
)

// testRangeReads covers both ways in which package rclone reads a range.
func testRangeReads(b *bucketFixture) {
	content := generateLines("range", 9000)
	size := int64(len(content))
	for _, url := range []string{b.url + "/object", b.getConfiguredURL() + "/object"} {
		requireNoError(b, rclone.WriteFile(b.Context(), url, []byte(content)))
		entry, err := rclone.Stat(b.Context(), url)
		requireNoError(b, err)
		version := entry.GetVersion()
		var isTruncated atomic.Bool
		b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
			if request.Method == http.MethodGet && !isTruncated.Swap(true) {
				return miniotest.Truncate
			}
			return miniotest.NoFault
		})
		for _, test := range []struct {
			offset, end int64
			version     *rclone.Version
			expectedErr error
		}{
			{0, size, &version, nil}, {7, size, &version, nil}, {7, 100, &version, nil}, {7, 100, nil, nil}, {7, size + 9, nil, nil},
			{size + 1, size + 9, nil, rclone.ErrChanged},
			{0, size - 1, &rclone.Version{Size: size - 1, ModTime: version.ModTime}, rclone.ErrChanged},
			{0, size + 1, &rclone.Version{Size: size + 1, ModTime: version.ModTime}, rclone.ErrChanged},
			{7, 100, &rclone.Version{Size: size, ModTime: version.ModTime - 1}, rclone.ErrChanged},
			{7, 100, &rclone.Version{Size: size, ModTime: version.ModTime + 1}, rclone.ErrChanged},
		} {
			isTruncated.Store(false)
			reader := rclone.NewReader(b.Context(), url, test.offset, test.end, test.version)
			actual, err := io.ReadAll(reader)
			if reader.Close(); !errors.Is(err, test.expectedErr) || err == nil && string(actual) != content[test.offset:min(test.end, size)] {
				b.Errorf("%s, %+v: got %d bytes and the error %v", url, test, len(actual), err)
			}
		}

		ctx, cancel := context.WithCancel(b.Context())
		b.proxy.SetPolicy(func(*http.Request) miniotest.Fault {
			cancel()
			return miniotest.Stall
		})
		_, err = io.ReadAll(rclone.NewReader(ctx, url, 0, size, &version))
		expectError(b, err, context.Canceled)
		b.proxy.SetPolicy(nil)
	}
}

func testBatchDownloads(b *bucketFixture) {
	var downloads []rclone.Download
	for _, key := range []string{"a", "A", "b/c", " d ", "#e", "é", "f.rclonelink", strings.Repeat("g/", 200) + "h", "replaced", "removed"} {
		url := b.url + "/" + key
		requireNoError(b, rclone.WriteFile(b.Context(), url, []byte(url)))
		entry, err := rclone.Stat(b.Context(), url)
		requireNoError(b, err)
		downloads = append(downloads, rclone.Download{URL: url, Version: entry.GetVersion()})
	}
	downloads = append(downloads, downloads[0], rclone.Download{URL: b.getConfiguredURL() + "/A", Version: downloads[1].Version})
	requireNoError(b, rclone.WriteFile(b.Context(), b.url+"/replaced", []byte("shorter")))
	b.removeObjects(b.url, "removed")
	rclone.DownloadAll(b.Context(), downloads, b.directory+"/batch")
	expectedErrs := map[string]error{b.url + "/replaced": rclone.ErrChanged, b.url + "/removed": os.ErrNotExist}
	for _, d := range downloads {
		content, _ := os.ReadFile(d.Path)
		expected := strings.Replace(d.URL, b.getConfiguredURL(), b.url, 1)
		if !errors.Is(d.Err, expectedErrs[d.URL]) || d.Err == nil && string(content) != expected {
			b.Errorf("%s: got %q and the error %v", d.URL, content, d.Err)
		}
	}
}

// testReplacedLargeInput replaces an object while its last range is read.
func testReplacedLargeInput(b *bucketFixture) {
	job := Job{Inputs: []string{b.url + "/in"}, Out: b.url + "/out", Reduces: 1, Workers: 1, Split: 8 << 20}
	line := strings.Repeat("a", 1023) + "\n"
	for _, job.Work = range []string{"", b.directory + "/work"} {
		b.writeInputs(map[string]string{"0": strings.Repeat(line, 1100) + "last\n"})
		_, err := Run(b.Context(), newHookedApp(func(t *Task, text string) error {
			if text == "last" {
				return rclone.WriteFile(b.Context(), t.File(), []byte(strings.Repeat(line, 1100)+"LAST\n"))
			}
			return nil
		}), job)
		expectErrorText(b, err, b.url+"/in/0", "was replaced")
	}
}
