// Package miniotest runs a MinIO server, and a proxy that injects faults, on loopback. It serves
// this module's tests and benchmarks, and is not a stable API.
package miniotest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"mapreduce/mr/internal/subprocess"
	"mapreduce/mr/internal/tempdir"
)

// The bucket that a server starts with, and its credentials.
const (
	Bucket    = "bucket"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Remote is the rclone remote that [ListVariables] defines for the server.
const Remote = "minio"

const (
	startTimeout     = 2 * time.Minute
	maxStartAttempts = 3
)

// ErrNotInstalled means that minio or rclone is not in PATH.
var ErrNotInstalled = errors.New("object storage needs minio and rclone in PATH; conda-forge has them as minio-server and rclone")

// A Server is a running MinIO. It must be closed.
type Server struct {
	URL string

	data   *tempdir.Directory
	stop   context.CancelFunc
	exited chan struct{}
}

// StartServer returns a server that accepts requests.
func StartServer() (*Server, error) {
	for _, program := range []string{"minio", "rclone"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, ErrNotInstalled
		}
	}
	// Another socket may take the port before minio binds it.
	for attemptCount := 1; ; attemptCount++ {
		if s, err := startOnFreePort(); err == nil || attemptCount == maxStartAttempts {
			return s, err
		}
	}
}

func startOnFreePort() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	listener.Close()
	s := &Server{URL: "http://" + address, exited: make(chan struct{})}
	if s.data, err = tempdir.Create("", "mr-minio"); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.data.Path+"/data/"+Bucket, 0o700); err != nil {
		return nil, errors.Join(err, s.data.Remove())
	}
	var log bytes.Buffer
	cmd := exec.Command("minio", "server", "--quiet", "--address", address, "--certs-dir", s.data.Path+"/certs", s.data.Path+"/data")
	cmd.Env = []string{"HOME=" + s.data.Path, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off"}
	cmd.Stdout, cmd.Stderr = &log, &log
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	defer time.AfterFunc(startTimeout, stop).Stop()
	go func() {
		defer close(s.exited)
		fmt.Fprintln(&log, subprocess.Run(ctx, cmd))
	}()
	for !s.isReady() {
		select {
		case <-s.exited:
			s.Close()
			return nil, fmt.Errorf("minio did not start: %s", &log)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return s, nil
}

func (s *Server) isReady() bool {
	response, err := (&http.Client{Timeout: time.Second}).Get(s.URL + "/minio/health/cluster")
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.stop()
	<-s.exited
	s.data.Remove()
}

// ListVariables returns, as NAME=VALUE, the environment in which s3:// and [Remote] reach only
// endpoint, the URL of a [Server] or a [Proxy].
func ListVariables(endpoint string) []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1",
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "RCLONE_CONFIG=" + os.DevNull,
		"RCLONE_CONFIG_MINIO_TYPE=s3", "RCLONE_CONFIG_MINIO_PROVIDER=Minio", "RCLONE_CONFIG_MINIO_ENDPOINT=" + endpoint,
		"RCLONE_CONFIG_MINIO_ACCESS_KEY_ID=" + AccessKey, "RCLONE_CONFIG_MINIO_SECRET_ACCESS_KEY=" + SecretKey,
	}
}
