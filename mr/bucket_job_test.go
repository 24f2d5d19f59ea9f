package mr

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/miniotest"
)

func testLocations(b *bucketFixture) {
	job := b.newJob()
	configuredURL := b.getConfiguredURL()
	b.Setenv("RCLONE_CONFIG_DISK_TYPE", "alias")
	b.Setenv("RCLONE_CONFIG_DISK_REMOTE", b.directory)
	for index, locations := range [][3]string{
		{b.url, b.url, ""}, {b.url, b.url, b.url}, {b.url, b.url, b.directory}, {b.directory, b.directory, b.url},
		{b.directory, b.directory, b.directory}, {configuredURL, configuredURL, b.url}, {b.directory, "rclone://disk", ""},
	} {
		job.Inputs, job.Out, job.Work = []string{locations[0] + "/in"}, fmt.Sprint(locations[1], "/out", index), ""
		if locations[2] != "" {
			job.Work = locations[2] + "/work"
		}
		b.expectLocalResults(newRoutingApp(), job)
	}
	for _, work := range []string{b.url + "/work", b.directory + "/work"} {
		var stdout bytes.Buffer
		job.Out, job.Work, job.Stdout = "-", work, &stdout
		expected, _ := b.runLocally(newWordsApp(), job)
		_, err := Run(b.Context(), newWordsApp(), job)
		if requireNoError(b, err); stdout.String() != expected["mr-out-0"]+expected["mr-out-1"] {
			b.Errorf("-work %s printed %q, expected %q", work, &stdout, expected)
		}
		b.expectEmpty(work)
	}
}

func testAppForms(b *bucketFixture) {
	gzipPath := b.directory + "/text.gz"
	writeGzip(b, gzipPath, generateLines("compressed", 6000))
	compressed, err := os.ReadFile(gzipPath)
	requireNoError(b, err)
	b.writeInputs(map[string]string{"large/0": generateLines("first plain", 70000), "large/1": generateLines("second plain", 70000), "text.gz": string(compressed), "small/a": "\ufeffa b\r\nc", "small/empty": ""})
	sorter, decoder := newCopyApp(), newWordsApp()
	sorter.TotalOrder, sorter.Reduce, decoder.Decoder = true, newWordsApp().Reduce, "tr a-z A-Z"
	for index, test := range []struct {
		app    *App
		inputs string
		job    Job
	}{
		{sorter, "large/0", Job{Split: 300_000, Reduces: 2}},
		{newCopyApp(), "large", Job{Split: 2_000_000, MapOnly: true, Reduces: 1}},
		{newCopyApp(), "large", Job{Limit: 5, MapOnly: true}},
		{newWordsApp(), "text.gz", Job{Split: 32 << 10, Reduces: 2, Compress: "gzip", OutputFormat: "csv"}},
		{newCommandsApp(), "small", Job{Reduces: 2}},
		{decoder, "small", Job{Reduces: 2}},
		{newClassicApp(), "", Job{Reduces: 2, Stdin: strings.NewReader("a b a\n")}},
		{newWordsApp(), "", Job{Reduces: 2, Stdin: strings.NewReader("a b a\n")}},
	} {
		job := test.job
		if job.Inputs, job.Out, job.Workers = []string{b.url + "/in/" + test.inputs}, fmt.Sprint(b.url, "/out", index), 2; job.Stdin != nil {
			job.Inputs = []string{"-"}
		}
		b.expectLocalResults(test.app, job)
	}
}

