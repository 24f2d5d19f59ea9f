package worker

// Workers that are goroutines of one process.

import (
	"context"
	"errors"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/program"
)

// RunWithRestart is [Run], but replaces a stuck worker with a new one. The goroutine
// that runs the stuck call is abandoned.
func RunWithRestart(ctx context.Context, config Config) error {
	for {
		if err := Run(ctx, config); !errors.Is(err, ErrStuck) {
			return err
		}
	}
}

// ShareApp returns a copy of a for several workers of one process: Setup runs once, and
// classic functions never run concurrently.
func ShareApp(a *app.App) *app.App {
	shared := program.ShareSetup(a)
	semaphore := make(chan struct{}, 1)
	if a.ClassicMap != nil {
		shared.ClassicMap = serializeCalls(semaphore, a.ClassicMap)
	}
	if a.ClassicReduce != nil {
		shared.ClassicReduce = serializeCalls(semaphore, a.ClassicReduce)
	}
	return shared
}

// serializeCalls returns a function that calls f while it holds semaphore.
func serializeCalls[A, R any](semaphore chan struct{}, f func(string, A) R) func(string, A) R {
	return func(key string, argument A) R {
		semaphore <- struct{}{}
		defer func() { <-semaphore }()
		return f(key, argument)
	}
}
