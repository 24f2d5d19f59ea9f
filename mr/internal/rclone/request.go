package rclone

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"mapreduce/mr/internal/fspath"
)

const (
	maxAttempts    = 10
	initialBackoff = 50 * time.Millisecond // doubles after each attempt
	maxBackoff     = 8 * time.Second
)

// ErrNoBucket means that the bucket of a URL does not exist.
var ErrNoBucket = errors.New("the bucket does not exist")

// An Error is a failure that rclone has reported, after any retries.
type Error struct {
	Message     string
	kind        error // fs.ErrNotExist, fs.ErrPermission, ErrNoBucket, errors.ErrUnsupported or nil
	isPermanent bool
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.kind }

// parseError classifies a reply of the daemon, which passes on only the text of a server's error.
func parseError(response *http.Response) error {
	var reply struct{ Error string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply) != nil {
		return &Error{Message: "rclone could not open the object"} // it answers 404 whatever the cause is
	}
	message := regexp.MustCompile(`(RequestID|HostID): [^,]*, |https response error |error in ListJSON: `).ReplaceAllString(reply.Error, "")
	containsAny := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
	}
	switch {
	case containsAny("NoSuchBucket"):
		return &Error{ErrNoBucket.Error(), ErrNoBucket, true}
	case response.StatusCode == http.StatusNotFound, containsAny("NoSuchKey", "is a directory not a file", "not a directory"):
		return &Error{"no such object or prefix", fs.ErrNotExist, true}
	case containsAny("StatusCode: 412", "StatusCode: 416"): // an unmet precondition, or a range beyond the end
		return newChangedError()
	case containsAny("StatusCode: 401", "StatusCode: 403", "ExpiredToken", "InvalidToken", "get credentials", "permission denied"):
		return &Error{"access denied; check the credentials of this host: " + message, fs.ErrPermission, true}
	case containsAny("doesn't support backend commands", "command not found", "StatusCode: 501"):
		return &Error{message, errors.ErrUnsupported, true}
	case containsAny("didn't find section in config file"):
		return &Error{"rclone has no remote of this name; see rclone listremotes", nil, true}
	}
	isRejected := containsAny("StatusCode: 4", "shared config profile") && !containsAny("StatusCode: 408", "StatusCode: 409", "StatusCode: 429", "RequestTimeout", "IncompleteBody")
	return &Error{message, nil, isRejected}
}

// A backoff counts the consecutive failures of one operation.
type backoff struct{ failureCount int }

// waitForRetry returns nil when the operation that failed with err should be repeated, and
// otherwise its final error.
func (b *backoff) waitForRetry(ctx context.Context, err error) error {
	remoteErr, isRemote := errors.AsType[*Error](err)
	b.failureCount++
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isRemote && remoteErr.isPermanent:
		return err
	case errors.Is(err, ErrNotInstalled), errors.Is(err, errCannotStart):
		return &Error{err.Error(), err, true}
	case b.failureCount == maxAttempts:
		return &Error{Message: fmt.Sprintf("%d attempts failed, the last with: %v", maxAttempts, err)}
	}
	delay := min(initialBackoff<<(b.failureCount-1), maxBackoff)
	select {
	case <-time.After(delay/2 + rand.N(delay)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A location is a path as rclone names it.
type location struct {
	root, path string
	isS3       bool
}

// parseLocation accepts a URL or an absolute local path.
func parseLocation(name string) (location, error) {
	if !fspath.IsURL(name) {
		return location{root: "/", path: strings.TrimPrefix(name, "/")}, nil
	}
	url, err := fspath.ParseURL(name)
	if url.Scheme == fspath.S3Scheme {
		return location{s3Remote + ":" + url.Host, url.Key, true}, err
	}
	return location{root: url.Host + ":", path: url.Key}, err
}

// skipLookup returns l for an operation that needs no metadata, which saves a HEAD request.
func (l location) skipLookup() location {
	if l.isS3 {
		l.root = strings.Replace(l.root, ":", ",no_head_object:", 1)
	}
	return l
}

// parameters is the union of the arguments of the rc methods that are used.
type parameters struct {
	Root            string          `json:"fs,omitempty"`
	Path            string          `json:"remote"`
	SourceRoot      string          `json:"srcFs,omitempty"`
	SourcePath      string          `json:"srcRemote,omitempty"`
	DestinationRoot string          `json:"dstFs,omitempty"`
	DestinationPath string          `json:"dstRemote,omitempty"`
	Command         string          `json:"command,omitempty"`
	Options         json.RawMessage `json:"opt,omitempty"`
	Config          json.RawMessage `json:"_config,omitempty"`
	Filter          *filter         `json:"_filter,omitempty"`
	StatisticsGroup string          `json:"_group"`

	precondition *Precondition // may be nil
}

// A filter selects the objects that local files list, one in each line.
type filter struct{ FilesFromRaw []string }

// sendRequest returns a response whose body must be closed, or the error that the daemon reports.
func sendRequest(request *http.Request) (*http.Response, error) {
	d, err := acquireDaemon()
	if err != nil {
		return nil, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		d.release()
		return nil, fmt.Errorf("no reply from rclone: %w", errors.Unwrap(err))
	}
	response.Body = &responseBody{response.Body, d}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, parseError(response)
	}
	return response, nil
}

// A responseBody keeps its daemon running until it is closed.
type responseBody struct {
	io.ReadCloser
	daemon *daemon
}

func (b *responseBody) Close() error {
	defer b.daemon.release()
	return b.ReadCloser.Close()
}

// callOnce calls an rc method, and decodes its reply.
func callOnce[Reply any](ctx context.Context, method string, arguments parameters) (reply Reply, _ error) {
	arguments.StatisticsGroup = "all" // or rclone keeps one for each call
	body, err := json.Marshal(arguments)
	if err != nil {
		return reply, err
	}
	if arguments.precondition != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, arguments.precondition.Validity)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://rclone/"+method, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := sendRequest(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(content, &reply)
	}
	return reply, err
}

// callMethod is callOnce with retries.
func callMethod[Reply any](ctx context.Context, method string, arguments parameters) (reply Reply, err error) {
	var retries backoff
	for {
		if arguments.precondition != nil {
			if err := arguments.precondition.Check(); err != nil {
				return reply, err
			}
		}
		if reply, err = callOnce[Reply](ctx, method, arguments); err == nil {
			return reply, nil
		} else if err = retries.waitForRetry(ctx, err); err != nil {
			return reply, err
		}
	}
}

// wrapError returns nil if err is nil.
func wrapError(operation, url string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: operation, Path: url, Err: err}
}
