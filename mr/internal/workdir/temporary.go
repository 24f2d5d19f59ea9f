package workdir

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/tempdir"
)

// A Temporary holds the work directory of a job whose results go to standard output. While it
// exists, a write to a closed standard output or error fails with EPIPE, and does not terminate
// the process.
type Temporary struct {
	removeContent func() error
	signals       chan os.Signal
}

// OpenTemporary opens a new work directory in options.Work or [os.TempDir], which is never
// resumed. The caller closes the Directory, and then removes the Temporary.
func OpenTemporary(ctx context.Context, options Options) (_ *Temporary, _ *Directory, _ *History, err error) {
	t, d := &Temporary{signals: make(chan os.Signal, 1)}, &Directory{}
	if fspath.IsURL(options.Work) {
		d.workArea, t.removeContent, err = openRemoteTemporary(ctx, options)
	} else {
		d.workArea, t.removeContent, err = openLocalTemporary(options)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	signal.Notify(t.signals, syscall.SIGPIPE)
	return t, d, &History{}, nil
}

func openLocalTemporary(options Options) (_ workArea, remove func() error, _ error) {
	if options.Work != "" {
		if err := os.MkdirAll(options.Work, 0o777); err != nil {
			return nil, nil, err
		}
	}
	parent, err := tempdir.Create(options.Work, "mr-stdout")
	if err != nil {
		return nil, nil, err
	}
	local, _, err := openLocal(options.Disk, parent.Path)
	if err != nil {
		return nil, nil, errors.Join(err, parent.Remove())
	}
	local.isTemporary = true
	return local, parent.Remove, nil
}

func openRemoteTemporary(ctx context.Context, options Options) (_ workArea, remove func() error, _ error) {
	root, err := fspath.Abs(options.Work + "/" + temporaryPrefix + newRunID())
	if err != nil {
		return nil, nil, err
	}
	remote, _, err := openRemoteArea(ctx, root, nil, options)
	if err != nil {
		return nil, nil, err
	}
	return unclosedArea{remote}, remote.RemoveWorkDirectory, nil
}

// An unclosedArea keeps its lock until it is removed.
type unclosedArea struct{ workArea }

func (unclosedArea) Close() {}

// Remove removes the work directory with all its content.
func (t *Temporary) Remove() error {
	defer signal.Stop(t.signals)
	return t.removeContent()
}
