package mrtest

import (
	"context"
	"fmt"
)

// runClassicApp runs an app of the classic form.
func (r *jobRun) runClassicApp(ctx context.Context) error {
	printPair := func(key, value string) { r.results.addPair(key+" "+value+"\n", key, value, false) }
	pairs := make(groups)
	emit := pairs.add
	if r.job.MapOnly {
		emit = printPair
	}
	for _, in := range r.iterateInputs() {
		err := callApp(ctx, func() error {
			for _, pair := range r.app.ClassicMap(in.Name, in.Text) {
				emit(pair.Key, pair.Value)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("mapping %s: %w", in.Name, err)
		}
	}
	for key, values := range pairs.iterateSorted() {
		err := callApp(ctx, func() error {
			printPair(key, r.app.ClassicReduce(key, values))
			return nil
		})
		if err != nil {
			return fmt.Errorf("reducing key %q: %w", key, err)
		}
	}
	return nil
}
