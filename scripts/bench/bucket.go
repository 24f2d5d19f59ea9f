package main

import (
	"cmp"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"mapreduce/mr/miniotest"
)

const (
	bucketPath = miniotest.Remote + ":" + miniotest.Bucket
	bucketURL  = "s3://" + miniotest.Bucket

	addedLatency = 30 * time.Millisecond
)

// newBucketSuite measures jobs whose inputs, work directory and results are in a MinIO on loopback.
func newBucketSuite() suite {
	const job = "mrrun -out " + bucketURL + "/out wc " + bucketURL + "/in/"
	const copies = "rclone copy " + bucketPath + "/in copy; mrrun -out results wc copy; rclone copy results " + bucketPath + "/out"
	direct := newBucketVariant("mrrun wc on the bucket", job, false, 0)
	copied := newBucketVariant("rclone copy, mrrun wc, rclone copy", copies, false, 0).withCheck(compareWithBaseline(digestLineSet)).withTarget(getWallSeconds, newLowerBound(1.3))
	scratch := newBucketVariant("the same with a local -work", strings.Replace(job, "mrrun", "mrrun -work scratch", 1), false, 0).withTarget(getWallSeconds, target{})
	large := newGeneratedInput("large-objects", 1e9, 8, generateJSONLog)
	small := newGeneratedInput("small-objects", 100e6, 5000, generateJSONLog)
	return suite{"bucket", "A ratio is that run's wall time divided by that of the row's first run.", []row{
		{name: "large", input: large, variants: []variant{direct, copied, scratch}},
		{name: "small", input: small, variants: []variant{direct, copied, scratch}},
		{name: "small-latency", input: small, countRounds: runOnce, variants: []variant{
			newBucketVariant("mrrun wc, with 30 ms added to each request", job, true, addedLatency),
			newBucketVariant("rclone copy, mrrun wc, rclone copy, likewise", copies, true, addedLatency).withCheck(compareWithBaseline(digestLineSet)).withTarget(getWallSeconds, target{}),
		}},
		{name: "latency", input: large, variants: []variant{
			newBucketVariant("mrrun wc, through a proxy", job, true, 0),
			newBucketVariant("with 30 ms added to each request", job, true, addedLatency).withCheck(compareWithBaseline(digestLineSet)).withTarget(getWallSeconds, newUpperBound(1.3)),
		}},
	}}
}

// newBucketVariant returns a variant that times script between uploading the input to in/ of a
// new server and downloading its out/. A proxy adds latency to each request, and counts them.
func newBucketVariant(name, script string, usesProxy bool, latency time.Duration) variant {
	return variant{name: name, requiredProgram: "minio", run: func(t *trial) error {
		server, err := miniotest.StartServer()
		if err != nil {
			return err
		}
		defer server.Close()
		proxy, endpoint := server.StartProxy(), server.URL
		defer proxy.Close()
		if usesProxy {
			endpoint = proxy.URL
		}
		t.env = append(t.env, miniotest.ListVariables(endpoint)...)
		// An object that is younger than two seconds may delay a job.
		if err := t.runScript("rclone copy --transfers 16 --no-check-dest --s3-no-head in/ " + bucketPath + "/in; sleep 2"); err != nil {
			return err
		}
		var requestCount atomic.Int64
		proxy.SetPolicy(func(*http.Request) miniotest.Fault {
			requestCount.Add(1)
			time.Sleep(latency)
			return miniotest.NoFault
		})
		t.restartClock()
		if err := cmp.Or(t.runScript(script), t.stopClock()); err != nil {
			return err
		}
		if usesProxy {
			t.reportMetric("requests", float64(requestCount.Load()), target{})
		}
		timed := t.sample
		defer func() { t.sample = timed }()
		return t.runScript("rclone copy " + bucketPath + "/out out")
	}}
}
