package command

import (
	"context"
	"io"
	"sync"
)

// An Output is the stdout of a running command. In place of io.EOF, Read returns the error
// of a command that failed, so partial output is never taken for complete.
type Output struct {
	stdout  io.Reader
	cancel  context.CancelFunc
	release func()        // tells the command that stdout is no longer read
	done    chan struct{} // closed once err is set
	err     error
}

// StartFilter starts the command with source as its input, unless c.Stdin is set. An error
// of source, and the cause of ctx, are returned unchanged. The Output must be closed.
//
// A read of source cannot be interrupted, so one may still be in progress if the command
// ends before its input does.
func (c *Command) StartFilter(ctx context.Context, source io.Reader) (*Output, error) {
	ctx, cancel := context.WithCancel(ctx)
	started, released := make(chan io.Reader), make(chan struct{})
	o := &Output{cancel: cancel, release: sync.OnceFunc(func() { close(released) }), done: make(chan struct{})}
	feed := func(stdin io.Writer) error {
		if c.Stdin != nil {
			return nil
		}
		copied := make(chan error, 1)
		go func() {
			_, err := io.Copy(stdin, source)
			copied <- err
		}()
		select {
		case err := <-copied:
			return err
		case <-released:
			return nil
		}
	}
	go func() {
		defer close(o.done)
		defer cancel()
		o.err = c.run(ctx, feed, func(stdout io.Reader, m *monitor) error {
			started <- &monitoredReader{stdout, m}
			<-released
			return nil
		})
	}()
	select {
	case o.stdout = <-started:
		return o, nil
	case <-o.done:
		return nil, o.err
	}
}

// Read implements io.Reader.
func (o *Output) Read(buffer []byte) (int, error) {
	select {
	case <-o.done:
	default:
		if byteCount, err := o.stdout.Read(buffer); err != io.EOF {
			return byteCount, err
		}
		o.release()
		<-o.done
	}
	if o.err != nil {
		return 0, o.err
	}
	return 0, io.EOF
}

// Close kills the command, if it is still running, and waits for it.
func (o *Output) Close() {
	o.cancel()
	o.release()
	<-o.done
}

// A monitoredReader tells a monitor that output is being processed between reads.
type monitoredReader struct {
	stdout  io.Reader
	monitor *monitor
}

func (r *monitoredReader) Read(buffer []byte) (int, error) {
	r.monitor.isConsuming.Store(false)
	defer r.monitor.isConsuming.Store(true)
	return r.stdout.Read(buffer)
}
