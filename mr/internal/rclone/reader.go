package rclone

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// ErrChanged means that an object no longer has the size and modification time of its [Version].
var ErrChanged = errors.New("the object was replaced")

func newChangedError() error { return &Error{ErrChanged.Error(), ErrChanged, true} }

// A Version is what every response for an object must match.
type Version struct {
	Size    int64
	ModTime int64 // in seconds since 1970
}

// GetVersion returns the version of the object that e describes.
func (e Entry) GetVersion() Version { return Version{e.Size, e.ModTime.Unix()} }

// A Reader streams a range of one version of an object. After a broken or stalled response it
// requests the rest. It must be closed.
type Reader struct {
	ctx         context.Context
	url         string
	offset, end int64    // end is negative for all of the object
	version     *Version // may be nil until a response has one
	body        io.ReadCloser
	retries     backoff
}

// NewReader returns a reader of the object at url from offset up to end, or up to its size if
// that is less. version may be nil only if the object is never replaced.
func NewReader(ctx context.Context, url string, offset, end int64, version *Version) *Reader {
	return &Reader{ctx: ctx, url: url, offset: offset, end: end, version: version}
}

// Open returns a reader of the whole object at url, in the version that the first response has.
func Open(ctx context.Context, url string) *Reader { return NewReader(ctx, url, 0, -1, nil) }

// ReadFile returns the content of the object at url.
func ReadFile(ctx context.Context, url string) ([]byte, error) {
	reader := Open(ctx, url)
	defer reader.Close()
	return io.ReadAll(reader)
}

// Read implements io.Reader.
func (r *Reader) Read(buffer []byte) (byteCount int, err error) {
	for byteCount == 0 && len(buffer) > 0 {
		switch {
		case r.body != nil:
			byteCount, err = r.readBody(buffer)
		case r.end >= 0 && r.offset >= r.end:
			return 0, io.EOF
		default:
			err = r.requestRest()
		}
		if byteCount > 0 {
			r.retries = backoff{}
		} else if err != nil {
			if err = r.retries.waitForRetry(r.ctx, err); err != nil {
				return 0, wrapError("read", r.url, err)
			}
		}
	}
	return byteCount, nil
}

// readBody closes r.body at its end, which is not an error if the range is complete.
func (r *Reader) readBody(buffer []byte) (int, error) {
	byteCount, err := r.body.Read(buffer)
	if r.offset += int64(byteCount); err != nil {
		r.Close()
	}
	switch {
	case r.offset > r.end, err == io.EOF && r.offset < r.end && r.version != nil:
		return 0, newChangedError()
	case err == io.EOF:
		r.end, err = r.offset, nil
	}
	return byteCount, err
}

// requestRest sets r.body, and limits r.end to the size of the object if it learns that.
func (r *Reader) requestRest() error {
	l, err := parseLocation(r.url)
	if err != nil {
		return &Error{err.Error(), err, true}
	}
	if l.isS3 && r.end >= 0 && getDescriptorDirectory() != "" {
		r.body, err = copyToPipe(r.ctx, l, r.offset, r.end, r.version)
		return err
	}
	address := url.URL{Scheme: "http", Host: "rclone", Path: "/[" + l.root + "]/" + l.path}
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if r.end >= 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.offset, r.end-1))
	}
	response, err := sendRequest(request)
	if err != nil {
		return r.explainFailure(err)
	}
	version, err := parseVersion(response)
	if err == nil && r.version != nil && version != *r.version {
		err = newChangedError()
	}
	if err != nil {
		response.Body.Close()
		return err
	}
	if r.body, r.version = response.Body, &version; r.end < 0 || r.end > version.Size {
		r.end = version.Size
	}
	return nil
}

// explainFailure returns a permanent error instead of err if the range no longer exists.
func (r *Reader) explainFailure(err error) error {
	if remoteErr, ok := errors.AsType[*Error](err); !ok || remoteErr.isPermanent || r.offset == 0 {
		return err
	}
	if entry, statErr := Stat(r.ctx, r.url); statErr == nil && entry.Size <= r.offset {
		return newChangedError()
	}
	return err
}

func parseVersion(response *http.Response) (Version, error) {
	size := response.ContentLength
	if _, total, isPartial := strings.Cut(response.Header.Get("Content-Range"), "/"); isPartial {
		size, _ = strconv.ParseInt(total, 10, 64)
	}
	modTime, err := time.Parse(http.TimeFormat, response.Header.Get("Last-Modified"))
	if err != nil || size < 0 {
		return Version{}, &Error{"the remote does not report the size and modification time of the object", nil, true}
	}
	return Version{size, modTime.Unix()}, nil
}

// Close ends the current request.
func (r *Reader) Close() error {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
	return nil
}
