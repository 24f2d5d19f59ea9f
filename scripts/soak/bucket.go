package main

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"mapreduce/mr/miniotest"
)

const (
	bucketURL  = "s3://" + miniotest.Bucket + "/"
	bucketPath = miniotest.Remote + ":" + miniotest.Bucket + "/" // the same for rclone

	// bytesPerUpload is the journal growth for which the upload of an attempt stands.
	bytesPerUpload = 300
	// One request in transientFaultInterval fails, on average.
	transientFaultInterval = 50
)

// startServer returns a MinIO that has the input in root, or nil if there is none to run.
func startServer(root string) (*miniotest.Server, error) {
	server, err := miniotest.StartServer()
	if errors.Is(err, miniotest.ErrNotInstalled) {
		log.Print("soak: no run uses a bucket: ", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := runRclone(server, "copy", filepath.Join(root, inputDir), bucketPath+inputDir); err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

func runRclone(server *miniotest.Server, args ...string) (stdout []byte, _ error) {
	var stderr strings.Builder
	cmd := exec.Command("rclone", args...)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), miniotest.ListVariables(server.URL)...), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("rclone %q: %w\n%s", args, err, &stderr)
	}
	return stdout, nil
}

// A remoteOutput is the output directory of a run in a bucket. Its proxy injects transient faults
// and observes the job's progress.
type remoteOutput struct {
	server *miniotest.Server
	proxy  *miniotest.Proxy
	key    string

	uploadCount  atomic.Int64
	isPublishing atomic.Bool // since the latest start of the driver
}

// startProxy uploads the local directory out, if it exists, and starts the proxy.
func (o *remoteOutput) startProxy(out string) error {
	if pathExists(out) {
		if _, err := runRclone(o.server, "copy", out, bucketPath+o.key); err != nil {
			return err
		}
	}
	o.proxy = o.server.StartProxy()
	o.proxy.SetPolicy(func(request *http.Request) miniotest.Fault {
		switch path := request.URL.Path; {
		case request.Method != http.MethodPut:
		case strings.Contains(path, "/.mr-work/attempts/"):
			o.uploadCount.Add(1)
		case strings.Contains(path, "/.mr-work/intent/"):
			o.isPublishing.Store(true)
		}
		if rand.IntN(transientFaultInterval) > 0 {
			return miniotest.NoFault
		}
		faults := []miniotest.Fault{miniotest.Throttle, miniotest.FailRequest, miniotest.Reset, miniotest.LoseReply, miniotest.Truncate}
		return faults[rand.IntN(len(faults))]
	})
	return nil
}

// download makes the local directory out a copy of the remote one.
func (o *remoteOutput) download(out string) error {
	if err := os.RemoveAll(out); err != nil {
		return err
	}
	_, err := runRclone(o.server, "copy", bucketPath+o.key, out)
	return err
}

// readSuccess returns the current _SUCCESS of r.
func (r *run) readSuccess() ([]byte, error) {
	if r.remote == nil {
		return os.ReadFile(filepath.Join(r.out, "_SUCCESS"))
	}
	content, err := runRclone(r.remote.server, "cat", bucketPath+r.remote.key+"/_SUCCESS")
	if err == nil && len(content) == 0 {
		err = os.ErrNotExist
	}
	return content, err
}

// hasJournal reports whether a rerun would find a journal, as of the latest download.
func (r *run) hasJournal() bool {
	if r.remote == nil {
		return pathExists(r.resolveWorkPath("journal"))
	}
	firstSegments, _ := filepath.Glob(r.resolveWorkPath("journal", "*", "00000000"))
	return len(firstSegments) > 0
}
