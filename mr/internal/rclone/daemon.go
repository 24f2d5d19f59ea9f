// Package rclone lists, reads, copies and removes remote objects, which it names by URL.
//
// A process has one "rclone rcd", which starts on first use and serves HTTP on a Unix socket
// that no other user can reach. rclone reads the credentials from the environment that it
// inherits. Every operation is idempotent, and is retried with backoff. Errors are
// [*fs.PathError], and match [fs.ErrNotExist] or [fs.ErrPermission] where those apply.
package rclone

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"mapreduce/mr/internal/subprocess"
)

// ErrNotInstalled means that rclone is not in PATH.
var ErrNotInstalled = errors.New("object storage needs the program rclone, version 1.73 or later: install the package rclone")

var errCannotStart = errors.New("rclone did not start")

const (
	// s3Remote is the remote that the environment of the daemon defines for s3:// URLs.
	s3Remote = "mapreduce_s3"

	startTimeout = time.Minute
	idleTimeout  = time.Minute // after which an unused daemon is stopped
)

// A daemon is a running rclone.
type daemon struct {
	client   *http.Client
	settings []string // from listSettings
	stop     context.CancelFunc
	exited   chan struct{}

	// Guarded by current.
	userCount int
	idleTimer *time.Timer
}

var current struct {
	sync.Mutex
	daemon *daemon
}

// acquireDaemon returns a daemon that has the present settings of the environment. It must be released.
func acquireDaemon() (*daemon, error) {
	settings := listSettings()
	current.Lock()
	defer current.Unlock()
	if d := current.daemon; d == nil || d.hasExited() || !slices.Equal(d.settings, settings) {
		started, err := startDaemon()
		if err != nil {
			return nil, err
		}
		started.settings, current.daemon = settings, started
		started.idleTimer = time.AfterFunc(idleTimeout, started.stopIfUnused)
	}
	current.daemon.userCount++
	return current.daemon, nil
}

func (d *daemon) release() {
	current.Lock()
	defer current.Unlock()
	d.userCount--
	d.idleTimer.Reset(idleTimeout)
}

func (d *daemon) stopIfUnused() {
	current.Lock()
	defer current.Unlock()
	if d.userCount == 0 {
		if d.stop(); current.daemon == d {
			current.daemon = nil
		}
	}
}

func (d *daemon) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

// listSettings returns the environment variables that configure the access to remotes.
func listSettings() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return !hasAnyPrefix(variable, "AWS_", "RCLONE_") })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// buildEnvironment omits the variables with which rclone would listen elsewhere, log requests, or
// skip objects. Of two values of a variable, the later one applies.
func buildEnvironment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		option, isOption := strings.CutPrefix(variable, "RCLONE_")
		return strings.HasPrefix(variable, "LISTEN_") || isOption && hasAnyPrefix(option, "RC=", "RC_", "METRICS_", "DUMP", "LOG_",
			"VERBOSE", "QUIET", "PROGRESS", "DRY_RUN", "INTERACTIVE", "FILTER", "INCLUDE", "EXCLUDE", "FILES_FROM", "MIN_", "MAX_AGE", "MAX_SIZE", "MAX_DEPTH")
	})
	provider, endpoint := "AWS", cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if endpoint != "" {
		provider = "Other"
	}
	prefix := "RCLONE_CONFIG_" + strings.ToUpper(s3Remote) + "_"
	defaults := []string{"RCLONE_TIMEOUT=1m", "RCLONE_CONTIMEOUT=10s", "GOGC=400"}
	return slices.Concat(defaults, inherited, []string{
		prefix + "TYPE=s3", prefix + "ENV_AUTH=true", prefix + "PROVIDER=" + provider, prefix + "ENDPOINT=" + endpoint,
		prefix + "REGION=" + cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
}

func startDaemon() (*daemon, error) {
	program, err := exec.LookPath("rclone")
	if err != nil {
		return nil, ErrNotInstalled
	}
	directory, err := createSocketDirectory()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCannotStart, err)
	}
	socketPath := directory + "/socket"
	cmd := exec.Command(program, "rcd", "--rc-addr=unix://"+socketPath, "--rc-no-auth", "--rc-serve",
		"--rc-server-read-timeout=1000h", "--rc-server-write-timeout=1000h", "--rc-job-expire-duration=1s",
		"--ask-password=false", "--log-level=ERROR", "--use-server-modtime", "--low-level-retries=1",
		"--checkers=32", // also sizes the connection pool
		"--buffer-size=0", "--no-check-dest", "--s3-no-check-bucket", "--s3-no-head",
		// An upload of one request leaves nothing behind if it is interrupted.
		"--multi-thread-streams=0", fmt.Sprintf("--s3-upload-cutoff=%dB", MultipartSize), fmt.Sprintf("--s3-copy-cutoff=%dB", MultipartSize))
	var stderr prefixBuffer
	cmd.Env, cmd.Stderr, cmd.WaitDelay = buildEnvironment(), &stderr, time.Second
	ctx, stop := context.WithCancel(context.Background())
	d := &daemon{stop: stop, exited: make(chan struct{})}
	var exitErr error
	go func() {
		defer close(d.exited)
		exitErr = subprocess.Run(ctx, cmd)
		os.RemoveAll(directory)
	}()
	defer time.AfterFunc(startTimeout, stop).Stop()
	for !isListening(socketPath) {
		if d.hasExited() {
			stop()
			return nil, fmt.Errorf("%w (version 1.73 or later is needed): %v: %s", errCannotStart, exitErr, bytes.TrimSpace(stderr.content))
		}
		time.Sleep(2 * time.Millisecond)
	}
	address := detachSocket(socketPath, d.exited)
	d.client = &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", address)
		},
		DisableCompression: true, MaxIdleConnsPerHost: 4 * Concurrency, IdleConnTimeout: idleTimeout / 2,
	}}
	return d, nil
}

// createSocketDirectory returns a directory of mode 0700 whose path is short enough for a socket.
func createSocketDirectory() (string, error) {
	const maxParentLength = 64
	parent := os.TempDir()
	if len(parent) > maxParentLength || !strings.HasPrefix(parent, "/") {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "mr-rclone-")
}

func isListening(socketPath string) bool {
	conn, err := net.Dial("unix", socketPath)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// A prefixBuffer keeps the first bytes that are written to it.
type prefixBuffer struct{ content []byte }

func (b *prefixBuffer) Write(data []byte) (int, error) {
	const capacity = 512
	b.content = append(b.content, data[:min(len(data), capacity-len(b.content))]...)
	return len(data), nil
}
