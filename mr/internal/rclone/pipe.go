package rclone

// The file server of rclone sends a HEAD before each GET, and hides the cause of an error. A copy
// does neither, so a range of S3 is copied to a pipe of this process, where the system can name one.

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// A pipeBody is the data of one copy. Its Read returns io.EOF only if that has succeeded.
type pipeBody struct {
	pipe      *os.File
	stopWatch func() bool
	err       error // set before the pipe ends
	done      chan struct{}
}

// copyToPipe requests the object at l from offset up to end. Unless version is nil, the service
// rejects a later one, and the pipe goes beyond end if the object has grown.
func copyToPipe(ctx context.Context, l location, offset, end int64, version *Version) (io.ReadCloser, error) {
	type header struct{ Key, Value string }
	var headers []header
	if version == nil || end < version.Size {
		headers = append(headers, header{"Range", fmt.Sprintf("bytes=%d-%d", offset, end-1)})
	} else if offset > 0 {
		headers = append(headers, header{"Range", fmt.Sprintf("bytes=%d-", offset)})
	}
	if version != nil {
		headers = append(headers, header{"If-Unmodified-Since", time.Unix(version.ModTime, 0).UTC().Format(http.TimeFormat)})
	}
	encodedHeaders, err := json.Marshal(headers)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	arguments := parameters{
		SourceRoot: l.skipLookup().root, SourcePath: l.path,
		DestinationRoot: ":local,copy_links,no_preallocate:" + getDescriptorDirectory(), DestinationPath: preparePipe(writer, version != nil && end-offset > largePipeSize),
		Config: fmt.Appendf(nil, `{"Inplace": true, "IgnoreSize": true, "IgnoreChecksum": true, "DownloadHeaders": %s}`, encodedHeaders),
	}
	body := &pipeBody{pipe: reader, stopWatch: context.AfterFunc(ctx, func() { reader.Close() }), done: make(chan struct{})}
	go func() {
		defer close(body.done)
		defer writer.Close()
		// The call is never cancelled: until it returns, rclone may open the number of writer, which
		// must not come to mean another file. Closing reader makes the copy fail instead.
		_, body.err = callOnce[struct{}](context.Background(), "operations/copyfile", arguments)
		if body.err == nil && version != nil {
			if info, err := writer.Stat(); err != nil || info.ModTime().Unix() != version.ModTime { // as rclone has set it
				body.err = newChangedError()
			}
		}
	}()
	return body, nil
}

// largePipeSize lets rclone run ahead of the reader of an input.
const largePipeSize = 1 << 20

func (b *pipeBody) Read(buffer []byte) (int, error) {
	byteCount, err := b.pipe.Read(buffer)
	if err == io.EOF {
		if <-b.done; b.err != nil {
			return 0, b.err
		}
	}
	return byteCount, err
}

func (b *pipeBody) Close() error {
	b.stopWatch()
	return b.pipe.Close()
}