func testListing(b *bucketFixture) {
	b.writeInputs(map[string]string{
		"a b.txt": "1\n", "a+b%20.txt": "2\n", "día=1/日本?#.txt": "3\n", "día=1/deep/x.csv": "4\n", "[x].csv": "5\n",
		"_tmp/x.txt": "6\n", ".hidden": "7\n", "_day=2/part": "8\n", "a.txt._COPYING_": "9\n",
	})
	listNames := func(root, argument string, options input.ListOptions) (names []string, _ error) {
		files, err := input.ListFiles(b.Context(), []string{root + "/in" + argument}, options)
		for _, file := range files {
			names = append(names, fmt.Sprint(strings.TrimPrefix(file.Name, root), " ", file.Size))
		}
		return names, err
	}
	for _, options := range []input.ListOptions{{}, {Hidden: true, Include: []string{"*.txt"}}} {
		for _, argument := range []string{"", "/", "/*", "/*/", "/**/*.txt", "/**", "/*.{txt,csv}", "/d*/deep/x.csv", "/[x].csv", "/a b.txt", "/a", "/none/*", "/a b.txt/"} {
			expected, expectedErr := listNames(b.directory, argument, options)
			if actual, err := listNames(b.url, argument, options); !slices.Equal(actual, expected) || (err == nil) != (expectedErr == nil) {
				b.Errorf("%q lists %q, %v; expected %q, %v", argument, actual, err, expected, expectedErr)
			}
		}
	}
	b.expectLocalResults(newWordsApp(), Job{Inputs: []string{b.url + "/in"}, Out: b.url + "/out + %é", Reduces: 1})
}

func testLongListing(b *bucketFixture) {
	contents := map[string]string{"mark": "\ufeffa b\n", "cr": "a\rb\r", "utf16": "\xff\xfea\x00\n\x00"}
	for index := range 1001 {
		contents[fmt.Sprint("d/", index)] = fmt.Sprintln("word", index)
	}
	b.writeInputs(contents)
	var readCount atomic.Int64
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, "/in/d/500") {
			readCount.Add(1)
		}
		return miniotest.NoFault
	})
	b.expectLocalResults(newWordsApp(), Job{Inputs: []string{b.url + "/in"}, Out: b.url + "/out", Reduces: 2, Workers: 1})
	if readCount.Load() != 1 {
		b.Errorf("a small object was read %d times, expected once", readCount.Load())
	}
}

func testStages(b *bucketFixture) {
	job := b.newJob()
	job.Overwrite = true
	b.expectLocalResults(newLoopApp(3, ignoreRound), job)
	job.Inputs = []string{b.url + "/in/0", b.url + "/in/[12]"}
	stages := listRandomStages(newRandomSource(0, "job"))
	b.expectLocalResults(&App{Stages: stages, Drive: func(driver Driver) error {
		for _, stage := range stages {
			driver.RunStage(stage.Name)
		}
		return nil
	}}, job)
	job.Inputs, job.Stdin = []string{"-"}, strings.NewReader("a b a\n")
	b.expectLocalResults(newLoopApp(1, ignoreRound), job)
}

func testSideInputs(b *bucketFixture) {
	job := b.newJob()
	for _, name := range []string{"a/table", "b/table", "b/other"} {
		requireNoError(b, rclone.WriteFile(b.Context(), b.url+"/side/"+name, []byte(name)))
	}
	job.Files, job.Cache = []string{b.url + "/side"}, b.TempDir()
	a := newHookedApp(func(t *Task, _ string) error {
		table, tableErr := t.ReadFile(b.url + "/side/b/table")
		other, err := t.ReadFile("other")
		t.Count(string(table)+" "+string(other), 1)
		return errors.Join(tableErr, err)
	})
	if summary := b.expectLocalResults(a, job); summary.Counters["b/table b/other"] != 60 {
		b.Errorf("got the counters %v, expected the content of both side inputs for 60 lines", summary.Counters)
	}
	job.Out, job.MapOnly = b.url+"/commands", true
	b.expectLocalResults(&App{Mapper: `cat "$MR_REMOTE_FILES/` + b.url + `/side/a/table"`}, job)
}

func testResultsAsInput(b *bucketFixture) {
	job := b.newJob()
	job.Out, job.Overwrite = b.url+"/in", true
	for range 2 { // the second run must not read the results of the first
		summary, err := Run(b.Context(), newWordsApp(), job)
		if requireNoError(b, err); summary.Counters["lines \xff"] != 60 {
			b.Fatalf("got the counters %v, expected 60 lines", summary.Counters)
		}
	}
	job.Inputs, job.Out = []string{b.url + "/in/mr-out-*"}, b.url+"/out"
	_, err := Run(b.Context(), newCopyApp(), job)
	requireNoError(b, err)
	b.removeObjects(b.url+"/in", "mr-out-1")
	if _, err = Run(b.Context(), newCopyApp(), job); !errors.As(err, new(*input.Error)) {
		b.Fatalf("got the error %v for incomplete results, expected an input error", err)
	}
}

