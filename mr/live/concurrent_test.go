package live

import (
	"sync"
	"testing"

	"mapreduce/mr/app"
)

func TestConcurrentEmitLosesNoPairs(t *testing.T) {
	a := &app.App{Combine: addIntegers, Map: func(task *app.Task, line []byte) error {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 125_000 {
					task.EmitInt(line, 1)
				}
			})
		}
		group.Wait()
		return nil
	}}
	server := startServer(t, a, Config{})
	requireNoError(t, server.sendText("key\n"))
	server.expectResults("key 1000000\n")
}