func testEarlierResults(b *bucketFixture) {
	job := b.newJob()
	b.expectLocalResults(newRoutingApp(), job)
	_, err := Run(b.Context(), newWordsApp(), job)
	expectError(b, err, manifest.ErrResultsExist)
	job.Overwrite, job.Reduces = true, 1
	b.expectLocalResults(newWordsApp(), job)

	for _, name := range []string{"_SUCCESS", "_SKIPPED", "mr-out-0.csv"} {
		job.Out, job.OutputFormat = b.url+"/foreign"+name, "csv"
		requireNoError(b, rclone.WriteFile(b.Context(), job.Out+"/"+name, nil))
		_, err = Run(b.Context(), newWordsApp(), job)
		expectError(b, err, manifest.ErrForeignFile, name)
		if actual := b.readTree(job.Out); !maps.Equal(actual, map[string]string{name: ""}) {
			b.Errorf("%s has %q, expected only %s", job.Out, actual, name)
		}
	}
}

func testReplacedInput(b *bucketFixture) {
	for _, replacement := range []string{generateLines("C", 20), "shorter\n"} {
		job := b.newJob()
		job.Workers = 1
		var isReplaced atomic.Bool
		_, err := Run(b.Context(), newHookedApp(func(t *Task, _ string) error {
			if t.File() == b.url+"/in/2" && !isReplaced.Swap(true) {
				return rclone.WriteFile(b.Context(), t.File(), []byte(replacement))
			}
			return nil
		}), job)
		expectErrorText(b, err, b.url+"/in/2", "was replaced")
	}
}

func testAccessErrors(b *bucketFixture) {
	job := b.newJob()
	expectRejection := func(change func(job *Job), expected error) {
		b.Helper()
		changed := job
		change(&changed)
		_, err := Run(b.Context(), newHookedApp(func(*Task, string) error { return errors.New("a map has run") }), changed)
		if expectError(b, err, expected); strings.Contains(err.Error(), "secret") {
			b.Errorf("the error %q has a credential", err)
		}
	}
	expectRejection(func(job *Job) { job.Inputs = []string{"s3://missing/in"} }, rclone.ErrNoBucket)
	expectRejection(func(job *Job) { job.Inputs = []string{b.url + "/missing"} }, fs.ErrNotExist)
	expectRejection(func(job *Job) { job.Out = "s3://missing/out" }, rclone.ErrNoBucket)
	expectRejection(func(job *Job) { job.Work = "s3://missing/work" }, rclone.ErrNoBucket)
	expectRejection(func(job *Job) { job.Out = "s3://key:secret@bucket/out" }, ErrUsage)
	expectRejection(func(job *Job) { job.Out = "gs://bucket/out" }, ErrUsage)
	b.expectEmpty(job.Out)
	b.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		if request.Method == http.MethodPut {
			return miniotest.Deny
		}
		return miniotest.NoFault
	})
	expectRejection(func(*Job) {}, fs.ErrPermission)
	b.Setenv("AWS_SECRET_ACCESS_KEY", "incorrect-secret")
	expectRejection(func(*Job) {}, fs.ErrPermission)
	b.Setenv("AWS_SECRET_ACCESS_KEY", "unused-secret")
	b.Setenv("PATH", b.directory)
	expectRejection(func(*Job) {}, rclone.ErrNotInstalled)
}

func testProfile(b *bucketFixture) {
	job, credentialsPath := b.newJob(), b.directory+"/credentials"
	credentials := fmt.Sprintf("[tests]\naws_access_key_id = %s\naws_secret_access_key = %s\n", miniotest.AccessKey, miniotest.SecretKey)
	requireNoError(b, os.WriteFile(credentialsPath, []byte(credentials), 0o600))
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_PROFILE": "tests", "AWS_SHARED_CREDENTIALS_FILE": credentialsPath} {
		b.Setenv(name, value)
	}
	job.Keep = true
	_, err := Run(b.Context(), newWordsApp(), job)
	requireNoError(b, err)
	for name, content := range b.readTree(job.Out) {
		if strings.Contains(content, miniotest.SecretKey) || strings.Contains(content, miniotest.AccessKey) {
			b.Errorf("%s has a credential", name)
		}
	}
}
